# A fleet on one host. docs/operating.md lists the variables and the commands.
name: fairsweep

x-fairsweep: &fairsweep
  image: fairsweep
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    redis:
      condition: service_healthy
  # Time to finish the calls in flight. Keep it above 20 s plus your slowest call.
  stop_grace_period: 3m

x-broker: &broker
  FAIRSWEEP_BROKER: redis://redis:6379/0
  FAIRSWEEP_BROKER_PASSWORD: ${FAIRSWEEP_BROKER_PASSWORD:?Choose a password for Redis}

x-benchmark: &benchmark ${BENCHMARK_DIR:?Give the absolute path of the benchmark's folder}:/app:ro

x-providers: &providers
  - path: providers.env
    required: false

services:
  redis:
    image: redis:7.4-alpine
    command:
      - redis-server
      - /usr/local/etc/redis/redis.conf
      - --requirepass
      - ${FAIRSWEEP_BROKER_PASSWORD}
    environment:
      REDISCLI_AUTH: ${FAIRSWEEP_BROKER_PASSWORD}
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 5s
    restart: unless-stopped
    volumes:
      - ./redis.conf:/usr/local/etc/redis/redis.conf:ro
      - redis:/data

  worker:
    <<: *fairsweep
    command: [worker, --app-dir, /app, --processes, "1", --concurrency, "32"]
    env_file: *providers
    environment: *broker
    deploy:
      replicas: 2
    restart: unless-stopped
    volumes:
      - *benchmark

  # It has the scheduler's files and variables because its Resume button starts a scheduler.
  dashboard:
    <<: *fairsweep
    command: [dashboard, --host, 0.0.0.0, --port, "8765"]
    env_file: *providers
    environment:
      <<: *broker
      FAIRSWEEP_DASHBOARD_TOKEN: ${FAIRSWEEP_DASHBOARD_TOKEN:?Choose a token for the dashboard}
    ports:
      - 127.0.0.1:8765:8765
    restart: unless-stopped
    volumes:
      - *benchmark
      - runs:/work

  # Started by `docker compose run --rm scheduler`, which takes any fairsweep command.
  scheduler:
    <<: *fairsweep
    profiles: [scheduler]
    command: [run, /app/benchmark.yaml]
    env_file: *providers
    environment: *broker
    volumes:
      - *benchmark
      - runs:/work

volumes:
  redis:
  runs:
