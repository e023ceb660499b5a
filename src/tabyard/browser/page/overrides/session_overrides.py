"""Keeps every page, frame and worker of a session in its emulated environment and under its mocks."""

import asyncio
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING

from tabyard.browser.cdp.connection import CdpSession
from tabyard.browser.engines.browser import BrowserContext
from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.engines.local.local_browser import CONFINING_TIERS
from tabyard.browser.page.emulation import BrowserIdentity
from tabyard.browser.page.overrides.environment import Environment
from tabyard.browser.page.overrides.environment_commands import (
    REPORT_ONLINE,
    Command,
    TargetKind,
    context_commands,
    network_conditions,
    target_commands,
)
from tabyard.browser.page.overrides.mock_rules import Mock
from tabyard.browser.page.overrides.mocks import Mocks
from tabyard.core.background_tasks import BackgroundTasks
from tabyard.core.json_types import Json
from tabyard.errors import StorageFailed

if TYPE_CHECKING:
    from tabyard.browser.page.tab import Tab

AUTO_ATTACH = {"autoAttach": True, "waitForDebuggerOnStart": True, "flatten": True}
_VERSION = 1

Replies = list[asyncio.Future[Json]]


@dataclass
class _LiveTarget:
    tab: "Tab"
    kind: TargetKind


