"""What a target is."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from typing import Any

from benchmarks.peers import Tabyard
from benchmarks.report.spread import with_spread
from benchmarks.run import Results

Verdict = tuple[str, bool] | None  # the figure and whether it meets the target; None if there is none


@dataclass(frozen=True)
class Target:
    """A target that is judged on the first round."""

    wording: str
    measurement: str
    judge: Callable[..., Verdict]  # takes the results of `peers`, in order
    peers: tuple[str, ...] = (Tabyard.name,)

    @property
    def ours(self) -> str:
        return self.peers[0]

    def verdict(self, results: Results) -> Verdict:
        figures = [results.of(self.measurement, peer) for peer in self.peers]
        return self.judge(*figures) if all(figures) else None


@dataclass(frozen=True)
class RatioTarget:
    """A limit on our figure divided by the lowest of some peers' in the same round. The median ratio is judged."""

    wording: str
    measurement: str
    figure: Callable[[Any], float]
    unit: str
    limit: float
    peers: tuple[str, ...]
    ours: str = Tabyard.name
    did_the_work: Callable[[Any], bool] = lambda _: True

    def verdict(self, results: Results) -> Verdict:
        ours = results.by_round(self.measurement, self.ours)
        theirs = {peer: rounds for peer in self.peers if (rounds := results.by_round(self.measurement, peer))}
        shared = [number for number in ours if all(number in rounds for rounds in theirs.values())]
        if not theirs or not shared:
            return None
        our_figures = [self.figure(ours[number]) for number in shared]
        lowest = [min((self.figure(rounds[number]), peer) for peer, rounds in theirs.items()) for number in shared]
        their_figures = [figure for figure, _ in lowest]
        ratios = [our / their for our, their in zip(our_figures, their_figures, strict=True)]
        names = " or ".join(sorted({peer for _, peer in lowest}))
        medians = f"{median(our_figures):,.1f} against {median(their_figures):,.1f} {self.unit} for {names}"
        text = f"{with_spread(ratios, '.2f')} ({medians})"
        if absent := [peer for peer in self.peers if peer not in theirs]:
            text += f"; without {', '.join(absent)}"
        if not all(map(self.did_the_work, ours.values())):
            return f"{text}; a result was not shown", False
        return text, median(ratios) <= self.limit


@dataclass(frozen=True)
class RoundsTarget:
    """A target that is judged on all of Tabyard's rounds."""

    wording: str
    measurement: str
    judge: Callable[[list[Any]], Verdict]
    ours: str = Tabyard.name

    def verdict(self, results: Results) -> Verdict:
        rounds = results.by_round(self.measurement, self.ours)
        return self.judge(list(rounds.values())) if rounds else None


AnyTarget = Target | RatioTarget | RoundsTarget


def at_most_times(limit: float, ours: float, theirs: float, unit: str, decimals: int = 0) -> tuple[str, bool]:
    ratio = ours / theirs
    return f"{ratio:.2f} ({ours:,.{decimals}f} against {theirs:,.{decimals}f} {unit})", ratio <= limit
