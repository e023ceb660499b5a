"""A connected browser and its isolated contexts. All page targets and download events arrive here."""

import asyncio
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from tabyard.browser.cdp.connection import CdpSession, Connection
from tabyard.browser.engines.capabilities import Capability, CapabilityError
from tabyard.browser.engines.download_transfer import DownloadTransfer, size_problem
from tabyard.browser.engines.local.persistent_profile import Profile
from tabyard.browser.engines.local.resource_usage import ResourceUsage
from tabyard.browser.network.egress_proxy import Route
from tabyard.core.json_types import Json
from tabyard.core.settings import MIB, Settings
from tabyard.errors import TooLarge

# How long the browser may take to report a process's death, and then each further tab that was in that process.
_DEATH_NOTICE_S = 3
_SAME_DEATH_S = 0.1


@dataclass
class _KillReason:
    """Why Tabyard killed a page's process, kept until the browser reports the crash."""

    reason: str
    valid_until: float
    context: "BrowserContext | None" = None


class ContextOwner(Protocol):
    """Receives the new pages and downloads of a browser context. A session does this."""

    def page_opened(self, cdp: CdpSession, target_id: str, opener_id: str | None) -> None:
        """Take a new page, which is paused. The owner sets it up and resumes it."""

    def owns_frame(self, frame_id: str) -> bool: ...

    def download_began(self, transfer: DownloadTransfer) -> None: ...


class BrowserContext:
    """A browser context: one cookie jar with its pages, and their route to the network."""

    def __init__(self, browser: "Browser", context_id: str, route: Route) -> None:
        """An empty `context_id` means the browser's default context, which keeps its data in the profile."""
        self.browser = browser
        self.id = context_id
        # The CDP parameters that direct a command to this context.
        self.cdp_params = {"browserContextId": context_id} if context_id else {}
        self.route = route
        self.owner: ContextOwner | None = None
        self._root = browser.root
        self.upload_group = uuid.uuid4().hex

    @property
    def alive(self) -> bool:
        return not self._root.closed

    async def open_page(self) -> str:
        """Open a blank page and return its target id. By then the owner's `page_opened` has been called."""
        reply = self._root.send("Target.createTarget", url="about:blank", **self.cdp_params)
        try:
            return str((await asyncio.shield(reply))["targetId"])
        except asyncio.CancelledError:
            # The browser opens the page all the same, so it must be closed.
            reply.add_done_callback(
                lambda _: None if reply.exception() else self.close_page(reply.result()["targetId"])
            )
            raise

    async def adopt_open_pages(self) -> None:
        """Hand the owner the pages that were open before it came. Only the user's browser has any."""

    def close_page(self, target_id: str) -> None:
        self._root.send("Target.closeTarget", targetId=target_id)

    def discard_page(self, target_id: str) -> None:
        """Get rid of a page that has crashed or hangs."""
        self.close_page(target_id)

    def cookies(self) -> asyncio.Future[Json]:
        return self._root.send("Storage.getCookies", **self.cdp_params)

    async def set_cookies(self, cookies: list[Json]) -> None:
        await self._root.send("Storage.setCookies", cookies=cookies, **self.cdp_params)

    async def clear_cookies(self) -> None:
        await self._root.send("Storage.clearCookies", **self.cdp_params)

    async def stage_upload(self, file: Path) -> str:
        """Make a file available for upload while the context lives, and return the path to give the browser."""
        return await self.browser.stage_upload(file, self)

    def take_kill_reason(self) -> str | None:
        """The reason why a process of this context has just died, if Tabyard killed it.

        The browser does not say which process a tab is in, so the crash that follows a kill is taken for its result.
        """
        now = time.monotonic()
        for kill in self.browser.kill_reasons:
            if now < kill.valid_until and kill.context in (None, self):
                kill.context, kill.valid_until = self, now + _SAME_DEATH_S
                return kill.reason
        return None

    def close(self) -> None:
        self.browser.remove_context(self)
        if self.id:
            self._root.send("Target.disposeBrowserContext", **self.cdp_params)


