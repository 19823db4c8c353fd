# Start every message within 30 s, and sleep after a minute with none.
apiVersion: autoscaling.weir.dev/v1alpha1
kind: Scaler
metadata: {name: resize}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: resize}
  maxReplicas: 50
  sources:
  - jetStream: {url: "nats://nats:4222", stream: images, consumer: resize}
