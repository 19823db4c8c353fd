# The operator's controls; docs/controls.md explains each.
apiVersion: autoscaling.weir.dev/v1alpha1
kind: Scaler
metadata: {name: resize}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: resize}
  maxReplicas: 50
  sources:
  - jetStream: {url: "nats://nats:4222", stream: images, consumer: resize}
  - name: retries
    jetStream: {url: "nats://nats:4222", stream: retries, consumer: resize}
    policy: {deadline: {maxWait: 10m}}
  idleAfter: 5m
  activation: 10
  fallback: {after: 2m, replicas: 3}
  pace:
    up: {step: 10, cooldown: 30s}
    down: {step: 2, cooldown: 1m, window: 5m}
  schedules:
  - {name: office, start: "0 8 * * 1-5", end: "0 18 * * 1-5", timeZone: Europe/Berlin, minReplicas: 4}
  - {name: backup, start: "30 2 * * *", end: "0 4 * * *", timeZone: Europe/Berlin, maxReplicas: 0}
  hpa:
    metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 80}
    behavior:
      scaleDown: {stabilizationWindowSeconds: 120}
