# The broker. Whoever can write to it can run code on the workers, so only the fleet may reach it.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redis
spec:
  serviceName: redis
  selector:
    matchLabels: {app: redis}
  template:
    metadata:
      labels: {app: redis}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 999, fsGroup: 999}
      containers:
        - name: redis
          image: redis:7.4-alpine
          args: [redis-server, /etc/redis/redis.conf, --requirepass, $(REDISCLI_AUTH)]
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: fairsweep, key: FAIRSWEEP_BROKER_PASSWORD}
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe:
            exec:
              command: [sh, -c, redis-cli ping | grep -q PONG]
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            # Twice maxmemory, since rewriting the append-only file forks.
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/redis}
            - {name: data, mountPath: /data}
      volumes:
        - name: config
          configMap: {name: redis}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: redis
spec:
  selector: {app: redis}
  ports:
    - {name: redis, port: 6379}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: redis
spec:
  podSelector:
    matchLabels: {app: redis}
  ingress:
    - from:
        - podSelector:
            matchExpressions:
              - {key: app, operator: In, values: [worker, scheduler, dashboard]}
      ports:
        - port: 6379
