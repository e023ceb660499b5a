image:
  # Build deploy/Dockerfile, push it to your registry, and name it here.
  repository: tabyard
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# Tabyard's settings, named as in tabyard.toml, for the gateway, the workers and the proxy. A change rolls the pods,
# except claimed ones. A page that escapes its browser can read these, so give secrets to the gateway alone.
settings:
  max_sessions: 100
  # MiB. A download is in its pod's memory twice for a moment.
  max_download: 256

# Where checkpoints, logins, flows and files are kept. The gateway needs exactly one of the two.
store:
  # s3://bucket/prefix or gs://bucket/prefix. Give the AWS_* or GOOGLE_* variables in gateway.env or gateway.envFrom.
  url: ""
  # A PersistentVolumeClaim that every gateway replica can write to.
  existingClaim: ""

# A Secret of your own, with the keys token, store-key (a Fernet key), proxy-key, gateway.crt, gateway.key, worker.crt
# and worker.key. If empty, the chart makes one, and keeps it through upgrades and after an uninstall.
# Name one wherever Helm renders without a cluster (helm template, Argo CD): each rendering would make new keys.
existingSecret: ""

# Where new sessions go, in order. "local" is this cluster; any other name is a context of the kubeconfig below.
# Install the chart in each other cluster under the same release name and namespace, with gateway.enabled=false and
# existingSecret naming a copy of this release's Secret. The gateway must be able to reach their pods' addresses.
clusters: [local]
# A Secret with a kubeconfig under the key "kubeconfig".
kubeconfigSecret: ""

gateway:
  # If false, only the pools, the proxy and the gateway's ServiceAccount are installed.
  enabled: true
  replicas: 2
  # The origin at which clients reach it; the Service's name in the cluster if empty.
  publicUrl: ""
  # Every address, since kubectl port-forward calls the pod's loopback. Give "::" where pods have IPv6 addresses.
  host: 0.0.0.0
  # Requests equal limits, here and below.
  cpu: 1
  memory: 1Gi
  # Settings for the gateway alone. They show in the pod's spec, so take secrets from env or envFrom.
  settings: {}
  # As in a container's spec.
  env: []
  envFrom: []
  # A Secret whose keys are files in /etc/tabyard/files, for a setting such as signing_key.
  filesSecret: ""
  service:
    type: ClusterIP
    port: 8765
    annotations: {}
  # For a cloud's workload identity.
  serviceAccountAnnotations: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []

# The only way out of a worker's pod.
proxy:
  replicas: 2
  cpu: 500m
  memory: 512Mi
  settings: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []

# Copy deploy/seccomp/tabyard-chromium.json to this path under /var/lib/kubelet/seccomp on each node that runs
# workers. Chromium's sandbox cannot start under the runtime's default profile.
seccompProfile: tabyard-chromium.json

# Seconds for which a pod stays on a node that is unreachable or not ready.
nodeLossSeconds: 10

pools:
  chromium:
    # Pods that wait for a session. With autoscaling, the fewest, and at least 1.
    warm: 2
    cpu: 1
    # /dev/shm, /tmp and /data are in memory, and count towards this. So does a script's sandbox, with up to 128 MiB.
    memory: 2Gi
    # "none" turns Chromium's sandbox off. Without a runtimeClassName, only the container then confines a page.
    sandbox: chromium
    # gVisor, Kata or Firecracker. Such pods run under the runtime's default seccomp profile.
    runtimeClassName: ""
    # Values of topology.kubernetes.io/region, the most preferred first.
    regions: []
    nodeSelector: {}
    tolerations: []
    podAnnotations: {}
    settings: {}
    # Needs an adapter that serves the gateways' tabyard_warm_pods_wanted as an external metric.
    autoscaling:
      enabled: false
      maxWarm: 50
      # Seconds for which demand must stay low before the pool shrinks.
      scaleDownSeconds: 120
  # Lightpanda. The image must be built with LITE=true.
  lite:
    enabled: false
    warm: 2
    cpu: 250m
    memory: 768Mi
    # Lightpanda has no sandbox of its own: name a runtimeClassName, or accept the container alone with "none".
    sandbox: runtimeClass
    runtimeClassName: ""
    regions: []
    nodeSelector: {}
    tolerations: []
    podAnnotations: {}
    settings: {}
    autoscaling:
      enabled: false
      maxWarm: 50
      scaleDownSeconds: 120
  # Chromium for video and heavy graphics, packed on other nodes than the rest.
  media:
    enabled: false
    warm: 1
    cpu: 2
    memory: 4Gi
    sandbox: chromium
    runtimeClassName: ""
    regions: []
    nodeSelector: {}
    tolerations: []
    podAnnotations: {}
    settings: {}
    autoscaling:
      enabled: false
      maxWarm: 10
      scaleDownSeconds: 120

# These hold only where the cluster's network plugin enforces NetworkPolicy.
networkPolicy:
  enabled: true
  # The addresses of other clusters' gateways, which may call workers and proxies too.
  gatewayCidrs: []
  # What the proxy may reach besides public addresses. The setting allow_hosts must name those hosts too.
  privateCidrs: []
  # NetworkPolicy peers that may call the gateway, and that may read its metrics; anyone if empty.
  clients: []
  scrapers: []
  # NetworkPolicy peers that answer the proxy's DNS queries. Add an ipBlock for a cache on the node.
  dns:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: kube-system
