"""Records that a worker keeps for the gateways, so that any replica knows what another has seen."""

from dataclasses import dataclass
from typing import Any, Literal

from tabyard.core.storage.encrypted_store import EncryptedStore

_Kind = Literal["script", "download"]


@dataclass(frozen=True)
class PodSeal:
    """Seals records for one pod. The worker can hand one back, but cannot read, change or make one."""

    store: EncryptedStore
    pod_uid: str

    def seal(self, kind: _Kind, record: Any) -> str:
        return self.store.encrypt({"kind": kind, "pod": self.pod_uid, "record": record})

    def open(self, kind: _Kind, sealed: str) -> Any | None:
        """The record, or None unless a gateway sealed it as this kind and for this pod."""
        content = self.store.decrypt(sealed)
        is_own = isinstance(content, dict) and (content.get("kind"), content.get("pod")) == (kind, self.pod_uid)
        return content["record"] if content and is_own else None
