# Objects as the release stores them, with its defaults filled in. Between them they set every field of
# its schemas, but for some of those in hpa, which are Kubernetes' own types. Never edit them to make a test pass.
apiVersion: autoscaling.weir.dev/v1alpha1
kind: Scaler
metadata:
  name: brokers
  annotations: {autoscaling.weir.dev/paused: "7", autoscaling.weir.dev/relearn: v2}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: resize}
  minReplicas: 1
  maxReplicas: 100000
  idleAfter: 90s
  activation: 5
  directScaling: false
  dryRun: true
  pool: {name: gpus}
  fallback: {after: 60s, replicas: 3}
  pace:
    up: {step: 4, cooldown: 500ms}
    down: {step: 2, cooldown: 1h30m, window: 5m}
  downstream:
  - {name: publish, source: main, backPressure: Follow}
  - {name: audit, backPressure: Ignore}
  schedules:
  - {name: day, start: 0 8 * * 1-5, end: 0 18 * * 1-5, timeZone: Europe/Berlin, minReplicas: 2, maxReplicas: 12}
  - {name: night, start: 0 1 * * *, end: 0 2 * * *, timeZone: UTC, maxReplicas: 0}
  hpa:
    metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}
    - type: ContainerResource
      containerResource: {name: memory, container: main, target: {type: AverageValue, averageValue: 512Mi}}
    - type: Pods
      pods: {metric: {name: sessions}, target: {type: AverageValue, averageValue: 1500m}}
    - type: Object
      object:
        describedObject: {apiVersion: networking.k8s.io/v1, kind: Ingress, name: web}
        metric: {name: requests}
        target: {type: Value, value: 10k}
    - type: External
      external:
        metric:
          name: pending
          selector:
            matchLabels: {scaler: audit}
            matchExpressions: [{key: source, operator: In, values: [main]}]
        target: {type: AverageValue, averageValue: "30"}
    behavior:
      scaleUp: {stabilizationWindowSeconds: 0, selectPolicy: Max, tolerance: 50m, policies: [{type: Percent, value: 100, periodSeconds: 15}]}
      scaleDown: {stabilizationWindowSeconds: 300, selectPolicy: Min, tolerance: 100m, policies: [{type: Pods, value: 1, periodSeconds: 60}]}
  sources:
  - name: main
    jetStream: {url: "nats://nats:4222", stream: images, consumer: resize, domain: hub}
    auth: {secretName: nats, serverName: nats.example.com}
    pollInterval: 250ms
    buffer: {length: 30000, usablePercent: 80}
    policy: {deadline: {maxWait: 30s, utilizationPercent: 70, replicaRate: 2.5, startupTime: 45s}}
  - name: kafka
    kafka:
      brokers: ["kafka-0:9092", "kafka-1:9092"]
      topics: [images, thumbnails]
      group: resize
      offsetReset: Earliest
      commitInterval: 5s
      saslMechanism: SCRAM-SHA-512
    policy: {drain: {within: 20s}}
  - name: rabbit
    rabbitMQ: {url: "http://rabbitmq:15672", vhost: /, queue: images, statisticsInterval: 10s}
    policy: {bufferSpace: {freePercent: 50}}
  - name: celery
    redisList: {address: "sentinel-0,sentinel-1", sentinelMaster: main, keys: [celery], inFlightKeys: [unacked]}
    policy: {threshold: {perReplica: 0.5}}
  - name: list
    redisList: {address: redis, cluster: true, keys: [images]}
    supplement:
      auth: {secretName: metrics, serverName: metrics.example.com}
      prometheus:
        url: prometheus.monitoring.svc
        inFlight: sum(jobs_running{app="resize"})
        arrived: jobs_total
        done: jobs_done_total
        emptyIsZero: true
        scrapeInterval: 30s
        tenant: shop
    policy: {deadline: {maxWait: 30s}}
  - name: stream
    redisStream: {address: sentinel, sentinelMaster: main, stream: images, group: resize}
    supplement:
      pods:
        port: metrics
        path: /stats?format=prometheus
        scheme: HTTPS
        mode: Service
        service: {name: resize, port: 443, podLabel: instance}
        emptyIsZero: true
        inFlight: jobs_running
        waiting: jobs_held
        done: jobs_done_total{result!="retry"}
        deletionCost: true
    policy: {}
  - name: sharded
    redisStream: {address: "rediss://cache:6380", cluster: true, stream: images, group: resize}
    policy: {deadline: {maxWait: 2m}}
  - name: query
    prometheus:
      url: https://metrics.example.com/prometheus
      waiting: sum(jobs_waiting)
      inFlight: sum(jobs_running)
      arrived: jobs_total
      done: jobs_done_total
      emptyIsZero: true
      scrapeInterval: 1m
      tenant: shop
    policy: {concurrency: {perSecond: 12.5}}
