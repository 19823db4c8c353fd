# Enough replicas to keep half of a bounded buffer free.
apiVersion: autoscaling.weir.dev/v1alpha1
kind: Scaler
metadata: {name: resize}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: resize}
  maxReplicas: 50
  sources:
  - jetStream: {url: "nats://nats:4222", stream: images, consumer: resize}
    buffer: {length: 30000, usablePercent: 80}
    policy: {bufferSpace: {freePercent: 50}}
