"""The pages of a browser that another client drives. Tabyard only watches them, and runs no script in them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from tabyard.browser.cdp.connection import CdpError, CdpSession
from tabyard.browser.page.screencast import Screencast
from tabyard.core.host_patterns import host_and_port
from tabyard.core.json_types import Json
from tabyard.core.signal import Signal


@dataclass(eq=False)
class WatchedPage:
    id: str
    cdp: CdpSession
    screencast: Screencast
    url: str = ""
    title: str = ""
    # Where a navigation that has not committed yet is going.
    pending_url: str = ""


class WatchedPages:
    """Follows every page of every context: for the connection gate, the tab limit, the logs and the console."""

    def __init__(self, root: CdpSession, max_pages: int) -> None:
        # By target id. The page that opened or navigated last is at the end.
        self.by_id: dict[str, WatchedPage] = {}
        self.changed = Signal()
        self.on_navigation: Callable[[str], None] = lambda _url: None
        self.on_refusal: Callable[[], None] = lambda: None
        # Called for each new page, frame or worker, and each navigation: whenever a process may have started.
        self.on_activity: Callable[[], None] = lambda: None
        self._root = root
        self._max_pages = max_pages
        self._admitted: set[str] = set()

    @property
    def latest(self) -> WatchedPage | None:
        return next(reversed(self.by_id.values()), None)

    async def start(self) -> None:
        # Auto-attach would pause each new page, and only the client knows when it may go on.
        self._root.off("Target.attachedToTarget")
        self._root.on("Target.attachedToTarget", self._attached)
        self._root.on("Target.targetCreated", self._created)
        self._root.on("Target.targetInfoChanged", self._info_changed)
        self._root.on("Target.targetDestroyed", self._destroyed)
        await self._root.send("Target.setDiscoverTargets", discover=True)

    def top_hosts(self) -> set[str]:
        hosts = set()
        for page in self.by_id.values():
            for url in (page.url, page.pending_url):
                with suppress(ValueError):
                    hosts.add(host_and_port(url)[0])
        return hosts - {""}

    async def catch_up(self) -> None:
        with suppress(CdpError):
            await self._root.send("Browser.getVersion")

    async def read_titles(self) -> None:
        """A title that a script sets comes with no event."""
        with suppress(CdpError):
            for target in (await self._root.send("Target.getTargets"))["targetInfos"]:
                if page := self.by_id.get(target["targetId"]):
                    page.title = target["title"]

    def _created(self, event: Json) -> None:
        self.on_activity()
        target = event["targetInfo"]
        if target["type"] != "page":
            return
        if len(self._admitted) >= self._max_pages:
            self._root.send("Target.closeTarget", targetId=target["targetId"])
            self.on_refusal()
        else:
            self._admitted.add(target["targetId"])
            self._root.send("Target.attachToTarget", targetId=target["targetId"], flatten=True)

    def _attached(self, event: Json) -> None:
        cdp, target = self._root.child(event["sessionId"]), event["targetInfo"]
        page = WatchedPage(target["targetId"], cdp, Screencast(cdp, may_be_hidden=False))
        self.by_id[page.id] = page

        def started_navigating(event: Json) -> None:
            if event["frameId"] == page.id:
                page.pending_url = event["url"]

        cdp.on("Page.frameStartedNavigating", started_navigating)
        cdp.send("Page.enable")
        self._info_changed(event)
        self.changed.notify()

    def _info_changed(self, event: Json) -> None:
        target = event["targetInfo"]
        page = self.by_id.get(target["targetId"])
        if not page or page.url == target["url"]:
            return
        page.url, page.title = target["url"], target["title"]
        self.by_id[page.id] = self.by_id.pop(page.id)
        self.on_activity()
        if page.url not in ("", "about:blank"):
            self.on_navigation(page.url)
        self.changed.notify()

    def _destroyed(self, event: Json) -> None:
        self._admitted.discard(event["targetId"])
        if self.by_id.pop(event["targetId"], None):
            self.changed.notify()
