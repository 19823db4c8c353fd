{{- /* weir.read gives a file under generated/, moved to the release's namespace. It takes (list $ path). */}}
{{- define "weir.read" }}
{{- $root := first . }}
{{- $root.Files.Get (printf "generated/%s" (last .)) | required (printf "the chart lacks %s; run make generate" (last .))
  | replace "namespace: weir-system" (printf "namespace: %q" $root.Release.Namespace) | trimPrefix "---\n" }}
{{- end }}

{{- /* weir.emit writes an object with the label that every one has. */}}
{{- define "weir.emit" }}
---
{{ merge . (dict "metadata" (dict "labels" (dict "app.kubernetes.io/part-of" "weir"))) | toYaml }}
{{- end }}
