"""What a page shows, found without Tabyard's walker, and how much of it a view holds.

The text is `document.body.innerText`, less the options of closed selects and text that has no height or lies off the
page. Clipped text stays in, so a complete view can fall short of 100%. The controls are the rendered links,
buttons and fields of the top document, and links to the same address count once. Frames and shadow roots are not
counted.
"""

import base64
import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.errors import MeasurementError
from benchmarks.peers.base import Control, Peer
from benchmarks.peers.tabyard_format import page_text
from benchmarks.words import words

_SCRIPT = Path(__file__).with_suffix(".js")
_PIECE = 15_000  # `evaluate` cuts its result at 16,000 characters


@dataclass(frozen=True)
class PageControl:
    kind: str
    names: list[str]  # every text that it could go by


@dataclass(frozen=True)
class Census:
    words: list[str]
    controls: list[PageControl]


async def take_census(peer: Peer) -> Census:
    length = await _evaluate(peer, _SCRIPT.read_text(encoding="utf-8").strip())
    pieces = [
        await _evaluate(peer, f"globalThis.benchmarkCensus.slice({start}, {start + _PIECE})")
        for start in range(0, length, _PIECE)
    ]
    found = json.loads(base64.b64decode("".join(pieces)))
    controls = [
        PageControl(control["kind"], [key for name in control["names"] if (key := _key(name))])
        for control in found["controls"]
    ]
    visible = Counter(words(found["text"])) - Counter(words(found["unseen"]))
    return Census(list(visible.elements()), controls)


def missing_controls(wanted: list[PageControl], shown: list[Control]) -> list[PageControl]:
    """Pair each control of the page with its own ref in the view, and give those left over.

    Equal names pair first, then a name that starts with the other (a view may shorten one), then a control that has
    no name with any spare one of its kind.
    """
    spare = list({control.ref: (control.kind, _key(control.name)) for control in shown}.values())
    rules: list[Callable[[PageControl, str, str], bool]] = [
        lambda control, _, name: name in control.names,
        lambda control, _, name: bool(name) and any(n.startswith(name) or name.startswith(n) for n in control.names),
        lambda control, kind, _: not control.names and control.kind == kind,
    ]
    for rule in rules:
        unpaired = []
        for control in wanted:
            if pair := next((candidate for candidate in spare if rule(control, *candidate)), None):
                spare.remove(pair)
            else:
                unpaired.append(control)
        wanted = unpaired
    return wanted


def _key(name: str) -> str:
    return "".join(words(name))


async def _evaluate(peer: Peer, code: str) -> Any:
    reply = await peer.call("evaluate", code=code)
    try:
        return json.loads(page_text(reply))
    except ValueError:
        raise MeasurementError(f"evaluate gave no JSON: {reply}") from None
