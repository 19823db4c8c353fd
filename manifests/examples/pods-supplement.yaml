# A Redis list shows neither the jobs in hand nor those done; the workers' own metrics do.
# jobs_active must count each job from when it is taken until it ends.
# See docs/sources/pods.md.
apiVersion: autoscaling.weir.dev/v1alpha1
kind: Scaler
metadata:
  name: mailer
spec:
  scaleTargetRef: {name: mailer}
  maxReplicas: 20
  sources:
  - redisList: {address: redis, keys: [mail]}
    supplement:
      pods: {port: 9090, inFlight: jobs_active, done: jobs_completed_total}
