{{- if .Values.certManager.enabled }}
{{- include "weir.textMap" (list "certManager.issuerRef" .Values.certManager.issuerRef) }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: weir-adapter
  namespace: {{ quote .Release.Namespace }}
  labels: {app.kubernetes.io/part-of: weir}
spec:
  secretName: weir-adapter-tls
  dnsNames: [weir-adapter.{{ .Release.Namespace }}.svc]
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {{ .Values.certManager.issuerRef | default (dict "name" "weir-authority") | toJson }}
{{- if not .Values.certManager.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: weir-authority
  namespace: {{ quote .Release.Namespace }}
  labels: {app.kubernetes.io/part-of: weir}
spec:
  ca: {secretName: weir-authority}
---
# It keeps its key when it is renewed, so that the certificates it signed stay good.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: weir-authority
  namespace: {{ quote .Release.Namespace }}
  labels: {app.kubernetes.io/part-of: weir}
spec:
  isCA: true
  commonName: weir-authority
  secretName: weir-authority
  duration: 87600h
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {name: weir-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: weir-self-signed
  namespace: {{ quote .Release.Namespace }}
  labels: {app.kubernetes.io/part-of: weir}
spec:
  selfSigned: {}
{{- end }}
{{- end }}
