"""A connected browser and its isolated contexts. The one owner of page targets and download events."""

import asyncio
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from tabyard.browser.cdp.connection import CdpSession, Connection, Json
from tabyard.browser.engines.capabilities import Capability, CapabilityError
from tabyard.browser.engines.local.resource_usage import ResourceUsage
from tabyard.browser.network.egress_proxy import Route
from tabyard.core.settings import MIB, Settings
from tabyard.errors import TooLarge

if TYPE_CHECKING:
    from tabyard.browser.engines.local.persistent_profile import Profile

# How long the browser may take to report a process's death, and then the further tabs that were in it.
_DEATH_NOTICE_S = 3
_SAME_DEATH_S = 0.1


@dataclass
class _KillReason:
    reason: str
    valid_until: float
    context: "BrowserContext | None" = None


@dataclass
class DownloadTransfer:
    """A download on its way into the browser's scratch folder. `done` gives what went wrong, if anything did."""

    guid: str
    url: str
    suggested_name: str
    frame_id: str
    path: Path
    context: "BrowserContext"
    done: asyncio.Future[str]


class ContextOwner(Protocol):
    def page_opened(self, cdp: CdpSession, target_id: str, opener_id: str | None) -> None:
        """The page is paused. The owner sets it up and resumes it."""

    def owns_frame(self, frame_id: str) -> bool: ...

    def download_began(self, transfer: DownloadTransfer) -> None: ...


class BrowserContext:
    """One cookie jar with its pages, and their route to the network."""

    def __init__(self, browser: "Browser", context_id: str, route: Route) -> None:
        """With an empty id it is the browser's own, which keeps its data in the profile."""
        self.browser = browser
        self.id = context_id
        # Names this context in a command.
        self.named = {"browserContextId": context_id} if context_id else {}
        self.route = route
        self.owner: ContextOwner | None = None
        self._root = browser.root
        self.upload_group = uuid.uuid4().hex

    @property
    def alive(self) -> bool:
        return not self._root.closed

    async def open_page(self) -> str:
        """Returns the target id, which the owner has been told by then."""
        reply = self._root.send("Target.createTarget", url="about:blank", **self.named)
        try:
            return str((await asyncio.shield(reply))["targetId"])
        except asyncio.CancelledError:
            # The page comes all the same.
            reply.add_done_callback(
                lambda _: None if reply.exception() else self.close_page(reply.result()["targetId"])
            )
            raise

    async def adopt_pages(self) -> None:
        """Tells the owner of the pages that were open before it came."""

    def close_page(self, target_id: str) -> None:
        self._root.send("Target.closeTarget", targetId=target_id)

    def end_page(self, target_id: str) -> None:
        """For a page that is lost, and may be stuck."""
        self.close_page(target_id)

    def cookies(self) -> asyncio.Future[Json]:
        return self._root.send("Storage.getCookies", **self.named)

    async def set_cookies(self, cookies: list[Json]) -> None:
        await self._root.send("Storage.setCookies", cookies=cookies, **self.named)

    async def clear_cookies(self) -> None:
        await self._root.send("Storage.clearCookies", **self.named)

    async def stage(self, file: Path) -> str:
        """The path at which the browser can read this file, for as long as the context lives."""
        return await self.browser.stage(file, self)

    def take_verdict(self) -> str | None:
        """Why a process of this context has just died, if it was ended on purpose.

        The browser does not say which process a tab is in, so the crash that follows a kill is taken for its result.
        """
        now = time.monotonic()
        for verdict in self.browser.verdicts:
            if now < verdict.valid_until and verdict.context in (None, self):
                verdict.context, verdict.valid_until = self, now + _SAME_DEATH_S
                return verdict.reason
        return None

    def close(self) -> None:
        self.browser.forget(self)
        if self.id:
            self._root.send("Target.disposeBrowserContext", **self.named)


