apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tabyard.metadata" (list . "-gateway") | nindent 2 }}
  {{- with .Values.gateway.serviceAccountAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "tabyard.metadata" (list . "-gateway") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "tabyard.metadata" (list . "-gateway") | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "tabyard.name" . }}-gateway
subjects:
  - kind: ServiceAccount
    name: {{ include "tabyard.name" . }}-gateway
    namespace: {{ .Release.Namespace | quote }}
