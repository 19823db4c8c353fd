# Enough replicas to clear the backlog in a minute.
apiVersion: autoscaling.weir.dev/v1alpha1
kind: Scaler
metadata: {name: resize}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: resize}
  maxReplicas: 50
  sources:
  - jetStream: {url: "nats://nats:4222", stream: images, consumer: resize}
    policy: {drain: {within: 1m}}