class Browser(ABC):
    version: Json
    # How replies name the engine, what confines it, and what it cannot do.
    engine = "chromium"
    tier: str
    lacks: frozenset[Capability] = frozenset()
    _advice_on_lack = "Tell the user."
    # Whether it can read a file at the path that `stage` returns. If not, it must be sent the content.
    has_our_disk = True
    # Whether names and addresses mean to it what they mean here.
    has_our_network = True
    # Whether it is a person's own. Its pages may have loaded unseen, and are never reloaded unasked.
    is_borrowed = False
    profile: "Profile | None" = None
    _context_class = BrowserContext

    def __init__(self, connection: Connection, settings: Settings, downloads: Path) -> None:
        """`downloads` is where files arrive, before a session takes them."""
        self.connection = connection
        self.root = connection.root
        self.verdicts: list[_KillReason] = []
        self.is_hung = False
        self._settings, self._downloads = settings, downloads
        self._contexts: dict[str, BrowserContext] = {}
        self._transfers: dict[str, DownloadTransfer] = {}
        self.root.on("Target.attachedToTarget", self._attached)
        self.root.on("Browser.downloadWillBegin", self._download_began)
        self.root.on("Browser.downloadProgress", self._download_progressed)
        self.root.on_close(self._died)

    async def attach(self) -> None:
        self.version, _ = await asyncio.gather(
            self.root.send("Browser.getVersion"),
            self.root.send(
                "Target.setAutoAttach",
                autoAttach=True,
                waitForDebuggerOnStart=True,
                flatten=True,
                filter=[{"type": "page"}],
            ),
        )

    @property
    def alive(self) -> bool:
        return not self.root.closed

    def require(self, ability: Capability) -> None:
        if ability in self.lacks:
            raise self.lacking(ability)

    def lacking(self, ability: Capability, what_happened: str = "") -> CapabilityError:
        parts = f"the {self.engine} engine cannot {ability.value}.", what_happened, self._advice_on_lack
        return CapabilityError(" ".join(filter(None, parts)))

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    async def new_context(self, route: Route) -> BrowserContext: ...

    async def stage(self, file: Path, context: BrowserContext) -> str:
        """One without our disk is sent the content, so the file stays where it is."""
        with suppress(OSError):
            if (await asyncio.to_thread(file.stat)).st_size > (most := self._settings.max_upload) * MIB:
                raise TooLarge(f"{file.name} is past the limit of {most:g} MiB for this browser. Raise --max-upload.")
        return str(file)

    async def measure(self, look_for_new: bool) -> list[ResourceUsage]:
        """Its processes on this machine."""
        return []

    def keep_profile(self) -> None:  # noqa: B027 (only a local browser has one)
        """Has `close` save the profile."""

    def at_work(self, deed: Callable[[], str]) -> AbstractContextManager[None]:
        """Around each step of an agent's. Only a person's own browser has someone to tell."""
        return nullcontext()

    def require_a_page(self, refusals: dict[str, str]) -> None:  # noqa: B027 (most can open one)
        """For a session with no tab. Raises if it may not start one. `refusals` are the policy's, by place."""

    async def catch_up(self) -> None:
        """Returns once its earlier events have been heard."""
        await self.root.send("Browser.getVersion")

    @property
    def has_reason_for_silence(self) -> bool:
        return False

    def add_context(self, context_id: str, route: Route) -> BrowserContext:
        context = self._contexts[context_id] = self._context_class(self, context_id, route)
        # Files are named by GUID here, so no name that a site suggests reaches the disk unchecked.
        self.root.send(
            "Browser.setDownloadBehavior",
            behavior="allowAndName",
            downloadPath=str(self._downloads),
            eventsEnabled=True,
            **context.named,
        )
        return context

    def end_page_process(self, pid: int, reason: str) -> None:
        now = time.monotonic()
        self.verdicts = [verdict for verdict in self.verdicts if now < verdict.valid_until]
        self.verdicts.append(_KillReason(reason, now + _DEATH_NOTICE_S))

    def forget(self, context: BrowserContext) -> None:
        self._contexts.pop(context.id, None)
        for transfer in [each for each in self._transfers.values() if each.context is context]:
            self.cancel(transfer, "its session ended.")

    def cancel(self, transfer: DownloadTransfer, problem: str = "it was cancelled.") -> None:
        """Does nothing to one that has ended."""
        if self._transfers.pop(transfer.guid, None):
            transfer.done.set_result(problem)
            self.root.send("Browser.cancelDownload", guid=transfer.guid, **transfer.context.named)

    def _died(self) -> None:
        for transfer in list(self._transfers.values()):
            self.cancel(transfer, "the browser died. Try again.")

    def _attached(self, event: Json) -> None:
        cdp, target = self.root.child(event["sessionId"]), event["targetInfo"]
        context = self._contexts.get(target.get("browserContextId", "")) or self._contexts.get("")
        if context and context.owner and not target.get("subtype"):
            context.owner.page_opened(cdp, target["targetId"], target.get("openerId"))
        else:
            release(cdp)

    def _download_began(self, event: Json) -> None:
        # Parsed, since it becomes part of a path.
        path = self._downloads / str(uuid.UUID(guid := event["guid"]))
        for context in self._contexts.values():
            if context.owner and context.owner.owns_frame(event["frameId"]):
                done: asyncio.Future[str] = asyncio.get_running_loop().create_future()
                transfer = DownloadTransfer(
                    guid, event["url"], event["suggestedFilename"], event["frameId"], path, context, done
                )
                self._transfers[guid] = transfer
                context.owner.download_began(transfer)
                return
        # No one would collect it, and it would fill the disk unwatched.
        for context in self._contexts.values():
            self.root.send("Browser.cancelDownload", guid=guid, **context.named)

    def _download_progressed(self, event: Json) -> None:
        if not (transfer := self._transfers.get(event["guid"])):
            return
        if max(event["totalBytes"], event["receivedBytes"]) > (most := self._settings.max_download) * MIB:
            self.cancel(transfer, f"it is past the limit of {most:g} MiB. Raise --max-download.")
        elif event["state"] != "inProgress":
            del self._transfers[event["guid"]]
            transfer.done.set_result("" if event["state"] == "completed" else "the transfer broke off. Try again.")


def release(cdp: CdpSession) -> None:
    """Let a target that is of no interest run. Detached while paused, it would stay paused."""
    parent = cdp.parent
    assert parent
    resumed = cdp.send("Runtime.runIfWaitingForDebugger")
    resumed.add_done_callback(lambda _: parent.send("Target.detachFromTarget", sessionId=cdp.id))