status:
  observedGeneration: 7
  owner: weir-adapter-6d5f7c9b8-x2x7k
  desiredReplicas: 7
  wantedReplicas: 19
  reason: Paused
  message: paused at 7 replicas by the annotation
  steps:
  - {rule: policy, replicas: 19, reason: Deadline, message: "40 arrive a second, and a replica completes 2.5"}
  - {rule: pause, replicas: 7, reason: Paused, message: paused at 7 replicas by the annotation}
  lastChangeTime: "2026-12-01T08:00:05Z"
  urgent: true
  hold: {scaler: publish, source: main, maxReplicas: 9, shedding: true, releasing: true}
  idlePods: [resize-7d9c6b5f4-abcde, resize-7d9c6b5f4-fghij]
  pending: 5000000000
  sources:
  - name: main
    wantedReplicas: 19
    pending: 5000000000
    inFlight: 14
    arrivalRate: 40.25
    processingRate: 17.5
    oldestWait: 1h2m3.5s
    bufferUsage: 0.93
    bufferFull: true
    learned: {replicaRate: 2.5, serviceTime: 800ms, usefulReplicas: 24}
  - {name: kafka, wantedReplicas: 0, pending: 0, inFlight: 0, arrivalRate: 0, processingRate: 0, oldestWait: 0s, bufferUsage: 0}
  - {name: rabbit}
  learned: {startupTime: 12.345s, relearn: v2}
  conditions:
  - {type: Ready, status: "False", reason: Unreachable, message: source rabbit cannot be read, observedGeneration: 7, lastTransitionTime: "2026-12-01T08:00:00Z"}
  - {type: DeadlineMet, status: Unknown, reason: Unknown, message: "", observedGeneration: 7, lastTransitionTime: "2026-12-01T08:00:00Z"}
  target:
    observedGeneration: 7
    hpa: weir-brokers
    lastWrite: {time: "2026-12-01T07:59:00Z", from: 0, to: 7, reason: Wake}
    grant: {pool: gpus, replicas: 8, overflow: 1, reason: PoolFull, message: research/train has the room}
    conditions:
    - {type: Attached, status: "True", reason: Attached, message: HPA weir-brokers scales the target, observedGeneration: 7, lastTransitionTime: "2026-12-01T07:00:00Z"}
---
apiVersion: autoscaling.weir.dev/v1alpha1
kind: Scaler
metadata: {name: requests}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: model}
  minReplicas: 0
  maxReplicas: 8
  peekEvery: 5m
  directScaling: true
  hpa: {name: model}
  sources:
  - name: main
    pods:
      port: 8000
      path: /metrics
      scheme: HTTP
      mode: Auto
      service: {name: model, port: 80, podLabel: pod}
      emptyIsZero: true
      inFlight: vllm:num_requests_running
      waiting: vllm:num_requests_waiting
      done: vllm:request_success_total
      deletionCost: true
      gateway:
        selector: {app: gateway}
        namespace: edge
        port: http-metrics
        path: /stats/prometheus
        scheme: HTTPS
        mode: Service
        service: {name: gateway, port: 9090, podLabel: pod}
        emptyIsZero: true
        waiting: queued{backend="model"}
    policy: {concurrency: {perReplica: 16, utilizationPercent: 70, stableWindow: 60s, panicWindow: 6s}}
status: {observedGeneration: 1, owner: weir-adapter-6d5f7c9b8-x2x7k, desiredReplicas: 0, wantedReplicas: 0, pending: 0, reason: Idle}
---
apiVersion: autoscaling.weir.dev/v1alpha1
kind: Scaler
metadata: {name: train}
spec:
  scaleTargetRef: {apiVersion: batch/v1, kind: Job, name: train}
  minReplicas: 0
  maxReplicas: 64
  directScaling: true
  pool: {name: gpus}
  sources:
  - {name: main, fill: {}, policy: {deadline: {maxWait: 30s}}}
status:
  target:
    grant: {pool: gpus}
---
apiVersion: autoscaling.weir.dev/v1alpha1
kind: CapacityPool
metadata: {name: stored}
spec:
  nodeSelector:
    matchLabels: {example.com/accelerator: gpu}
    matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [a, b]}]
  sharing: Fulfillment
  maxLoadPercent: 97
  overflowPods: 2
  namespaces:
  - name: shop
    weight: 3
    priority: -1
    scalers: [{name: brokers, weight: 10000, priority: 2000000000}]
  - {name: research}
status:
  observedGeneration: 2
  nodes: 4
  capacity: {cpu: 255500m, memory: "1081101176832", ephemeral-storage: 3600Gi, nvidia.com/gpu: "32", pods: "440"}
  used: {cpu: 12250m, memory: 96Gi, nvidia.com/gpu: "32", pods: "41"}
  wantedReplicas: 83
  grantedReplicas: 32
  members:
  - {namespace: research, name: train, wantedReplicas: 64, grantedReplicas: 24, reason: PoolFull}
  - {namespace: shop, name: brokers, wantedReplicas: 19, grantedReplicas: 8, reason: PoolFull}
  conditions:
  - {type: Ready, status: "True", reason: Planned, message: 2 members share 4 nodes, observedGeneration: 2, lastTransitionTime: "2026-12-01T07:00:00Z"}
