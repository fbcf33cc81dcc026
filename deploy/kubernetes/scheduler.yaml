# A template for sweeps, suspended so that applying it spends nothing. Start one with
#   kubectl --namespace fairsweep create job my-sweep --from cronjob/sweep
apiVersion: batch/v1
kind: CronJob
metadata:
  name: sweep
spec:
  schedule: "0 2 * * *"
  suspend: true
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # A pod that was killed is replaced, and continues the run in the same folder.
      # A verdict, a wrong definition, a pause and a spent budget are final.
      podFailurePolicy:
        rules:
          - action: FailJob
            onExitCodes: {operator: In, values: [2, 8, 9, 10, 11, 12]}
      template:
        metadata:
          labels: {app: scheduler}
        spec:
          restartPolicy: Never
          terminationGracePeriodSeconds: 180
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext: {runAsNonRoot: true, fsGroup: 10001}
          # It shares the dashboard's disk, and so its node.
          affinity:
            podAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - topologyKey: kubernetes.io/hostname
                  labelSelector:
                    matchLabels: {app: dashboard}
          containers:
            - name: scheduler
              image: fairsweep
              args: [run, /app/benchmark.yaml, --out, .fairsweep/runs/$(JOB_NAME)]
              env:
                - name: JOB_NAME
                  valueFrom:
                    fieldRef: {fieldPath: "metadata.labels['job-name']"}
                - name: FAIRSWEEP_BROKER_PASSWORD
                  valueFrom:
                    secretKeyRef: {name: fairsweep, key: FAIRSWEEP_BROKER_PASSWORD}
              envFrom:
                - configMapRef: {name: broker}
                - secretRef: {name: providers}
              resources:
                requests: {cpu: "1", memory: 512Mi}
                limits: {memory: 2Gi}
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: runs, mountPath: /work}
          volumes:
            - name: runs
              persistentVolumeClaim: {claimName: runs}
