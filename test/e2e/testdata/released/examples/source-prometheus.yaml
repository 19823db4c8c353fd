# Any queue that has an exporter.
apiVersion: autoscaling.weir.dev/v1alpha1
kind: Scaler
metadata: {name: resize}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: resize}
  maxReplicas: 50
  sources:
  - prometheus:
      url: prometheus.monitoring.svc
      waiting: max(queue_messages_waiting{queue="images"})
      inFlight: max(queue_messages_in_flight{queue="images"})
      done: queue_messages_done_total{queue="images"}
    policy: {deadline: {maxWait: 2m}}
