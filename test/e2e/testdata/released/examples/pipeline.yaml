# decode -> resize -> store. While a buffer is full, the stages before it do not grow.
apiVersion: autoscaling.weir.dev/v1alpha1
kind: Scaler
metadata: {name: decode}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: decode}
  maxReplicas: 50
  sources:
  - jetStream: {url: "nats://nats:4222", stream: uploads, consumer: decode}
  downstream:
  - name: resize
---
apiVersion: autoscaling.weir.dev/v1alpha1
kind: Scaler
metadata: {name: resize}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: resize}
  maxReplicas: 50
  sources:
  - jetStream: {url: "nats://nats:4222", stream: decoded, consumer: resize}
    buffer: {length: 10000}
  downstream:
  - name: store
---
apiVersion: autoscaling.weir.dev/v1alpha1
kind: Scaler
metadata: {name: store}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: store}
  maxReplicas: 50
  sources:
  - jetStream: {url: "nats://nats:4222", stream: resized, consumer: store}
    buffer: {length: 10000}
