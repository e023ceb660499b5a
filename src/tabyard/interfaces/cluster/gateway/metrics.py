"""The Prometheus metrics that only a gateway has."""

from prometheus_client import Counter, Gauge, Histogram

from tabyard.core.telemetry import REGISTRY

CLUSTER_UP = Gauge("tabyard_cluster_up", "Whether a cluster's API server answers.", ["cluster"], registry=REGISTRY)
WARM = Gauge("tabyard_warm_pods", "Pods that are ready to be claimed.", ["cluster", "pool"], registry=REGISTRY)
WANTED = Gauge(
    "tabyard_warm_pods_wanted",
    "This replica's claims of the last 30 s, and the sessions that wait at it. The replicas' figures add up.",
    ["pool"],
    registry=REGISTRY,
)
CLAIM_SECONDS = Histogram(
    "tabyard_claim_seconds",
    "From a new session's call until its pod has answered.",
    buckets=(0.025, 0.05, 0.1, 0.15, 0.25, 0.5, 1, 2.5, 5, 10),
    registry=REGISTRY,
)
LOST = Counter("tabyard_pods_lost", "Claimed pods that were given up for dead.", registry=REGISTRY)
UNSTORED = Counter("tabyard_checkpoints_failed", "Checkpoints that the store did not take.", registry=REGISTRY)
