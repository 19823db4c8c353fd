apiVersion: apps/v1
kind: Deployment
metadata:
  name: weir-adapter
  namespace: weir-system
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: weir-adapter}
  template:
    metadata:
      labels: {app.kubernetes.io/name: weir-adapter}
    spec:
      serviceAccountName: weir-adapter
      # The image names a user. OpenShift assigns its own, and refuses a pod that names one.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels: {app.kubernetes.io/name: weir-adapter}
      - topologyKey: topology.kubernetes.io/zone
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels: {app.kubernetes.io/name: weir-adapter}
      containers:
      - name: adapter
        image: weir
        imagePullPolicy: IfNotPresent
        args:
        - adapter
        - --secure-port=6443
        - --tls-cert-file=/etc/weir/tls/tls.crt
        - --tls-private-key-file=/etc/weir/tls/tls.key
        - --metrics-bind-address=:8080
        - --health-probe-bind-address=:8081
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef: {fieldPath: metadata.namespace}
        # Go's memory limit is set from this. With no limit, it is the node's memory.
        - name: WEIR_MEMORY_LIMIT
          valueFrom:
            resourceFieldRef: {resource: limits.memory, divisor: "1"}
        ports:
        - {name: https, containerPort: 6443}
        - {name: metrics, containerPort: 8080}
        - {name: health, containerPort: 8081}
        livenessProbe:
          httpGet: {path: /healthz, port: health}
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          requests: {cpu: 100m, memory: 128Mi}
          limits: {memory: 768Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        # Keep answering until the API servers have stopped sending requests here.
        lifecycle:
          preStop:
            sleep: {seconds: 5}
        volumeMounts:
        - {name: tls, mountPath: /etc/weir/tls, readOnly: true}
      volumes:
      - name: tls
        secret:
          secretName: weir-adapter-tls
          # Naming the keys makes the pod wait until the controller has written them.
          items:
          - {key: tls.crt, path: tls.crt}
          - {key: tls.key, path: tls.key}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: weir-adapter
  namespace: weir-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: weir-adapter}
---
apiVersion: v1
kind: Service
metadata:
  name: weir-adapter
  namespace: weir-system
spec:
  selector: {app.kubernetes.io/name: weir-adapter}
  ports:
  - {name: https, port: 443, targetPort: https}
---
# The controller fills this in. It is shipped empty so that the controller needs no
# right to create Secrets, with which it could mint a token for the adapter.
apiVersion: v1
kind: Secret
metadata:
  name: weir-adapter-tls
  namespace: weir-system
type: Opaque
