"""A Kubernetes cluster for tests: a real control plane, and nodes that run pods as local processes.

Run it under `isolated.sh`. Cluster N has its control plane at 127.N.0.1, and the pods of its Kth node at 127.N.K.*.
"""

from tests.cluster.rig.api import ApiError
from tests.cluster.rig.control_plane import CHART, ControlPlane, is_ready
from tests.cluster.rig.external_metrics import ExternalMetrics
from tests.cluster.rig.node import Node
from tests.cluster.rig.object_storage import ObjectStorage
from tests.cluster.rig.programs import CommandFailed
from tests.cluster.rig.waiting import together, wait_for

__all__ = [
    "CHART",
    "ApiError",
    "CommandFailed",
    "ControlPlane",
    "ExternalMetrics",
    "Node",
    "ObjectStorage",
    "is_ready",
    "together",
    "wait_for",
]
