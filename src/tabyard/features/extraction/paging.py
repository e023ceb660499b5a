"""Cuts extracted data to what fits one reply. An offset counts the items of the outermost lists."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tabyard.core.token_estimate import estimate
from tabyard.core.untrusted_text import shorten

_OUTER_INDEX = re.compile(r"\[(\d+)\]")
_FENCE_START = re.compile(r"<(?=\s*/?\s*untrusted)", re.IGNORECASE)


@dataclass
class DataSlice:
    data: Any
    start: int
    end: int
    total: int
    is_cut: bool = False

    def paths(self, paths: list[str]) -> list[str]:
        """The paths that lie in this slice, with their indexes counted from its start."""
        kept = []
        for path in paths:
            if not (index := _OUTER_INDEX.search(path)):
                kept.append(path)
            elif self.start <= int(index[1]) and (int(index[1]) < self.end or self.end == self.total):
                kept.append(f"{path[: index.start()]}[{int(index[1]) - self.start}]{path[index.end() :]}")
        return kept


def to_json(data: Any) -> str:
    # The fence's own escape would not be valid JSON.
    return _FENCE_START.sub(r"\\u003c", json.dumps(data, ensure_ascii=False, separators=(",", ":")))


def slice_to_fit(data: Any, offset: int, tokens: float | None) -> DataSlice:
    """The slice from `offset` that fits into `tokens`. It has at least one item, so that an offset always advances."""
    lists: list[list[Any]] = []
    frame = _with_lists(data, lists.append)
    total = max(map(len, lists), default=0)
    end = total
    if tokens is not None:
        left = tokens - _cost(frame)
        for end in range(offset, total + 1):
            left -= sum(_cost(items[end]) + 1 for items in lists if end < len(items))
            if left < 0 and end > offset:
                break
    shown = DataSlice(_with_lists(data, lambda items: items[offset:end]), offset, end, total)
    limit = 16_000
    while tokens is not None and limit > 4 and _cost(shown.data) > tokens * 1.05:
        limit = limit * 2 // 3
        shown.data, shown.is_cut = _shortened(shown.data, limit), True
    return shown


def _cost(data: Any) -> float:
    text = to_json(data)
    # Estimating is slow, and so long a text is over any budget.
    return len(text) if len(text) > 40_000 else max(estimate(text), len(text) / 8)


def _with_lists(data: Any, change: Callable[[list[Any]], Any]) -> Any:
    if isinstance(data, dict):
        return {name: _with_lists(inner, change) for name, inner in data.items()}
    return change(data) if isinstance(data, list) else data


def _shortened(data: Any, limit: int) -> Any:
    if isinstance(data, dict):
        return {name: _shortened(inner, limit) for name, inner in list(data.items())[:limit]}
    if isinstance(data, list):
        return [_shortened(inner, limit) for inner in data[:limit]]
    return shorten(data, max(limit, 40)) if isinstance(data, str) else data
