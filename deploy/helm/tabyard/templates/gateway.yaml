{{- if .Values.gateway.enabled }}
{{- $gateway := .Values.gateway }}
{{- $store := .Values.store }}
{{- if eq (empty $store.url) (empty $store.existingClaim) }}
{{- fail "Set exactly one of store.url (s3://bucket/prefix) and store.existingClaim." }}
{{- end }}
{{- if and (without .Values.clusters "local") (not .Values.kubeconfigSecret) }}
{{- fail "Set kubeconfigSecret: each of clusters, other than local, is a context of that kubeconfig." }}
{{- end }}
{{- $fixed := dict
  "host" $gateway.host
  "port" 8765
  "metrics_port" 9090
  "release" .Release.Name
  "namespace" .Release.Namespace
  "pools" (include "tabyard.pools" .)
  "clusters" .Values.clusters
  "public_url" (include "tabyard.publicUrl" .)
  "link_certs" "/etc/tabyard/link"
  "store" ($store.url | default "file:///store")
}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tabyard.metadata" (list . "-gateway") | nindent 2 }}
spec:
  replicas: {{ int $gateway.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels: {{- include "tabyard.component" (list . "gateway") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "tabyard.component" (list . "gateway") | nindent 8 }}
      {{- with $gateway.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "tabyard.name" . }}-gateway
      {{- include "tabyard.pod" (list . $gateway "") | nindent 6 }}
      {{- include "tabyard.tolerations" (list . $gateway) | nindent 6 }}
      {{- include "tabyard.spread" (list . "gateway") | nindent 6 }}
      containers:
        - {{ include "tabyard.container" (list . $gateway "gateway" "http") | indent 10 | trim }}
          ports:
            - {name: http, containerPort: 8765}
            - {name: metrics, containerPort: 9090}
          lifecycle:
            # The Service goes on sending calls for a moment after the pod is told to stop.
            preStop:
              sleep: {seconds: 5}
          env:
            {{- include "tabyard.env" (list (dict "audit_stdout" true) .Values.settings $gateway.settings $fixed) | nindent 12 }}
            - name: TABYARD_METRICS_HOST
              value: $(POD_IP)
            {{- range list "token" "store-key" "proxy-key" }}
            {{- include "tabyard.secretEnv" (list $ .) | nindent 12 }}
            {{- end }}
            {{- if .Values.kubeconfigSecret }}
            - name: KUBECONFIG
              value: /etc/tabyard/clusters/kubeconfig
            {{- end }}
            {{- with $gateway.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with $gateway.envFrom }}
          envFrom: {{- toYaml . | nindent 12 }}
          {{- end }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: data, mountPath: /data}
            - {name: link, mountPath: /etc/tabyard/link, readOnly: true}
            {{- if $gateway.filesSecret }}
            - {name: files, mountPath: /etc/tabyard/files, readOnly: true}
            {{- end }}
            {{- if $store.existingClaim }}
            - {name: store, mountPath: /store}
            {{- end }}
            {{- if .Values.kubeconfigSecret }}
            - {name: clusters, mountPath: /etc/tabyard/clusters, readOnly: true}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: data, emptyDir: {}}
        {{- include "tabyard.linkVolume" (list . "gateway") | nindent 8 }}
        {{- with $gateway.filesSecret }}
        - name: files
          secret:
            secretName: {{ quote . }}
            defaultMode: 0440
        {{- end }}
        {{- with $store.existingClaim }}
        - name: store
          persistentVolumeClaim:
            claimName: {{ quote . }}
        {{- end }}
        {{- with .Values.kubeconfigSecret }}
        - name: clusters
          secret:
            secretName: {{ quote . }}
            defaultMode: 0440
            items:
              - {key: kubeconfig, path: kubeconfig}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tabyard.metadata" (list . "") | nindent 2 }}
  {{- with $gateway.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $gateway.service.type }}
  selector: {{- include "tabyard.component" (list . "gateway") | nindent 4 }}
  ports:
    - {name: http, port: {{ int $gateway.service.port }}, targetPort: http}
{{- end }}
