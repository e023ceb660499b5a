"""A Kubernetes cluster for tests: a real control plane, and nodes that run pods as local processes.

Run it under `isolated.sh`. Cluster N has its control plane at 127.N.0.1, and the pods of its Kth node at 127.N.K.*.
"""

from tests.interfaces.cluster.rig.api import ApiError
from tests.interfaces.cluster.rig.control_plane import CHART, ControlPlane, is_ready
from tests.interfaces.cluster.rig.external_metrics import ExternalMetrics
from tests.interfaces.cluster.rig.node import Node
from tests.interfaces.cluster.rig.object_storage import ObjectStorage
from tests.interfaces.cluster.rig.programs import CommandFailed
from tests.interfaces.cluster.rig.waiting import together, wait_for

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
