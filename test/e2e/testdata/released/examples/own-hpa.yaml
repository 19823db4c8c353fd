# Your own HPA follows the count. Weir never edits it, and still wakes and sleeps the workload.
apiVersion: autoscaling.weir.dev/v1alpha1
kind: Scaler
metadata: {name: resize}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: resize}
  maxReplicas: 50
  sources:
  - jetStream: {url: "nats://nats:4222", stream: images, consumer: resize}
  hpa: {name: resize}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: resize}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: resize}
  minReplicas: 1
  maxReplicas: 50
  metrics:
  - type: External
    external:
      metric:
        name: desired-replicas
        selector:
          matchLabels: {scaler: resize}
      target: {type: AverageValue, averageValue: "1"}
  # Weir has paced the count already. Without this, the HPA paces it again.
  behavior:
    scaleUp:
      stabilizationWindowSeconds: 0
      policies:
      - {type: Pods, value: 50, periodSeconds: 15}
    scaleDown:
      stabilizationWindowSeconds: 0
