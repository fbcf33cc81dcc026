# KEDA sets the number of workers from the tasks that are waiting for one.
# Redis holds only a window of them, sized by the fleet, so its lists' length would never call for
# a first worker or for a much larger fleet. The dashboard's /metrics has the whole backlog.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
spec:
  scaleTargetRef: {name: worker}
  minReplicaCount: 0
  # Past the provider's rate limit, more workers only wait.
  maxReplicaCount: 16
  pollingInterval: 10
  cooldownPeriod: 300
  triggers:
    - type: metrics-api
      metadata:
        url: http://dashboard.fairsweep.svc:8765/metrics
        format: prometheus
        valueLocation: fairsweep_backlog_tasks
        targetValue: "256"
        authMode: bearer
      authenticationRef: {name: dashboard}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: dashboard
spec:
  secretTargetRef:
    - {parameter: token, name: fairsweep, key: FAIRSWEEP_DASHBOARD_TOKEN}
