{{/* Short enough for the longest suffix, and for what a ReplicaSet adds. */}}
{{- define "tabyard.name" -}}
{{- $name := ternary .Release.Name (printf "%s-tabyard" .Release.Name) (contains "tabyard" .Release.Name) -}}
{{- if gt (len $name) 40 -}}
{{- $name = printf "%s-%s" (trunc 33 $name) (sha256sum $name | trunc 6) -}}
{{- end -}}
{{- $name -}}
{{- end }}

{{- define "tabyard.secretName" -}}
{{- .Values.existingSecret | default (include "tabyard.name" .) -}}
{{- end }}

{{- define "tabyard.publicUrl" -}}
{{- $service := printf "http://%s.%s.svc:%d" (include "tabyard.name" .) .Release.Namespace (int .Values.gateway.service.port) -}}
{{- .Values.gateway.publicUrl | default $service | trimSuffix "/" -}}
{{- end }}

{{/* The enabled pools, with commas between them. */}}
{{- define "tabyard.pools" -}}
{{- $names := list -}}
{{- range $name, $pool := .Values.pools -}}
{{- if or (eq $name "chromium") $pool.enabled -}}
{{- $names = append $names $name -}}
{{- end -}}
{{- end -}}
{{- join "," $names -}}
{{- end }}

{{- define "tabyard.release" -}}
app.kubernetes.io/name: tabyard
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes (list $ COMPONENT). */}}
{{- define "tabyard.component" -}}
{{ include "tabyard.release" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes (list $ SUFFIX). */}}
{{- define "tabyard.metadata" -}}
{{- $root := first . -}}
name: {{ include "tabyard.name" $root }}{{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "tabyard.release" $root | nindent 2 }}
  app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $root.Release.Service }}
{{- end }}
