# The workers. autoscaling.yaml sets their number.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker}
    spec:
      # Time to finish the calls in flight. Keep it above 20 s plus your slowest call.
      terminationGracePeriodSeconds: 180
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true}
      containers:
        - name: worker
          image: fairsweep
          args: [worker, --app-dir, /app, --processes, "1", --concurrency, "32"]
          env:
            - name: FAIRSWEEP_BROKER_PASSWORD
              valueFrom:
                secretKeyRef: {name: fairsweep, key: FAIRSWEEP_BROKER_PASSWORD}
          envFrom:
            - configMapRef: {name: broker}
            - secretRef: {name: providers}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
