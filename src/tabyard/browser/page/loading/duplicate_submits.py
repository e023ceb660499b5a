"""Detects a click or key press that would submit a form a second time."""

import asyncio
import itertools
import json
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tabyard.browser.page import bundle
from tabyard.browser.page.document import Document, DocumentGone
from tabyard.browser.view.page_model import Control, ElementKey, FrameSnapshot
from tabyard.core.host_patterns import origin_of
from tabyard.core.json_types import Json
from tabyard.core.untrusted_text import quote
from tabyard.errors import DialogOpen

if TYPE_CHECKING:
    from tabyard.browser.page.tab import Tab

_key_presses = itertools.count(1)


@dataclass(eq=False)
class Submit:
    """Input that may send a form: a click on a control, a choice in it, or Enter or Space on the focused element."""

    # None if it was made before the session was parked or moved.
    tab: "Tab | None"
    documents: Sequence[Document]
    control: Control | None = None
    # The page's address, without its query.
    url: str = ""
    at: float = field(default_factory=time.monotonic)
    # The snapshot at that time, to tell a redrawn control from a lookalike.
    snapshot: FrameSnapshot | None = None
    # It is known to have sent a form, or may have done so unseen.
    may_have_sent_form: bool = False
    press: str = field(default_factory=lambda: f"press {next(_key_presses)}")

    def __post_init__(self) -> None:
        if self.tab:
            self.url = re.split("[?#]", self.tab.loading.url)[0]
            self.snapshot = self.documents[0].snapshot if self.control else None

    def export(self) -> Json:
        control = [self.control.role, self.control.name, self.control.submits] if self.control else None
        return {"control": control, "url": self.url, "may_have_sent_form": self.may_have_sent_form}

    @classmethod
    def from_export(cls, exported: Json) -> "Submit":
        submit = cls(None, [], url=exported["url"], may_have_sent_form=exported["may_have_sent_form"])
        if exported["control"]:
            role, name, submits = exported["control"]
            submit.control = Control(ElementKey(0, 0), role, name, submits=submits)
        return submit

    @property
    def id(self) -> int | str:
        """The key by which the injected script remembers this input."""
        return self.control.key.element if self.control else self.press

    @property
    def name(self) -> str:
        return f"input to {self.control.role} {quote(self.control.name, 60)}" if self.control else "key press"


def may_submit(events: Sequence[tuple[str, Json]]) -> bool:
    """Whether the input is one press of Enter or Space, perhaps with modifiers."""
    keys = {params.get("key") for _, params in events} - {"Shift", "Control", "Alt", "Meta"}
    return keys in ({"Enter"}, {" "})


async def repeated_by(submit: Submit, earlier: list[Submit]) -> list[Submit]:
    """The earlier submits that `submit` would repeat. For a key press, each document also notes its focused element."""
    verdicts: dict[Submit, bool | None] = {}
    keys = {submit.control.key} if submit.control else set()

    async def ask(document: Document) -> None:
        in_document = [other for other in earlier if document in other.documents]
        arguments = json.dumps([submit.id, [other.id for other in in_document]])
        with suppress(DocumentGone, DialogOpen):
            answer = await document.evaluate(
                f"({bundle.function('is_duplicate_submit')})(...{arguments})", returnByValue=True
            )
            for other, verdict in zip(in_document, answer["value"], strict=True):
                verdicts[other] = verdicts.get(other) or verdict
            if submit.control and in_document and (former := await document.call("formerIdOf", submit.id)):
                keys.add(ElementKey(document.serial, former))

    await asyncio.gather(*map(ask, submit.documents))
    return [other for other in earlier if _is_repeat(submit, other, verdicts.get(other), keys)]


def _is_repeat(submit: Submit, earlier: Submit, verdict: bool | None, keys: set[ElementKey]) -> bool:
    """Compares two submits.

    `verdict` is the page's answer, or None if the earlier element is gone from it. `keys` are those that the element
    of `submit` has and had.
    """
    if verdict is not None:
        return verdict
    is_same_tab_and_origin = submit.tab is earlier.tab and origin_of(submit.url) == origin_of(earlier.url)
    if submit.url != earlier.url and not is_same_tab_and_origin:
        return False
    if submit.control and earlier.control:
        lines = earlier.snapshot.lines if earlier.snapshot else []
        if any(control.key in keys for line in lines for control in line.controls()):
            # It stood beside the earlier one, as the next row's button does.
            return False
        return (submit.control.role, submit.control.name) == (earlier.control.role, earlier.control.name)
    return earlier.may_have_sent_form and all(not each.control or each.control.submits for each in (submit, earlier))
