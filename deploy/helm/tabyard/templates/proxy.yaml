{{- $proxy := .Values.proxy }}
# It has no Service: the gateway gives workers these pods' addresses, so that workers need no DNS.
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tabyard.metadata" (list . "-proxy") | nindent 2 }}
spec:
  replicas: {{ int $proxy.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels: {{- include "tabyard.component" (list . "proxy") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "tabyard.component" (list . "proxy") | nindent 8 }}
      {{- with $proxy.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      automountServiceAccountToken: false
      {{- include "tabyard.pod" (list . $proxy "") | nindent 6 }}
      {{- include "tabyard.tolerations" (list . $proxy) | nindent 6 }}
      {{- include "tabyard.spread" (list . "proxy") | nindent 6 }}
      containers:
        - {{ include "tabyard.container" (list . $proxy "proxy" "health") | indent 10 | trim }}
          ports:
            - {name: proxy, containerPort: 3128}
            - {name: health, containerPort: 8771}
          env:
            {{- include "tabyard.env" (list .Values.settings $proxy.settings (dict "port" 3128 "health_port" 8771)) | nindent 12 }}
            {{- include "tabyard.secretEnv" (list . "proxy-key") | nindent 12 }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: data, mountPath: /data}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: data, emptyDir: {}}
