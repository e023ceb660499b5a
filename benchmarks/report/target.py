"""What a target is."""

from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.peers import Tabyard

Verdict = tuple[str, bool] | None  # the figure and whether it meets the target; None if there is none


@dataclass(frozen=True)
class Target:
    wording: str
    measurement: str
    judge: Callable[..., Verdict]  # takes the results of `peers`, in order
    peers: tuple[str, ...] = (Tabyard.name,)


def at_most_times(limit: float, ours: float, theirs: float, unit: str, decimals: int = 0) -> tuple[str, bool]:
    ratio = ours / theirs
    return f"{ratio:.2f} ({ours:,.{decimals}f} against {theirs:,.{decimals}f} {unit})", ratio <= limit
