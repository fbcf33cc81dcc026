# A fleet on Kubernetes: `kubectl apply --kustomize deploy`. docs/operating.md lists what it needs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: fairsweep

resources:
  - kubernetes/redis.yaml
  - kubernetes/workers.yaml
  - kubernetes/autoscaling.yaml
  - kubernetes/dashboard.yaml
  - kubernetes/scheduler.yaml

configMapGenerator:
  - name: redis
    files: [redis.conf]
  - name: broker
    literals: ["FAIRSWEEP_BROKER=redis://redis:6379/0"]

# Your own image: deploy/Dockerfile's, with the benchmark and its agents' code added under /app.
images:
  - name: fairsweep
    newName: registry.example.com/my-benchmark
    newTag: "1"