class SessionOverrides:
    """A session's environment and mocks, with the live targets that they apply to.

    While it has neither, nothing is intercepted. A method that changes something returns the browser's replies,
    which need not be awaited.
    """

    def __init__(self, context: BrowserContext, identity: BrowserIdentity) -> None:
        self.environment = Environment()
        self.mocks = Mocks(self._intercept)
        self._context = context
        self._own_identity = identity
        self._targets: dict[CdpSession, _LiveTarget] = {}
        # The target id of each. A service worker has a DevTools session for each page that it serves.
        self._service_workers: dict[CdpSession, str] = {}
        self._tasks = BackgroundTasks()

    @property
    def identity(self) -> BrowserIdentity:
        """The server's settings, with the locale and time zone that are emulated."""
        own, emulated = self._own_identity, self.environment
        return replace(own, locale=emulated.locale or own.locale, timezone=emulated.timezone or own.timezone)

    @property
    def needed_capability(self) -> Capability | None:
        """What an engine needs to take this session on. None if nothing is overridden."""
        if self.mocks.rules:
            return Capability.MOCKS
        return Capability.EMULATION if self.environment else None

    def export(self) -> Json:
        return {"version": _VERSION, "environment": asdict(self.environment), "mocks": [*map(asdict, self.mocks.rules)]}

    def restore(self, exported: Json) -> None:
        if exported["version"] != _VERSION:
            raise StorageFailed("the session's emulation and mocks were stored by a newer Tabyard.")
        self.set_environment(Environment(**exported["environment"]))
        self.set_mocks([Mock(**each) for each in exported["mocks"]])

    def add_target(self, tab: "Tab", cdp: CdpSession, kind: TargetKind) -> None:
        """Takes a new target, which is still paused and has its Network domain enabled."""
        if cdp.closed:
            return
        self._targets[cdp] = _LiveTarget(tab, kind)
        cdp.on_close(lambda: self._target_closed(cdp))
        if kind in ("page", "iframe"):
            cdp.on("Page.frameNavigated", lambda _: self._frame_navigated(cdp))
        elif self.environment.locale:
            self.identity.apply_agent(cdp, tab.viewport)
        self._keep_online(cdp)
        if self.environment:
            _send(cdp, target_commands(kind, Environment(), self.environment))
        if self.mocks.rules:
            cdp.send("Network.setCacheDisabled", cacheDisabled=True)

    def add_service_worker(self, tab: "Tab", cdp: CdpSession, target_id: str) -> None:
        """Sets up a service worker, and resumes it."""

        def paused(event: Json) -> None:
            # A request that goes on is paused in each of the worker's sessions, and only one may delay it.
            first = next(each for each, worker in self._service_workers.items() if worker == target_id)
            self._tasks.start(self._worker_request_paused(tab, cdp, event, may_delay=cdp is first))

        self._service_workers[cdp] = target_id
        cdp.on_close(lambda: self._service_worker_closed(cdp))
        cdp.on("Fetch.requestPaused", paused)
        # A worker that is started again waits, as a new one does.
        cdp.on("Inspector.targetReloadedAfterCrash", lambda _: self._resume(cdp))
        cdp.send("Network.enable", maxTotalBufferSize=0, maxResourceBufferSize=0)
        self.add_target(tab, cdp, "service_worker")
        self.identity.apply(cdp)
        if self.mocks.rules:
            self._intercept_service_worker(cdp)
        self._resume(cdp)

    def set_environment(self, new: Environment) -> Replies:
        old, old_identity, was_in_use = self.environment, self.identity, self.needed_capability
        self.environment = new
        context = self._context
        replies = [
            context.browser.root.send(method, **params, **context.cdp_params)
            for method, params in context_commands(old, new)
        ]
        for cdp, target in self._targets.items():
            replies += _send(cdp, target_commands(target.kind, old, new))
            if old.offline or old.network:
                replies += self._keep_online(cdp)
            if self.identity != old_identity:
                replies.append(self.identity.apply_agent(cdp, target.tab.viewport))
                if target.kind != "worker":
                    self.identity.apply(cdp, resets=True)
        return replies + self._follow_service_workers(bool(was_in_use))

    def set_mocks(self, rules: list[Mock]) -> Replies:
        had_mocks, was_in_use = bool(self.mocks.rules), self.needed_capability
        self.mocks.rules = rules
        replies = self._intercept() if had_mocks or rules else []
        if had_mocks != bool(rules):
            # What the browser takes from its memory cache is never intercepted.
            replies += [cdp.send("Network.setCacheDisabled", cacheDisabled=bool(rules)) for cdp in self._targets]
        return replies + self._follow_service_workers(bool(was_in_use))

    async def until_applied(self, replies: Replies, timeout: float) -> None:
        """Waits for the browser to confirm. A page that is stuck or shows a dialog takes the change once it goes on."""
        if replies and not any(target.tab.dialogs.current for target in self._targets.values()):
            await asyncio.wait(replies, timeout=timeout)
            # These were found by the commands above, and have been sent theirs since.
            if workers := [cdp.send("Runtime.evaluate", expression="0") for cdp in self._service_workers]:
                await asyncio.wait(workers, timeout=timeout)

    def _intercept(self) -> Replies:
        replies = []
        for cdp, target in self._targets.items():
            if target.kind == "service_worker":
                replies.append(self._intercept_service_worker(cdp))
            # A dedicated worker's requests are paused in its frame's session.
            elif target.kind != "worker" and (reply := target.tab.request_headers.intercept(cdp)):
                replies.append(reply)
        return replies

    def _intercept_service_worker(self, cdp: CdpSession) -> asyncio.Future[Json]:
        patterns = [{"urlPattern": pattern} for pattern in self.mocks.url_patterns]
        return cdp.send("Fetch.enable", patterns=patterns) if patterns else cdp.send("Fetch.disable")

    async def _worker_request_paused(self, tab: "Tab", cdp: CdpSession, event: Json, may_delay: bool) -> None:
        if not await self.mocks.handle(tab, cdp, event, may_delay):
            cdp.send("Fetch.continueRequest", requestId=event["requestId"])

    def _follow_service_workers(self, was_following: bool) -> Replies:
        """Has the browser report the running service workers again, since no session is kept on them until needed."""
        if was_following or not self.needed_capability:
            return []
        frames = [cdp for cdp, target in self._targets.items() if target.kind in ("page", "iframe")]
        return [cdp.send("Target.setAutoAttach", **AUTO_ATTACH) for cdp in frames]

    def _keep_online(self, cdp: CdpSession) -> Replies:
        """A sandbox has no network interface, so its browser would tell pages that they are offline."""
        browser = self._context.browser
        if browser.tier not in CONFINING_TIERS or Capability.EMULATION in browser.missing_capabilities:
            return []
        return [] if self.environment.offline or self.environment.network else _send(cdp, [REPORT_ONLINE])

    def _resume(self, cdp: CdpSession) -> None:
        cdp.send("Runtime.runIfWaitingForDebugger")

    def _service_worker_closed(self, cdp: CdpSession) -> None:
        del self._service_workers[cdp]
        # The end of one session clears the worker's network conditions for the others too.
        if self.environment.offline or self.environment.network:
            for other in self._service_workers:
                other.send("Network.emulateNetworkConditions", **network_conditions(self.environment))

    def _frame_navigated(self, cdp: CdpSession) -> None:
        # `navigator.onLine` belongs to a process, and the new document may have another.
        if self.environment.offline:
            cdp.send("Network.emulateNetworkConditions", **network_conditions(self.environment))

    def _target_closed(self, cdp: CdpSession) -> None:
        closed = self._targets.pop(cdp)
        self.mocks.note_target_closed()
        if closed.kind != "worker" and (self.environment.locale or self.environment.timezone):
            # A process has one locale and time zone, which end with the target that set them first.
            for other, target in self._targets.items():
                if target.kind != "worker":
                    self.identity.apply(other)


def _send(cdp: CdpSession, commands: Iterable[Command]) -> Replies:
    return [cdp.send(method, **params) for method, params in commands]
