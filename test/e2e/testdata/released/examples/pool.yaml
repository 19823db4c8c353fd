# A queue worker and a training Job share the GPU nodes. The worker gets what its queue
# calls for, and the Job runs on whatever is left.
apiVersion: autoscaling.weir.dev/v1alpha1
kind: CapacityPool
metadata: {name: gpus}
spec:
  nodeSelector:
    matchLabels: {example.com/accelerator: gpu}
  namespaces:
  - name: default
    scalers:
    - {name: transcribe, priority: 1}
  - {name: research, weight: 2}
---
apiVersion: autoscaling.weir.dev/v1alpha1
kind: Scaler
metadata: {name: transcribe}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: transcribe}
  maxReplicas: 16
  pool: {name: gpus}
  sources:
  - jetStream: {url: "nats://nats:4222", stream: audio, consumer: transcribe}
---
apiVersion: autoscaling.weir.dev/v1alpha1
kind: Scaler
metadata: {name: train}
spec:
  scaleTargetRef: {apiVersion: batch/v1, kind: Job, name: train}
  maxReplicas: 64
  pool: {name: gpus}
  sources:
  - fill: {}
