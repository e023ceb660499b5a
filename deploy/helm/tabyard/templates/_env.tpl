{{/* One setting as text. Helm reads numbers as floats, and only JSON prints a large one in full. */}}
{{- define "tabyard.text" -}}
{{- if kindIs "string" . -}}
{{- . -}}
{{- else if kindIs "slice" . -}}
{{- $parts := list -}}
{{- $hasTables := false -}}
{{- range . -}}
{{- $parts = append $parts (include "tabyard.text" .) -}}
{{- $hasTables = or $hasTables (kindIs "map" .) -}}
{{- end -}}
{{- ternary (toRawJson .) (join "," $parts) $hasTables -}}
{{- else -}}
{{- toRawJson . -}}
{{- end -}}
{{- end }}

{{/* Takes a list of tables of settings; the later wins. */}}
{{- define "tabyard.env" -}}
{{- $settings := dict "data_dir" "/data" -}}
{{- range . -}}
{{- range $name, $value := . -}}
{{- $_ := set $settings $name $value -}}
{{- end -}}
{{- end -}}
- name: POD_IP
  valueFrom:
    fieldRef:
      fieldPath: status.podIP
- name: HOME
  value: /tmp
{{- if not $settings.host }}
- name: TABYARD_HOST
  value: $(POD_IP)
{{- end }}
{{- range $name, $value := $settings }}
{{- if not (kindIs "invalid" $value) }}
- name: TABYARD_{{ upper $name }}
  {{- /* The kubelet would expand $(NAME), and halve $$. */}}
  value: {{ include "tabyard.text" $value | replace "$" "$$" | quote }}
{{- end }}
{{- end }}
{{- end }}

{{/* Takes (list $ KEY). */}}
{{- define "tabyard.secretEnv" -}}
- name: TABYARD_{{ last . | upper | replace "-" "_" }}
  valueFrom:
    secretKeyRef:
      name: {{ include "tabyard.secretName" (first .) }}
      key: {{ last . }}
{{- end }}
