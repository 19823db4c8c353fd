# Workers that fetch their own work from a place that Weir cannot read. One pod is woken
# every 10 minutes to look. See docs/requests.md.
apiVersion: autoscaling.weir.dev/v1alpha1
kind: Scaler
metadata:
  name: crawler
spec:
  scaleTargetRef: {name: crawler}
  maxReplicas: 10
  peekEvery: 10m
  sources:
  - pods: {port: 9090, inFlight: crawler_jobs_active}
    policy:
      concurrency: {perReplica: 4}
