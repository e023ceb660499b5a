{{/* What every pod's spec has. Takes (list $ ITS_VALUES SECCOMP_PROFILE); an empty profile is the runtime's. */}}
{{- define "tabyard.pod" -}}
{{- $root := index . 0 -}}
{{- $own := index . 1 -}}
{{- $drain := dig "drain" (dig "drain" 25 $root.Values.settings) $own.settings -}}
# A Service named tabyard would set TABYARD_PORT.
enableServiceLinks: false
terminationGracePeriodSeconds: {{ add (ceil $drain) 15 }}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    {{- with index . 2 }}
    type: Localhost
    localhostProfile: {{ quote . }}
    {{- else }}
    type: RuntimeDefault
    {{- end }}
{{- with $root.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- with $own.nodeSelector }}
nodeSelector: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* Takes (list $ ITS_VALUES COMPONENT PORT_OF_THE_PROBES). */}}
{{- define "tabyard.container" -}}
{{- $root := index . 0 -}}
{{- $own := index . 1 -}}
{{- $amounts := dict "cpu" (toString $own.cpu) "memory" $own.memory -}}
name: {{ index . 2 }}
image: "{{ $root.Values.image.repository }}:{{ $root.Values.image.tag | default $root.Chart.AppVersion }}"
imagePullPolicy: {{ $root.Values.image.pullPolicy }}
command: [tabyard, {{ index . 2 }}]
resources: {{- dict "requests" $amounts "limits" $amounts | toYaml | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
startupProbe:
  httpGet: {path: /healthz, port: {{ index . 3 }}}
  periodSeconds: 1
  timeoutSeconds: 3
  failureThreshold: 120
readinessProbe:
  httpGet: {path: /readyz, port: {{ index . 3 }}}
  periodSeconds: 2
  timeoutSeconds: 3
livenessProbe:
  httpGet: {path: /healthz, port: {{ index . 3 }}}
  timeoutSeconds: 5
  failureThreshold: 6
{{- end }}

{{/* Takes (list $ ITS_VALUES). By default a lost node's pods are replaced only after five minutes. */}}
{{- define "tabyard.tolerations" -}}
{{- $all := (last .).tolerations -}}
{{- $seconds := int (first .).Values.nodeLossSeconds -}}
{{- range list "unreachable" "not-ready" -}}
{{- $key := printf "node.kubernetes.io/%s" . -}}
{{- $all = append $all (dict "key" $key "operator" "Exists" "effect" "NoExecute" "tolerationSeconds" $seconds) -}}
{{- end -}}
tolerations: {{- toYaml $all | nindent 2 }}
{{- end }}

{{/* Takes (list $ COMPONENT). */}}
{{- define "tabyard.spread" -}}
topologySpreadConstraints:
  {{- range $key := list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
  - topologyKey: {{ $key }}
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- include "tabyard.component" $ | nindent 8 }}
  {{- end }}
{{- end }}

{{/* One end's key and both certificates. Takes (list $ END). */}}
{{- define "tabyard.linkVolume" -}}
- name: link
  secret:
    secretName: {{ include "tabyard.secretName" (first .) }}
    defaultMode: 0440
    items:
      {{- range list "gateway.crt" "worker.crt" (printf "%s.key" (last .)) }}
      - {key: {{ . }}, path: {{ . }}}
      {{- end }}
{{- end }}
