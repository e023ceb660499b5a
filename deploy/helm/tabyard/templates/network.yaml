{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "tabyard.metadata" (list . "-deny") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "tabyard.release" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "tabyard.metadata" (list . "-worker") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "tabyard.component" (list . "worker") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 8770}]
      from:
        - podSelector:
            matchLabels: {{- include "tabyard.component" (list . "gateway") | nindent 14 }}
        {{- range $policy.gatewayCidrs }}
        - ipBlock: {cidr: {{ quote . }}}
        {{- end }}
  egress:
    - ports: [{port: 3128}]
      to:
        - podSelector:
            matchLabels: {{- include "tabyard.component" (list . "proxy") | nindent 14 }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "tabyard.metadata" (list . "-proxy") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "tabyard.component" (list . "proxy") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 3128}]
      from:
        - podSelector:
            matchLabels: {{- include "tabyard.component" (list . "worker") | nindent 14 }}
        # They tell it which Leases there are.
        - podSelector:
            matchLabels: {{- include "tabyard.component" (list . "gateway") | nindent 14 }}
        {{- range $policy.gatewayCidrs }}
        - ipBlock: {cidr: {{ quote . }}}
        {{- end }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
      to: {{- toYaml $policy.dns | nindent 8 }}
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except:
              - 0.0.0.0/8
              - 10.0.0.0/8
              - 100.64.0.0/10
              - 127.0.0.0/8
              - 169.254.0.0/16
              - 172.16.0.0/12
              - 192.0.0.0/24
              - 192.168.0.0/16
              - 198.18.0.0/15
              - 224.0.0.0/3
        # Global unicast, less Teredo and 6to4, which can carry a private IPv4 address.
        - ipBlock:
            cidr: 2000::/3
            except: ["2001::/32", "2002::/16"]
        {{- range $policy.privateCidrs }}
        - ipBlock: {cidr: {{ quote . }}}
        {{- end }}
{{- if .Values.gateway.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "tabyard.metadata" (list . "-gateway") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "tabyard.component" (list . "gateway") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 8765}]
      {{- with $policy.clients }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    - ports: [{port: 9090}]
      {{- with $policy.scrapers }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
  # It calls API servers, the store, issuers, models and other clusters' workers, at addresses unknown to the chart.
  egress:
    - {}
{{- end }}
{{- end }}
