{{- $labels := dict "app.kubernetes.io/part-of" "weir" }}
{{- if .Values.serviceMonitor.enabled }}
{{- include "weir.textMap" (list "serviceMonitor.labels" .Values.serviceMonitor.labels) }}
{{- range list "weir-adapter" "weir-controller" }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ . }}-metrics
  namespace: {{ quote $.Release.Namespace }}
  labels: {app.kubernetes.io/part-of: weir, app.kubernetes.io/component: metrics, app.kubernetes.io/name: {{ . }}}
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: {{ . }}}
  ports:
  - {name: metrics, port: 8080, targetPort: metrics}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: weir
  namespace: {{ quote .Release.Namespace }}
  labels: {{ merge dict .Values.serviceMonitor.labels $labels | toJson }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {app.kubernetes.io/part-of: weir, app.kubernetes.io/component: metrics}
  endpoints:
  - port: metrics
    interval: {{ .Values.serviceMonitor.interval }}
    # A series' namespace is its Scaler's, not Weir's.
    honorLabels: true
{{- end }}

{{- if .Values.prometheusRule.enabled }}
{{- include "weir.textMap" (list "prometheusRule.labels" .Values.prometheusRule.labels) }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: weir
  namespace: {{ quote .Release.Namespace }}
  labels: {{ merge dict .Values.prometheusRule.labels $labels | toJson }}
spec:
  {{- include "weir.read" (list $ "monitoring/alerts.yaml") | nindent 2 }}
{{- end }}

{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: weir-dashboard
  namespace: {{ quote .Release.Namespace }}
  labels: {app.kubernetes.io/part-of: weir, grafana_dashboard: "1"}
data:
  weir.json: |
    {{- include "weir.read" (list $ "monitoring/dashboard.json") | nindent 4 }}
{{- end }}
