"""Runs the checks of injected/page_checks in a tab's frames: layout, contrast, names, images and web vitals."""

from contextlib import suppress
from dataclasses import dataclass, field

from tabyard.browser.page import bundle
from tabyard.browser.page.document import Document, DocumentGone, Rect
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.walker_output import parse_control
from tabyard.core.json_types import Json
from tabyard.core.untrusted_text import quote
from tabyard.results import Finding, Vitals


@dataclass
class CheckedPage:
    """What the checks found, and what they could not look at."""

    findings: list[Finding] = field(default_factory=list)
    # How many more findings there are than the script hands over.
    omitted: int = 0
    untested_controls: int = 0
    unloaded_images: int = 0


async def check_frames(tab: Tab) -> CheckedPage:
    """Checks each frame of the latest snapshot. Raises `DocumentGone` if the page itself is replaced meanwhile."""
    checked = CheckedPage()
    # What shows through each frame. A frame comes after the document that holds it.
    backdrops: dict[tuple[Document, int] | None, Json] = {}
    for document in tab.frames.visible:
        try:
            await _send_script(document)
            await document.call("awaitStillness")
            report = await document.call("checkPage", backdrops.get(document.owner))
        except DocumentGone:
            if document.owner:
                continue
            raise
        backdrops |= {(document, int(element)): backdrop for element, backdrop in report["frames"].items()}
        checked.findings += [_finding(tab, document, group) for group in report["groups"]]
        checked.omitted += report["omitted"]
        checked.untested_controls += report["untestedControls"]
        checked.unloaded_images += report["unloadedImages"]
    return checked


async def read_vitals(tab: Tab) -> tuple[Vitals, list[str]]:
    """The web vitals of the page's load, and a line on each with its cause."""
    document = tab.frames.visible[0]
    await _send_script(document)
    raw = await document.call("readVitals")

    def whole(name: str) -> int | None:
        return None if raw[name] is None else round(raw[name])

    vitals = Vitals(
        ttfb_ms=whole("ttfb"),
        lcp_ms=whole("lcp"),
        cls=round(raw["cls"], 3),
        longest_task_ms=whole("longestTask"),
        slowest_interaction_ms=whole("slowestInteraction"),
    )
    return vitals, [_sentence(tab, document, line) for line in raw["lines"]]


async def elements_in(tab: Tab, areas: list[Rect]) -> list[list[str]]:
    """For each area of the viewport, which may lie outside it, the labels of the main elements there."""
    labels: list[list[str]] = [[] for _ in areas]
    for document in tab.frames.visible:
        with suppress(DocumentGone):
            left, top, right, bottom = await document.in_viewport((0, 0, 1, 1))
            origin, scale = (left, top), (right - left or 1, bottom - top or 1)
            own = [[(edge - origin[i % 2]) / scale[i % 2] for i, edge in enumerate(area)] for area in areas]
            await _send_script(document)
            for found, elements in zip(labels, await document.call("elementsInAreas", own), strict=True):
                # What is in a frame says more than the frame.
                found[:0] = [_label(tab, document, element) for element in elements]
    return labels


async def _send_script(document: Document) -> None:
    """Only a document that is checked gets the script, so other pages do not pay for it."""
    if not (await document.evaluate("'checkPage' in tabyard.api"))["value"]:
        await document.evaluate(bundle.script("page_checks"))


def _finding(tab: Tab, document: Document, group: Json) -> Finding:
    labels = [_label(tab, document, element) for element in group["elements"]]
    more = f" and {group['count'] - len(labels)} more" if group["count"] > len(labels) else ""
    where = " (in a frame)" if document.owner else ""
    return Finding(
        kind=group["kind"],
        refs=[_ref(tab, document, element) for element in group["elements"]],
        count=group["count"],
        text=f"{', '.join(labels)}{more}{where}: {_sentence(tab, document, group['detail'])}",
    )


def _sentence(tab: Tab, document: Document, phrases: list[str | Json]) -> str:
    def written(phrase: str | Json) -> str:
        if isinstance(phrase, str):
            return phrase
        return quote(phrase["quoted"]) if "quoted" in phrase else _label(tab, document, phrase)

    return "".join(map(written, phrases))


def _ref(tab: Tab, document: Document, element: Json) -> str:
    return tab.refs.ref_for(parse_control(element["control"], document.serial))


def _label(tab: Tab, document: Document, element: Json) -> str:
    """As in `e7 button.primary "Save"`."""
    text = f" {quote(element['text'])}" if element["text"] else ""
    return f"{_ref(tab, document, element)} {element['markup']}{text}"
