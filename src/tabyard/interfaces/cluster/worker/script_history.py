"""What a worker keeps about its session's scripts, besides their sandbox."""

from dataclasses import dataclass, field

from tabyard.interfaces.cluster.wire_protocol import MAX_SEALED_SCRIPTS_BYTES

NAMES_ARE_LOST = "The session has moved to another pod, so the names of earlier scripts are lost, and none is paused."


@dataclass
class ScriptHistory:
    """The session's scripts as the gateways have sealed them, and what has become of their names."""

    # The session had scripts on an earlier pod, and no reply to `run` has said yet that their names are gone.
    has_lost_names: bool = False
    # A page was closed since the latest script began. With no page left, that was the end of the session.
    has_closed_page: bool = False
    # By code, the latest last.
    _sealed: dict[str, str] = field(default_factory=dict)

    @property
    def sealed(self) -> list[str]:
        return list(self._sealed.values())

    def begin(self, code: str, sealed: str) -> None:
        self.has_closed_page = False
        self._sealed.pop(code, None)
        self._sealed[code] = sealed
        while sum(map(len, self._sealed.values())) > MAX_SEALED_SCRIPTS_BYTES:
            del self._sealed[next(iter(self._sealed))]
