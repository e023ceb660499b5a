"""One frame's document, as seen from Tabyard's isolated world in it."""

import asyncio
import itertools
import json
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from tabyard.browser.cdp.connection import CdpError, CdpSession, TargetGone
from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.document_masks import DocumentMasks, SentMasks
from tabyard.browser.view.page_model import FrameSnapshot
from tabyard.core import hints
from tabyard.core.json_types import Json
from tabyard.core.redaction.redactor import Redactor
from tabyard.core.untrusted_text import shorten
from tabyard.errors import TabyardError, TooLarge

AwaitReply = Callable[[asyncio.Future[Json]], Awaitable[Json]]
# Left, top, right and bottom.
Rect = tuple[float, float, float, float]

_serials = itertools.count(1)
_ASKS_FOR_SEARCH = '{"fault":"unsearched"'


class DocumentGone(Exception):
    """The frame navigated or was removed."""


class PageScriptError(Exception):
    """An injected script could not do what was asked. The caller, which knows the target, makes a message of it."""

    def __init__(self, report: Json, document: "Document") -> None:
        super().__init__(report["fault"])
        self.kind: str = report["fault"]
        self.report = report
        self.document = document


class _StartedCall(NamedTuple):
    name: str
    args: tuple[Any, ...]
    masks: SentMasks


class Document:
    """A frame's current document, in which the functions of the injected script can be called."""

    def __init__(
        self,
        cdp: CdpSession,
        context: Json,
        await_reply: AwaitReply,
        redactor: Redactor,
        masks: DocumentMasks,
        require: Callable[[Capability], None],
    ) -> None:
        self.serial = next(_serials)
        self.cdp = cdp
        self.context_id: int = context["id"]
        self.frame_id: str = context["auxData"]["frameId"]
        self.alive = True
        # The injected script, until it has been sent to a document that did not run it by itself.
        self.missing_script: str | None = None
        # For a child frame: the parent document, and the id of the frame element in it.
        self.owner: tuple[Document, int] | None = None
        self.inert = False
        # The browser's frame id for each frame element in this document.
        self.frame_ids: dict[int, str] = {}
        self.listener_nodes: set[int] = set()
        self.root_handle: str | None = None
        # The latest snapshot, and the injected script's serial number for the DOM walk that produced it.
        self.snapshot: FrameSnapshot | None = None
        self.walk_serial: int | None = None
        self._unique_id: str = context["uniqueId"]
        self._await_reply = await_reply
        self._require = require
        self._redactor = redactor
        self._masks = masks
        # What each call that was sent with masks asked for, in case it must be made again.
        self._started: WeakKeyDictionary[asyncio.Future[Json], _StartedCall] = WeakKeyDictionary()

    @property
    def chain(self) -> list["Document"]:
        """This document and those around it, innermost first."""
        return [self, *self.owner[0].chain] if self.owner else [self]

    async def in_viewport(self, rect: Rect) -> Rect:
        """Converts a rectangle from this frame's coordinates to those of the tab's viewport."""
        if not self.owner:
            return rect
        parent, element = self.owner
        return await parent.in_viewport(in_parent_frame(rect, await parent.call("frameBoxOf", element)))

    def load_script(self) -> None:
        """Sends the injected script if the document lacks it. The browser runs it before any later command."""
        if self.missing_script:
            self.cdp.send("Runtime.evaluate", expression=self.missing_script, uniqueContextId=self._unique_id)
            self.missing_script = None

    def call_nowait(self, name: str, *args: Any) -> asyncio.Future[Json]:
        """Starts a function of the injected script without waiting for it. Give the returned future to `result`."""
        self.load_script()
        masks = self._masks.to_send()
        expression = f"tabyard.call({json.dumps(name)},{json.dumps(args)},{json.dumps(masks and masks._asdict())})"
        reply = self.cdp.send(
            "Runtime.evaluate", expression=expression, uniqueContextId=self._unique_id, awaitPromise=True
        )
        if masks:
            self._started[reply] = _StartedCall(name, args, masks)
        return reply

    async def call(self, name: str, *args: Any) -> Any:
        return await self.result(self.call_nowait(name, *args))

    async def result(self, reply: asyncio.Future[Json], is_masked: bool = True) -> Any:
        """The value that a started function returns, with secrets masked. Its failure is raised as an error."""
        text = await self._result_with_masks(reply)
        await self._redactor.prepare(text)
        report = json.loads(text)
        if is_masked and any(self._redactor.spans(text)):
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

    async def _result_with_masks(self, reply: asyncio.Future[Json]) -> str:
        """A call's result as JSON. The call is made again if it read a secret that the document was not told of."""
        while True:
            text, _, unsearched = str(_unwrap(await self.await_reply(reply))["value"]).partition("\n")
            if not unsearched or not (call := self._started.get(reply)):
                return text
            has_read_secret = await self._masks.search(call.masks, **json.loads(unsearched))
            if not has_read_secret and not text.startswith(_ASKS_FOR_SEARCH):
                return text
            reply = self.call_nowait(call.name, *call.args)

    def _masked(self, text: str, cuts: list[list[str]]) -> Any:
        """Parses a result and masks its secrets. `cuts` pairs each text that the script shortened with its whole."""
        for cut, whole in cuts:
            if (masked := self._redactor.redact(whole)) != whole:
                text = text.replace(_json_escaped(cut), _json_escaped(shorten(masked, len(cut))))
        return self._redactor.redact(json.loads(text), keys_too=False)

    async def evaluate(self, expression: str, **options: Any) -> Json:
        """The remote object that an expression gives in the isolated world."""
        self.load_script()
        return _unwrap(
            await self.send("Runtime.evaluate", expression=expression, uniqueContextId=self._unique_id, **options)
        )

    async def send(self, method: str, **params: Any) -> Json:
        return await self.await_reply(self.cdp.send(method, **params))

    async def await_reply(self, reply: asyncio.Future[Json]) -> Json:
        """Awaits a DevTools reply. Raises `DocumentGone` if the document went away first."""
        if not self.alive and not reply.done():
            raise DocumentGone
        try:
            return await self._await_reply(reply)
        except CdpError as error:
            # The browser's refusal can arrive before its word that the context is gone.
            is_lost = isinstance(error, TargetGone) or "context" in str(error).lower() or "navigated" in str(error)
            if is_lost or not self.alive:
                raise DocumentGone from error
            raise


def in_parent_frame(rect: Rect, frame: dict[str, float]) -> Rect:
    x, y, across, down = frame["left"], frame["top"], frame["scaleX"], frame["scaleY"]
    return x + rect[0] * across, y + rect[1] * down, x + rect[2] * across, y + rect[3] * down


def _json_escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _unwrap(reply: Json) -> Json:
    if details := reply.get("exceptionDetails"):
        cause = details.get("exception", {}).get("description", details["text"])
        raise TabyardError(f"Tabyard's page script failed: {cause[:400]}. Please report this; a reload may help.")
    return dict(reply["result"])
