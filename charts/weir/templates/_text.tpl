{{- /*
Helm reads `--set tag=20261225` as an integer, the same in a file as a float, and `scrape: true` as a boolean.
These turn such values back into text where Kubernetes wants text. Each takes (list name value); the name is for errors.
*/}}

{{- /* weir.text gives a value as text. It refuses a float that may not be what was typed: 1.10, or more digits than a float holds. */}}
{{- define "weir.text" }}
{{- $value := last . }}
{{- if kindIs "float64" $value }}
  {{- if or (ne $value (floor $value)) (ge $value 1e15) (le $value -1e15) }}
    {{- fail (printf "%s was read as the number %v, which may not be what you wrote; put it in quotes" (first .) $value) }}
  {{- end }}
  {{- printf "%.0f" $value }}
{{- else if not (kindIs "invalid" $value) }}
  {{- toString $value }}
{{- end }}
{{- end }}

{{- /* weir.textMap turns each value of a map into text, in place. */}}
{{- define "weir.textMap" }}
{{- range $key, $value := last . }}
  {{- $_ := set (last $) $key (include "weir.text" (list (printf "%s.%s" (first $) $key) $value)) }}
{{- end }}
{{- end }}

{{- /* weir.textFields does so for labels, tolerations, selectors and names, at any depth of a pod's spec or a NetworkPolicy's peers. */}}
{{- define "weir.textFields" }}
{{- $path := first . }}
{{- $node := last . }}
{{- if kindIs "slice" $node }}
  {{- range $node }}
    {{- include "weir.textFields" (list $path .) }}
  {{- end }}
{{- else if kindIs "map" $node }}
  {{- range $key, $value := $node }}
    {{- $name := printf "%s.%s" $path $key }}
    {{- if has $key (list "nodeSelector" "matchLabels") }}
      {{- include "weir.textMap" (list $name $value) }}
    {{- else if and (eq $key "values") (kindIs "slice" $value) }}
      {{- $texts := list }}
      {{- range $value }}
        {{- $texts = append $texts (include "weir.text" (list $name .)) }}
      {{- end }}
      {{- $_ := set $node $key $texts }}
    {{- else if and (has $key (list "name" "value" "priorityClassName")) (has (kindOf $value) (list "bool" "int64" "float64")) }}
      {{- $_ := set $node $key (include "weir.text" (list $name $value)) }}
    {{- else }}
      {{- include "weir.textFields" (list $name $value) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
