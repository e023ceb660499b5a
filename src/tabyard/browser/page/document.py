"""One frame's document, as seen from Tabyard's isolated world in it."""

import asyncio
import itertools
import json
from collections.abc import Awaitable, Callable
from typing import Any

from tabyard.browser.cdp.connection import CdpError, CdpSession, Json, TargetGone
from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.view.page_model import FrameSnapshot
from tabyard.core import hints
from tabyard.core.quoting import shorten
from tabyard.core.redaction.redactor import Redactor
from tabyard.errors import TabyardError, TooLarge

Ask = Callable[[asyncio.Future[Json]], Awaitable[Json]]

_serials = itertools.count(1)


class DocumentGone(Exception):
    """The frame navigated or was removed."""


class PageScriptError(Exception):
    """The page script refused, with evidence. The caller knows the target, and words the error."""

    def __init__(self, report: Json, document: "Document") -> None:
        super().__init__(report["fault"])
        self.kind: str = report["fault"]
        self.report = report
        self.document = document


class Document:
    def __init__(
        self, cdp: CdpSession, context: Json, ask: Ask, secrets: Redactor, require: Callable[[Capability], None]
    ) -> None:
        self.serial = next(_serials)
        self.cdp = cdp
        self.context_id: int = context["id"]
        self.frame_id: str = context["auxData"]["frameId"]
        self.alive = True
        # The document that shows this one, and the number of the frame element there.
        self.owner: tuple[Document, int] | None = None
        self.inert = False
        self.frame_ids: dict[int, str] = {}
        self.listener_nodes: set[int] = set()
        self.root_handle: str | None = None
        self.reading: FrameSnapshot | None = None
        self.walk_serial: int | None = None
        self._unique_id: str = context["uniqueId"]
        self._ask, self._require = ask, require
        self._secrets = secrets

    @property
    def chain(self) -> list["Document"]:
        """This document and those around it, innermost first."""
        return [self, *self.owner[0].chain] if self.owner else [self]

    def tell(self, name: str, *args: Any) -> asyncio.Future[Json]:
        """Start a function of the page script without waiting for it."""
        expression = f"tabyard.call({json.dumps(name)},{json.dumps(args)},{json.dumps(bool(self._secrets))})"
        return self.cdp.send(
            "Runtime.evaluate", expression=expression, uniqueContextId=self._unique_id, awaitPromise=True
        )

    async def call(self, name: str, *args: Any) -> Any:
        return await self.result(self.tell(name, *args))

    async def result(self, told: asyncio.Future[Json], is_masked: bool = True) -> Any:
        text = _unwrap(await self.answer(told))["value"]
        await self._secrets.prepare(text)
        report = json.loads(text)
        if is_masked and any(self._secrets.spans(text)):
            report = self._masked(text, report.get("cuts", []))
        if "fault" not in report:
            return report["value"]
        if report["fault"] == "lacking":
            self._require(Capability[report["ability"]])
        if report["fault"] == "too_large":
            raise TooLarge(
                f"this page is past the limit of {report['limit']}. "
                f"Open a smaller page, or {hints.TAKE_SCREENSHOT.lower()}."
            )
        raise PageScriptError(report, self)

    def _masked(self, text: str, cuts: list[list[str]]) -> Any:
        for cut, whole in cuts:
            if (masked := self._secrets.clean(whole)) != whole:
                text = text.replace(_in_json(cut), _in_json(shorten(masked, len(cut))))
        return self._secrets.clean(json.loads(text), keys_too=False)

    async def evaluate(self, expression: str, **options: Any) -> Json:
        """The remote object that an expression gives in the isolated world."""
        return _unwrap(
            await self.send("Runtime.evaluate", expression=expression, uniqueContextId=self._unique_id, **options)
        )

    async def send(self, method: str, **params: Any) -> Json:
        return await self.answer(self.cdp.send(method, **params))

    async def answer(self, reply: asyncio.Future[Json]) -> Json:
        if not self.alive and not reply.done():
            raise DocumentGone
        try:
            return await self._ask(reply)
        except CdpError as error:
            # The browser's refusal can arrive before its word that the context is gone.
            is_lost = isinstance(error, TargetGone) or "context" in str(error).lower() or "navigated" in str(error)
            if is_lost or not self.alive:
                raise DocumentGone from error
            raise


def _in_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _unwrap(reply: Json) -> Json:
    if details := reply.get("exceptionDetails"):
        cause = details.get("exception", {}).get("description", details["text"])
        raise TabyardError(f"Tabyard's page script failed: {cause[:400]}. Please report this; a reload may help.")
    return dict(reply["result"])
