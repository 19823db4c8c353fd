# The Secret holds username and password, and has the label autoscaling.weir.dev/credentials: "true".
# The workers acknowledge a message once it is finished. If yours do so sooner, as Celery does by
# default, set idleAfter to longer than their longest task.
apiVersion: autoscaling.weir.dev/v1alpha1
kind: Scaler
metadata: {name: resize}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: resize}
  maxReplicas: 50
  sources:
  - rabbitMQ: {url: "http://rabbitmq:15672", vhost: /, queue: images}
    auth: {secretName: rabbitmq}