class Browser(ABC):
    """A running browser, of any engine. Subclasses say how it is closed, and how its contexts are made."""

    version: Json
    # The engine's name in replies, the sandbox tier, and the capabilities that it is missing.
    engine = "chromium"
    tier: str
    missing_capabilities: frozenset[Capability] = frozenset()
    # Whether it can read a file for upload from a path on this machine. If not, it must be sent the content.
    shares_file_system = True
    # Whether host names and addresses mean the same to it as they do on this machine.
    shares_network = True
    # Whether it is the user's browser. Its pages may have loaded before Tabyard came, and are never reloaded unasked.
    is_user_browser = False
    # Whether it loads from localhost and loopback addresses whatever their certificates are.
    accepts_loopback_certificates = False
    profile: Profile | None = None
    _context_class = BrowserContext

    def __init__(self, connection: Connection, settings: Settings, downloads: Path) -> None:
        """`downloads` is the folder where files arrive, before a session takes them."""
        self.connection = connection
        self.root = connection.root
        self.kill_reasons: list[_KillReason] = []
        self.is_hung = False
        self._settings, self._downloads = settings, downloads
        # The path to which the browser itself saves files. It differs on a remote browser.
        self._browser_download_folder = str(downloads)
        self._contexts: dict[str, BrowserContext] = {}
        self._transfers: dict[str, DownloadTransfer] = {}
        self.root.on("Target.attachedToTarget", self._attached)
        self.root.on("Browser.downloadWillBegin", self._download_began)
        self.root.on("Browser.downloadProgress", self._download_progressed)
        self.root.on_close(self._cancel_all_downloads)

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

    def require(self, capability: Capability) -> None:
        if capability in self.missing_capabilities:
            raise self.capability_error(capability)

    def _missing_capability_advice(self) -> str:
        return "Tell the user."

    def capability_error(self, capability: Capability, what_happened: str = "") -> CapabilityError:
        parts = f"the {self.engine} engine cannot {capability.value}.", what_happened, self._missing_capability_advice()
        return CapabilityError(" ".join(filter(None, parts)))

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    async def new_context(self, route: Route) -> BrowserContext: ...

    async def stage_upload(self, file: Path, context: BrowserContext) -> str:
        """Return the path by which to upload `file`. By default the content is sent, so only its size is checked."""
        with suppress(OSError):
            limit = self._settings.max_upload
            if (await asyncio.to_thread(file.stat)).st_size > limit * MIB:
                raise TooLarge(f"{file.name} is past the limit of {limit:g} MiB for this browser. Raise --max-upload.")
        return str(file)

    async def measure_usage(self, look_for_new: bool) -> list[ResourceUsage]:
        """The resource usage of the browser's processes on this machine."""
        return []

    def save_profile_on_close(self) -> None:  # noqa: B027 (only a local browser has one)
        """Make `close` save the profile."""

    def announce_action(self, describe_action: Callable[[], str]) -> AbstractContextManager[None]:
        """A context manager around each action of the agent. The extension uses it to show the user what happens."""
        return nullcontext()

    def check_can_open_page(self, refusals: dict[str, str]) -> None:  # noqa: B027 (most can open one)
        """Raise if a session with no tab may not open one. `refusals` are the gate's reasons, by "host:port"."""

    async def catch_up(self) -> None:
        """Wait until the events that the browser has already sent have been handled."""
        await self.root.send("Browser.getVersion")

    @property
    def is_expected_to_be_silent(self) -> bool:
        """Whether the browser is expected not to answer just now, so that it must not be taken for hung."""
        return False

    def add_context(self, context_id: str, route: Route) -> BrowserContext:
        context = self._contexts[context_id] = self._context_class(self, context_id, route)
        # Files are named by GUID here, so no name that a site suggests reaches the disk unchecked.
        self.root.send(
            "Browser.setDownloadBehavior",
            behavior="allowAndName",
            downloadPath=self._browser_download_folder,
            eventsEnabled=True,
            **context.cdp_params,
        )
        return context

    def kill_page_process(self, pid: int, reason: str) -> None:
        """Kill a page's process. The crash that follows is reported with `reason`."""
        now = time.monotonic()
        self.kill_reasons = [kill for kill in self.kill_reasons if now < kill.valid_until]
        self.kill_reasons.append(_KillReason(reason, now + _DEATH_NOTICE_S))

    def remove_context(self, context: BrowserContext) -> None:
        self._contexts.pop(context.id, None)
        for transfer in [each for each in self._transfers.values() if each.context is context]:
            self.cancel_download(transfer, "its session ended.")

    def cancel_download(self, transfer: DownloadTransfer, problem: str = "it was cancelled.") -> None:
        """Cancel a download, unless it has ended."""
        if self._transfers.pop(transfer.guid, None):
            transfer.done.set_result(problem)
            self.root.send("Browser.cancelDownload", guid=transfer.guid, **transfer.context.cdp_params)

    def _cancel_all_downloads(self) -> None:
        for transfer in list(self._transfers.values()):
            self.cancel_download(transfer, "the browser died. Try again.")

    def _attached(self, event: Json) -> None:
        cdp, target = self.root.child(event["sessionId"]), event["targetInfo"]
        context = self._contexts.get(target.get("browserContextId", "")) or self._contexts.get("")
        if context and context.owner and not target.get("subtype"):
            context.owner.page_opened(cdp, target["targetId"], target.get("openerId"))
        else:
            resume_and_detach(cdp)

    def _download_began(self, event: Json) -> None:
        # The GUID is parsed, since it becomes part of a path.
        guid = event["guid"]
        path = self._downloads / str(uuid.UUID(guid))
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
            self.root.send("Browser.cancelDownload", guid=guid, **context.cdp_params)

    def _download_progressed(self, event: Json) -> None:
        if not (transfer := self._transfers.get(event["guid"])):
            return
        if problem := size_problem(event, self._settings.max_download):
            self.cancel_download(transfer, problem)
        elif event["state"] != "inProgress":
            del self._transfers[event["guid"]]
            transfer.done.set_result("" if event["state"] == "completed" else "the transfer broke off. Try again.")


def resume_and_detach(cdp: CdpSession) -> None:
    """Resume an unwanted target, and then detach from it. Detached while paused, it would stay paused."""
    parent = cdp.parent
    assert parent
    resumed = cdp.send("Runtime.runIfWaitingForDebugger")
    resumed.add_done_callback(lambda _: parent.send("Target.detachFromTarget", sessionId=cdp.id))
