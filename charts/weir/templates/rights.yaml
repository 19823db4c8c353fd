{{- /* The rights that are granted only on request. */}}
{{- range $namespace := .Values.namespaces }}
  {{- range include "weir.read" (list $ "components/namespace-access/bindings.yaml") | splitList "\n---\n" }}
    {{- include "weir.emit" (merge (fromYaml .) (dict "metadata" (dict "namespace" (include "weir.text" (list "namespaces" $namespace))))) }}
  {{- end }}
{{- end }}

{{- if .Values.deletionCost }}
  {{- include "weir.emit" (include "weir.read" (list $ "components/deletion-cost/role.yaml") | fromYaml) }}
  {{- $binding := include "weir.read" (list $ "components/deletion-cost/binding.yaml") | fromYaml }}
  {{- range .Values.namespaces }}
    {{- include "weir.emit" (mergeOverwrite $binding (dict "kind" "RoleBinding" "metadata" (dict "namespace" (include "weir.text" (list "namespaces" .))))) }}
  {{- else }}
    {{- include "weir.emit" $binding }}
  {{- end }}
{{- end }}
