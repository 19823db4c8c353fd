# A web service that sleeps. The gateway holds requests while there is no pod, and its
# queue wakes the service. See docs/requests.md.
apiVersion: autoscaling.weir.dev/v1alpha1
kind: Scaler
metadata:
  name: web
spec:
  scaleTargetRef: {name: web}
  maxReplicas: 30
  sources:
  - pods:
      port: metrics
      inFlight: http_requests_in_flight
      service: {name: web, port: 9090}   # used only while a mesh blocks the pods' addresses
      gateway:
        selector: {app: gateway}
        port: 9090
        waiting: gateway_queued_requests{backend="web"}
    policy:
      concurrency: {perReplica: 10}
