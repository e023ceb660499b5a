{{- if not .Values.existingSecret }}
{{- $data := (lookup "v1" "Secret" .Release.Namespace (include "tabyard.name" .)).data | default dict }}
{{- $fresh := dict "token" (randAlphaNum 43) "proxy-key" (randAlphaNum 43) "store-key" (randBytes 32 | replace "+" "-" | replace "/" "_") }}
{{- range $key, $value := $fresh }}
{{- $_ := set $data $key (get $data $key | default (b64enc $value)) }}
{{- end }}
{{- range $end := list "gateway" "worker" }}
{{- if not (and (get $data (print $end ".crt")) (get $data (print $end ".key"))) }}
{{- $name := print "tabyard-" $end }}
{{- $pair := genSelfSignedCert $name nil (list $name) 3653 }}
{{- $_ := set $data (print $end ".crt") (b64enc $pair.Cert) }}
{{- $_ := set $data (print $end ".key") (b64enc $pair.Key) }}
{{- end }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "tabyard.metadata" (list . "") | nindent 2 }}
  annotations:
    # Stored logins cannot be opened without the store key.
    helm.sh/resource-policy: keep
type: Opaque
data: {{- toYaml $data | nindent 2 }}
{{- end }}
