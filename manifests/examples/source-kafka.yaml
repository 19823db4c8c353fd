# A Kafka consumer group. It never gets more replicas than there are partitions.
# The consumers commit a message once it is finished. If yours do so sooner, as librdkafka does by
# default, set idleAfter to longer than their longest task.
apiVersion: autoscaling.weir.dev/v1alpha1
kind: Scaler
metadata: {name: resize}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: resize}
  maxReplicas: 50
  sources:
  - kafka: {brokers: ["kafka:9092"], topics: [images], group: resize}
