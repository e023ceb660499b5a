"""The browser sessions in which a batch loads its pages."""

import asyncio
import hashlib
import time
from collections.abc import AsyncIterator, Container
from contextlib import asynccontextmanager
from typing import cast

from tabyard.browser.page.loading.http_auth import HOW_TO_LOG_IN
from tabyard.core import call_context, hints
from tabyard.core.reply_blocks import Notice
from tabyard.errors import Blocked, DialogOpen, NavigationFailed, OverBudget, Unsupported
from tabyard.features.bulk.page_audit import audit_as_call
from tabyard.features.bulk.page_content import PageContent, ReadOptions, Visit, read_content
from tabyard.features.bulk.robots_and_delays import OriginState
from tabyard.results import Result, View
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.dispatch.pipeline import DispatchedCall
from tabyard.runtime.dispatch.tool_registry import TOOLS, Arguments, Effect, Needs, Tool, Trait
from tabyard.runtime.sessions.manager import READER_PREFIX
from tabyard.site_results import Reading

_MAX_DIALOGS = 3
_LITE_WARNING = "Read on the lite engine, whose filter for hidden text is weaker."


class NotAPage(Unsupported):
    """The URL is a file that the browser does not show."""


class ReaderSessions:
    """A batch's small pool of sessions, its readers. They are held by name, since a session can be replaced."""

    def __init__(self, call: ToolCall, session: str, options: ReadOptions) -> None:
        """The readers' names are derived from `session`, in which no other call runs meanwhile."""
        self._call = call
        self._options = options
        # The user's browser serves only one session. None stands for the engine that the operator set.
        self._engine = options.engine or ("chromium" if call.settings.engine == "user" else None)
        # A site may replace its session cookie with each page, which would log every other reader out.
        wanted = 1 if options.login else call.settings.readers
        # With no slot free, one reader joins the queue.
        size = max(min(wanted, call.sessions.room_for(call.caller)), 1)
        batch_id = hashlib.sha256(session.encode(errors="replace")).hexdigest()[:8]
        self._names = [f"{READER_PREFIX}{batch_id}-{each + 1}" for each in range(size)]
        # A stack: the reader that was used last is taken first, so that no more sessions start than the work needs.
        self._idle = self._names[::-1]
        self._available = asyncio.Semaphore(size)
        # For each reader: the origin of its last page, and the monotonic time when that began to load.
        self._last_loads: dict[str, tuple[str, float]] = {}

    def __len__(self) -> int:
        return len(self._names)

    @asynccontextmanager
    async def acquire(self) -> AsyncIterator[str]:
        await self._available.acquire()
        name = self._idle.pop()
        try:
            yield name
        finally:
            if name in self._names:
                self._idle.append(name)
                self._available.release()

    def retire(self, name: str) -> bool:
        """Removes a reader that got no session slot, unless it is the last. Returns whether it was removed."""
        if has_others := len(self._names) > 1:
            self._names.remove(name)
        return has_others

    def close(self) -> None:
        for name in self._names:
            self._end_session(name)

    async def read(self, name: str, url: str, site: OriginState) -> Visit:
        call = self._call
        arguments = {"url": url, "engine": self._engine, "session": name}
        # The next URL has nothing to do with the last, so no error should offer to go back to that.
        if tab := call.sessions.current_tab(call.caller, name):
            tab.agent_view.snapshot = None
        self._close_finished_connections(name, site.origin)
        try:
            await self._load_login(name)
            async with audit_as_call(call, "open_page", arguments):
                view = cast(View, await self._run("open_page", arguments))
                notices = {block.kind: block.text for block in view.blocks if isinstance(block, Notice)}
                self._refuse_if_no_page(name, view, notices, site)
                content = await self._read_content(name)
                slot = call.sessions.slot(call.caller, name)
                engine = slot.engine if slot else view.engine
        except (NavigationFailed, Blocked):
            raise
        except BaseException:
            # The page may be stuck, or still be loading.
            self._end_session(name)
            raise
        finally:
            if (session := call.sessions.find(call.caller, name)) and len(session.tabs) > 1:
                self._end_session(name)
        warnings = [_LITE_WARNING] if engine == "lite" else []
        if "loading" in notices:
            warnings.append("It was still loading, so something may be missing.")
        if "blocked" in notices:
            warnings.append(notices["blocked"])
        reading = Reading(
            url=url,
            final_url=view.url,
            status=view.status,
            title=view.title,
            content=content.markdown,
            source=engine,
            warnings=warnings,
        )
        return Visit(reading, content.links, content.error)

    def _close_finished_connections(self, name: str, origin: str) -> None:
        """Keeps only the connections that the reader's last page used, and those only if the next has its origin."""
        now = time.monotonic()
        last_origin, began = self._last_loads.get(name, ("", now))
        if session := self._call.sessions.find(self._call.caller, name):
            session.context.route.close_tunnels_unused_since(began if origin == last_origin else now)
        self._last_loads[name] = origin, now

    async def _load_login(self, name: str) -> None:
        """Gives the saved login to a reader whose session is about to start."""
        call = self._call
        if not self._options.login or call.sessions.find(call.caller, name):
            return
        # A long crawl outlasts a session's lifetime, and goes on in a new session.
        call.sessions.take_expiry_reason(call.caller, name)
        arguments = {"operation": "load", "name": self._options.login, "session": name}
        async with audit_as_call(call, "session_state", arguments):
            await self._run("session_state", arguments)

    def _refuse_if_no_page(self, name: str, view: View, notices: Container[str], site: OriginState) -> None:
        """Raises if what loaded must not pass for the page's content, as an error page or a bot challenge might."""
        if "over_budget" in notices:
            raise OverBudget("your traffic budget was spent while the page loaded. Try again later.")
        if view.status is None and not view.has_page_text:
            raise NotAPage(f"there is no page to read. {' '.join(view.text.splitlines())}")
        if "challenge" in notices:
            raise Blocked(f"the site answered with a bot challenge. Use {hints.OPEN_PAGE}, or the site's API.")
        if view.status and view.status >= 400:
            request = self._call.session(name).current.loading.request
            site.back_off_if_busy(view.status, request.retry_after if request else "")
            if "http_auth" in notices:
                raise NavigationFailed(f"the site answered with status 401. {HOW_TO_LOG_IN}")
            raise NavigationFailed(f"the site answered with status {view.status}. Check the address, or try later.")

    async def _read_content(self, name: str) -> PageContent:
        found: list[PageContent] = []

        async def read_page_content(call: ToolCall, session: str) -> Result:
            found.append(await read_content(call.session(session), self._options))
            return Result()

        # As a tool, the reading has a deadline, and is repeated after a crash or on Chromium.
        tool = Tool(
            read_page_content, "", Effect.READS, Needs.PAGE, lambda *_: 0, traits=Trait.INTERNAL | Trait.GIVES_DATA
        )
        for _ in range(_MAX_DIALOGS):
            try:
                call = DispatchedCall(tool.name, {}, self._call.account, call_context.current())
                await self._call.dispatcher.run(call.bind(tool, {"session": name}))
                return found[-1]
            except DialogOpen:
                await self._run("interact", {"action": "dismiss_dialog", "session": name})
        raise DialogOpen(f"the page opens one dialog after another. Use {hints.OPEN_PAGE}.")

    async def _run(self, tool_name: str, arguments: Arguments) -> Result:
        tool = TOOLS[tool_name]
        call = DispatchedCall(tool_name, arguments, self._call.account, call_context.current())
        return await self._call.dispatcher.run(call.bind(tool, tool.validate(arguments)))

    def _end_session(self, name: str) -> None:
        self._call.sessions.end(self._call.caller, name)
