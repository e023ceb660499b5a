{{- range $name := include "tabyard.pools" . | splitList "," }}
{{- $pool := get $.Values.pools $name }}
{{- $fixed := dict "port" 8770 "health_port" 8771 "sandbox" $pool.sandbox "link_certs" "/etc/tabyard/link" }}
{{- if eq $name "lite" }}
{{- if not (or $pool.runtimeClassName (eq $pool.sandbox "none")) }}
{{- fail "The lite engine has no sandbox of its own. Set pools.lite.runtimeClassName, or accept the risk with pools.lite.sandbox=none." }}
{{- end }}
{{- $_ := set $fixed "engine" "lite" }}
{{- $_ := set $fixed "sandbox" "none" }}
{{- end }}
{{- $profile := ternary $.Values.seccompProfile "" (and (eq $pool.sandbox "chromium") (not $pool.runtimeClassName)) }}
{{- $isMedia := eq $name "media" }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tabyard.metadata" (list $ (print "-" $name)) | nindent 2 }}
spec:
  {{- if not $pool.autoscaling.enabled }}
  replicas: {{ int $pool.warm }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  # A claim changes the state, so the pod leaves the Deployment: it is replaced, and no rollout touches it.
  selector:
    matchLabels:
      {{- include "tabyard.component" (list $ "worker") | nindent 6 }}
      tabyard.dev/pool: {{ $name }}
      tabyard.dev/state: warm
  template:
    metadata:
      labels:
        {{- include "tabyard.component" (list $ "worker") | nindent 8 }}
        tabyard.dev/pool: {{ $name }}
        tabyard.dev/state: warm
      {{- with $pool.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      automountServiceAccountToken: false
      # The pause process then reaps the browser's orphans.
      shareProcessNamespace: true
      {{- with $pool.runtimeClassName }}
      runtimeClassName: {{ quote . }}
      {{- end }}
      {{- include "tabyard.pod" (list $ $pool $profile) | nindent 6 }}
      {{- include "tabyard.tolerations" (list $ $pool) | nindent 6 }}
      affinity:
        {{- with $pool.regions }}
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            {{- range $place, $region := . }}
            - weight: {{ div 100 (add1 $place) }}
              preference:
                matchExpressions:
                  - {key: topology.kubernetes.io/region, operator: In, values: [{{ quote $region }}]}
            {{- end }}
        {{- end }}
        {{- /* Workers pack together, so that nodes can empty; media and the rest keep apart. */}}
        {{- range $kind, $withMedia := dict "podAffinity" $isMedia "podAntiAffinity" (not $isMedia) }}
        {{ $kind }}:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "tabyard.component" (list $ "worker") | nindent 20 }}
                  matchExpressions:
                    - {key: tabyard.dev/pool, operator: {{ ternary "In" "NotIn" $withMedia }}, values: [media]}
        {{- end }}
      # Takes the place of the scheduler's default spreading, which would work against the packing.
      topologySpreadConstraints:
        - {topologyKey: kubernetes.io/hostname, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {tabyard.dev/state: none}}}
      containers:
        - {{ include "tabyard.container" (list $ $pool "worker" "health") | indent 10 | trim }}
          ports:
            - {name: link, containerPort: 8770}
            - {name: health, containerPort: 8771}
          env:
            {{- include "tabyard.env" (list $.Values.settings $pool.settings $fixed) | nindent 12 }}
            - name: TABYARD_POD_UID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.uid
          volumeMounts:
            - {name: shm, mountPath: /dev/shm}
            - {name: tmp, mountPath: /tmp}
            - {name: data, mountPath: /data}
            - {name: link, mountPath: /etc/tabyard/link, readOnly: true}
      volumes:
        {{- range list "shm" "tmp" "data" }}
        - {name: {{ . }}, emptyDir: {medium: Memory}}
        {{- end }}
        {{- include "tabyard.linkVolume" (list $ "worker") | nindent 8 }}
{{- end }}
