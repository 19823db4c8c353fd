# A vLLM server that can hold 32 requests a replica. With no gateway it could not wake,
# so it keeps one replica. See docs/requests.md.
apiVersion: autoscaling.weir.dev/v1alpha1
kind: Scaler
metadata:
  name: llama
spec:
  scaleTargetRef: {name: llama}
  minReplicas: 1
  maxReplicas: 8
  sources:
  - pods:
      port: 8000
      inFlight: vllm:num_requests_running
      waiting: vllm:num_requests_waiting
      done: vllm:request_success_total
    policy:
      concurrency: {perReplica: 32}
