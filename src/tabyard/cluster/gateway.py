"""`tabyard gateway`: takes calls as one machine does, and has each run in its session's pod. It keeps nothing."""

import asyncio
import logging
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from tabyard.cluster import metrics, proxy, wire
from tabyard.cluster.forwarding import Forwarding
from tabyard.cluster.keeping import BucketFiles, Flows
from tabyard.cluster.kube import Api, Lease, Outage, Outrun
from tabyard.cluster.leasing import Leasing
from tabyard.cluster.links import Link, Links
from tabyard.cluster.placement import Found, Held, Placement, Vanished
from tabyard.cluster.region import Region
from tabyard.dispatch.reception import Admitted, Reception
from tabyard.dispatch.registry import Effect, Needs
from tabyard.errand import PERSON_S
from tabyard.errors import (
    Crashed,
    Expired,
    InvalidSettings,
    NoPage,
    OutcomeUnknown,
    StorageFailed,
    TabyardError,
    Unsupported,
)
from tabyard.flows.as_tool import FlowTool
from tabyard.hosts import HostPattern, place_of
from tabyard.network.urls import web_url
from tabyard.page.signal import Signal
from tabyard.results import Result
from tabyard.settings import Settings
from tabyard.tools.plugins import load_plugins
from tabyard.view.quoting import quote

_MOST_PODS_TRIED = 3
_MOST_QUESTIONS = 5
_CREDENTIAL_S = 86400
_STARTING_S = 30

logger = logging.getLogger(__name__)


class _Reached(NamedTuple):
    held: Held
    link: Link
    # What the agent is to be told of the session that had this name before.
    news: str


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator["Gateway"]:
    _refuse_unfit(settings)
    async with AsyncExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=_made(settings.data_dir))))
        settings = settings.model_copy(
            update={"http": True, "flows": scratch / "flows", "uploads": scratch / "uploads"}
        )
        room, regions = Signal(), []
        for name in settings.clusters:
            regions.append(Region(name, api := await Api.connect(name, settings), settings, room))
            stack.push_async_callback(api.connection.close)
        gateway = Gateway(settings, Placement(settings, regions, room))
        stack.push_async_callback(gateway.leasing.close)
        await asyncio.to_thread(gateway.leasing.checkpoints.prove)
        for region in regions:
            gateway.leasing.spawn(region.follow())
        gateway.leasing.spawn(gateway.leasing.make_rounds())
        # Or a session in a cluster that has not been read yet would seem to be missing.
        await room.until(lambda: all(region.was_tried for region in regions), time.monotonic() + _STARTING_S)
        yield gateway


