{{- range $name := include "tabyard.pools" . | splitList "," }}
{{- $pool := get $.Values.pools $name }}
{{- if $pool.autoscaling.enabled }}
{{- if gt (int $pool.warm) (int $pool.autoscaling.maxWarm) }}
{{- fail (printf "pools.%s.autoscaling.maxWarm is less than pools.%s.warm." $name $name) }}
{{- end }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "tabyard.metadata" (list $ (print "-" $name)) | nindent 2 }}
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: {{ include "tabyard.name" $ }}-{{ $name }}
  minReplicas: {{ max 1 $pool.warm }}
  maxReplicas: {{ int $pool.autoscaling.maxWarm }}
  metrics:
    # The autoscaler adds up the gateway replicas' series, and runs one pod for each that is wanted.
    - type: External
      external:
        metric:
          name: tabyard_warm_pods_wanted
          selector:
            matchLabels:
              pool: {{ $name }}
        target:
          type: AverageValue
          averageValue: "1"
  behavior:
    # A burst cannot wait for the default steps.
    scaleUp:
      policies:
        - {type: Pods, value: {{ int $pool.autoscaling.maxWarm }}, periodSeconds: 1}
    scaleDown:
      stabilizationWindowSeconds: {{ int $pool.autoscaling.scaleDownSeconds }}
{{- end }}
{{- end }}
