apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "tabyard.metadata" (list . "-claimed") | nindent 2 }}
spec:
  # More than there can be, so a drain waits for each session to end. A percentage would need a scalable owner.
  minAvailable: 1000000
  selector:
    matchLabels:
      {{- include "tabyard.component" (list . "worker") | nindent 6 }}
      tabyard.dev/state: claimed
{{- range ternary (list "gateway" "proxy") (list "proxy") .Values.gateway.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "tabyard.metadata" (list $ (print "-" .)) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "tabyard.component" (list $ .) | nindent 6 }}
{{- end }}
