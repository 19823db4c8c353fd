# The fewest replicas that start every message in time.
apiVersion: autoscaling.weir.dev/v1alpha1
kind: Scaler
metadata: {name: resize}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: resize}
  maxReplicas: 50
  sources:
  - jetStream: {url: "nats://nats:4222", stream: images, consumer: resize}
    policy:
      deadline:
        maxWait: 10s
        utilizationPercent: 80 # keep a fifth spare
        replicaRate: 5 # these two are starting points, until Weir has measured them
        startupTime: 4s