def _made(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    except OSError as error:
        raise StorageFailed(f"cannot make {folder}: {error.strerror}. Change --data-dir.") from None
    return folder


def _refuse_unfit(settings: Settings) -> None:
    if not settings.store:
        raise InvalidSettings("a gateway keeps nothing itself. Give --store s3://BUCKET/PREFIX or file:///FOLDER.")
    if settings.auth and not (settings.token or settings.oauth_issuer):
        raise InvalidSettings("each replica would make a token of its own. Set TABYARD_TOKEN, or give --oauth-issuer.")
    if settings.engine in ("user", "remote") or settings.profile:
        raise InvalidSettings(
            "a gateway's browsers are its pods'. Leave out --profile, and the engines user and remote."
        )


class Gateway(Reception):
    files: BucketFiles

    def __init__(self, settings: Settings, placement: Placement) -> None:
        super().__init__(settings, settings.tools.split(","), has_spans=True, is_remote=True)
        self.tools |= {tool.name: tool for tool in load_plugins(settings)}
        self.files, self.placement, self.links = BucketFiles(settings), placement, Links(settings)
        self.leasing = Leasing(self, placement, self.links)
        self._flows, self._proxy_key = Flows(settings), proxy.key_of(settings)
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def _fetch_flows(self, caller: str) -> None:
        await asyncio.to_thread(self._flows.fetch, caller)

    async def _carry_out(self, call: Admitted) -> Result:
        settings, errand, message = self.settings, call.errand, await self._message(call)
        # The worker's own deadline comes first. It stands still while a person has control, or is asked.
        seconds = call.tool.seconds(call.checked, settings) + settings.timeout + settings.queue_wait
        seconds += PERSON_S * _MOST_QUESTIONS * bool(settings.approve or settings.approve_writes)
        forwarding = Forwarding(settings, self.accounts.of(call.caller), self.audit, self.files, self._flows, call)
        async with self._in_time(seconds, (call.caller, call.checked["session"]), errand) as limit:
            limit.waiting_for, limit.next_step = "the session's pod", "Try again, or use close_page with all=true."
            for _ in range(_MOST_PODS_TRIED):
                if isinstance(reached := await self._reach(call), Result):
                    return reached
                if not reached:
                    continue
                limit.sent_input = call.tool.effect is not Effect.READS
                try:
                    return await self._forward(forwarding, reached, message)
                except wire.Broken as error:
                    logger.warning("a call broke off", extra={"pod": reached.held.pod.name, "reason": str(error)})
                if limit.sent_input and call.tool.needs is not Needs.NOTHING:
                    raise OutcomeUnknown(
                        "the session's pod was lost during the call, which was not sent again. "
                        "The next call restores the session. Look before repeating it."
                    )
        raise Crashed(f"{_MOST_PODS_TRIED} pods failed in a row. Try later, or use close_page with all=true.")

    async def _message(self, call: Admitted) -> wire.Call:
        flow = None
        if call.tool.name == "save_flow":
            await self._fetch_flows(call.caller)
            flow = self._flows.about_to_save(call.caller, call.checked["name"])
        elif isinstance(call.tool, FlowTool):
            flow = call.tool.path.read_text(encoding="utf-8-sig")
        errand = call.errand
        tool_sets = None if errand.tool_sets is None else sorted(errand.tool_sets)
        return wire.Call(
            tool=call.tool.name,
            arguments=call.given,
            tool_sets=tool_sets,
            can_ask=errand.asks_by_reply,
            answer=errand.answer,
            flow=flow,
        )

    async def _forward(self, forwarding: Forwarding, reached: _Reached, message: wire.Call) -> Result:
        (region, lease, pod), link, news = reached
        is_kept = False
        try:
            with self.leasing.in_use(Found(region, lease)):
                reply, outcome, last = await forwarding.run(link, message)
                if reply.is_needed:
                    is_stored = await self._store_checkpoint(lease, last)
                else:
                    is_stored = True
                    await self.leasing.release(Found(region, lease), last)
                # The call has had its effect, whatever becomes of the pod now.
                with suppress(wire.Broken):
                    await link.send(wire.Done(is_stored=is_stored))
                    is_kept = reply.is_needed
        finally:
            self.links.keep(pod, link) if is_kept else link.drop()
        if isinstance(outcome, TabyardError):
            raise outcome
        return Result(text=f"{news}\n{outcome.text}") if news and type(outcome) is Result else outcome

    async def _store_checkpoint(self, lease: Lease, content: bytes) -> bool:
        """Before the reply, so that no login that it confirms can be lost."""
        try:
            if content:
                await asyncio.to_thread(self.leasing.checkpoints.save, lease, content)
        except StorageFailed as error:
            metrics.UNSTORED.inc()
            logger.error("a checkpoint was not stored", extra={"reason": error.message})
            return False
        return True

    async def _reach(self, call: Admitted) -> _Reached | Result | None:
        """A pod that is ready for the call, or the answer if none is needed. None after one that has failed."""
        began, caller, session = time.monotonic(), call.caller, call.checked["session"]
        name = self.placement.name_of(caller, session)
        async with self._locks.setdefault(name, asyncio.Lock()):
            found, draft, expiry = await self._find(call, name)
            if found and _ends_session(call) and not found.region.pod_of(found.lease):
                await self.leasing.release(found)
                return Result(text="The session has ended; its pod had been lost.")
            try:
                held = await self.placement.settle(found, draft, name, caller)
            except Vanished:
                return self._without_session(call, expiry)
        if held.lease.pool == "lite" and call.checked.get("engine") in ("chromium", "auto"):
            raise Unsupported("this session is on a pod that has only the lite engine. Give another session name.")
        if not (link := await self._greet(held, caller, session, _ends_session(call))):
            return None
        if not found:
            metrics.CLAIM_SECONDS.observe(seconds := time.monotonic() - began)
            facts = {"pod": held.pod.name, "cluster": held.region.name, "ms": round(seconds * 1000)}
            logger.info("pod claimed", extra=facts | {"caller": caller, "session": call.seen.session})
        return _Reached(
            held, link, f"This session is new, with no cookies: the last one expired {expiry}." * bool(expiry)
        )

    async def _find(self, call: Admitted, name: str) -> tuple[Found | None, Lease | None, str]:
        """The session's Lease; the one to make if there is none; and why the last one ended."""
        placement, may_start, expiry = self.placement, _may_start(call), ""
        found = placement.known(name) or (None if may_start else await placement.read(name))
        while found and found.region.may_expire and (expiry := self.leasing.expiry(found.lease)):
            with suppress(Outrun, Outage):
                await self.leasing.expire(found)
            found = await placement.read(name)
        if not found and not all(region.is_up for region in placement.regions):
            saved: Any = await asyncio.to_thread(self.leasing.checkpoints.latest, name)
            if saved and not 0 < self.settings.session_lifetime < time.time() - saved["opened"]:
                facts = saved["pool"], saved["moves"] + 1, saved["opened"]
                return None, placement.draft(call.caller, call.checked["session"], *facts), ""
        draft = placement.draft(call.caller, call.checked["session"], self._pool_for(call)) if may_start else None
        return found, draft, expiry

    def _pool_for(self, call: Admitted) -> str:
        engine, pools = call.checked.get("engine") or self.settings.engine, self.settings.pools
        if engine == "lite" and "lite" in pools:
            return "lite"
        # This also refuses a malformed URL before a pod is spent on it.
        place = place_of(web_url(call.checked["url"])) if call.tool.name in ("open_page", "navigate") else None
        is_media = place and any(HostPattern.parse(each).matches(*place) for each in self.settings.media_hosts)
        return "media" if is_media and "media" in pools else "chromium"

    def _without_session(self, call: Admitted, expiry: str) -> Result:
        name = quote(call.checked["session"])
        if call.tool.name == "close_page":
            return Result(text="Nothing was open" + (f": the session expired {expiry}." if expiry else "."))
        if expiry:
            raise Expired(f"session {name} expired {expiry}; its tabs and cookies are gone. Use open_page.")
        others = self.placement.names_of(call.caller)
        raise NoPage(
            f"session {name} has no page, or has expired. Use open_page" + (f", or one of {others}." if others else ".")
        )

    async def _greet(self, held: Held, caller: str, session: str, is_ending: bool) -> Link | None:
        region, lease, pod = held
        own, proxies = self.accounts.of(caller).belongings, list(region.proxies.values())
        # A long call, or a person at the console, keeps the Lease but brings no new credential.
        token = proxy.credential(self._proxy_key, caller, lease.name, max(lease.lasts, _CREDENTIAL_S))
        hello = wire.Hello(
            caller=caller,
            session=session,
            proxy=([each.address for each in proxies], proxies[0].port if proxies else 0, token),
            secret_origins={name: list(origins) for name, origins in own.secret_origins.items()},
            token_origins={name: list(origins) for name, origins in own.token_origins.items()},
            signs=own.signs,
        )
        link, state = None, ""
        try:
            link, state = await self.links.greet(pod, hello)
            if state == "fresh":
                # A session whose checkpoint cannot be read can still be ended.
                is_wanted = lease.moves and not is_ending
                saved = await asyncio.to_thread(self.leasing.checkpoints.load, lease) if is_wanted else b""
                async with asyncio.timeout(self.settings.cluster_patience + self.settings.timeout * bool(saved)):
                    await link.send(wire.Begin(), saved)
                    state = (await link.receive(wire.State)).state
        except (wire.Broken, TimeoutError) as error:
            state = "silent" if isinstance(error, TimeoutError) else str(error)
        finally:
            if link and state != "bound":
                link.drop()
        if state == "bound":
            return link
        metrics.LOST.inc()
        logger.warning("a pod is lost", extra={"pod": pod.name, "node": pod.node, "reason": state})
        await region.discard(pod, was_silent=state == "silent")
        return None


def _may_start(call: Admitted) -> bool:
    """A call that would only say that there is no page is not worth a pod."""
    tool = call.tool
    if tool.name == "session_state":
        return bool(call.checked["operation"] == "load")
    needs_page = tool.needs is Needs.PAGE or tool.name in ("close_page", "save_flow", "ask_human", "observe", "extract")
    return not needs_page and not call.errand.answer


def _ends_session(call: Admitted) -> bool:
    return call.tool.name == "close_page" and bool(call.checked["all"])
