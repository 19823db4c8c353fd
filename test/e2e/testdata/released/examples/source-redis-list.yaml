# A list has no counters, so the workers' own metrics supplement it.
apiVersion: autoscaling.weir.dev/v1alpha1
kind: Scaler
metadata: {name: resize}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: resize}
  maxReplicas: 50
  sources:
  - redisList: {address: redis, keys: [images]}
    supplement:
      prometheus:
        url: prometheus.monitoring.svc
        inFlight: sum(jobs_running{app="resize"})
        done: jobs_done_total{app="resize"}
        emptyIsZero: true # these series vanish while the workers sleep
