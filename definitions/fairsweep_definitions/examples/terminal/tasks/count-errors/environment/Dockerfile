FROM docker.io/library/debian:bookworm-slim
COPY server.txt /app/server.log
WORKDIR /app
