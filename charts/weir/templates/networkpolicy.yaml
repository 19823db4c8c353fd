{{- /* Egress is left open: the adapter calls whatever brokers the Scalers name. */}}
{{- if .Values.networkPolicy.enabled }}
{{- include "weir.textFields" (list "networkPolicy" .Values.networkPolicy) }}
{{- range list "weir-adapter" "weir-controller" }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ . }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {app.kubernetes.io/part-of: weir}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: {{ . }}}
  policyTypes: [Ingress]
  ingress:
  - ports: [{port: health}]
  - ports: [{port: metrics}]
    {{- with $.Values.networkPolicy.scrapers }}
    from: {{ toJson . }}
    {{- end }}
  {{- if eq . "weir-adapter" }}
  - ports: [{port: https}]
    {{- with $.Values.networkPolicy.apiServers }}
    from: {{ toJson . }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
