# The dashboard and the disk that holds the runs' folders.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: runs
spec:
  # A ledger is SQLite in WAL mode, which needs a block device and not a network file system.
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 20Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dashboard
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: dashboard}
  template:
    metadata:
      labels: {app: dashboard}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, fsGroup: 10001}
      containers:
        - name: dashboard
          image: fairsweep
          args: [dashboard, --host, 0.0.0.0, --port, "8765", --allow-host, dashboard.fairsweep.svc]
          # It has the providers' variables because its Resume button starts a scheduler.
          envFrom:
            - configMapRef: {name: broker}
            - secretRef: {name: fairsweep}
            - secretRef: {name: providers}
          ports:
            - {name: http, containerPort: 8765}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            initialDelaySeconds: 10
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: runs, mountPath: /work}
      volumes:
        - name: runs
          persistentVolumeClaim: {claimName: runs}
---
apiVersion: v1
kind: Service
metadata:
  name: dashboard
spec:
  selector: {app: dashboard}
  ports:
    - {name: http, port: 8765}
