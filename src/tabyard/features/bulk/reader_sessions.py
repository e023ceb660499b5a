"""The browser sessions in which a batch loads its pages."""

import asyncio
import hashlib
import sys
from collections.abc import AsyncIterator, Container
from contextlib import asynccontextmanager
from typing import Any, cast

from tabyard.browser.page.loading.http_auth import HOW_TO_LOG_IN
from tabyard.core import call_context, hints
from tabyard.core.reply_blocks import Notice
from tabyard.core.settings import Settings
from tabyard.errors import Blocked, DialogOpen, NavigationFailed, NotFound, OverBudget, Unsupported
from tabyard.features.bulk.page_audit import audit_as_call
from tabyard.features.bulk.robots_and_delays import OriginState
from tabyard.results import Excerpt, Result, View
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.dispatch.pipeline import DispatchedCall
from tabyard.runtime.dispatch.tool_registry import TOOLS, Arguments
from tabyard.site_results import Reading

_MAX_DIALOGS = 3
_LITE_WARNING = "Read on the lite engine, whose filter for hidden text is weaker."


def _reader_engine(settings: Settings) -> str | None:
    """The engine to ask for, or None for the one that the operator set. The user's browser serves only one session."""
    return "auto" if settings.engine in ("auto", "user") or "engine" not in settings.model_fields_set else None


class ReaderSessions:
    """A batch's small pool of sessions, its readers. They are held by name, since a session can be replaced."""

    def __init__(self, call: ToolCall, session: str) -> None:
        """The readers' names are derived from `session`, in which no other call runs meanwhile."""
        self._call = call
        # With no slot free, one reader joins the queue.
        size = max(min(call.settings.readers, call.sessions.room_for(call.caller)), 1)
        batch_id = hashlib.sha256(session.encode(errors="replace")).hexdigest()[:8]
        self._names = [f"reader-{batch_id}-{each + 1}" for each in range(size)]
        # A stack: the reader that was used last is taken first, so that no more sessions start than the work needs.
        self._idle = self._names[::-1]
        self._available = asyncio.Semaphore(size)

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

    async def read(self, name: str, url: str, site: OriginState) -> Reading:
        call = self._call
        arguments = {"url": url, "engine": _reader_engine(call.settings), "session": name}
        # The next URL has nothing to do with the last, so no error should offer to go back to that.
        if tab := call.sessions.current_tab(call.caller, name):
            tab.agent_view.snapshot = None
        try:
            async with audit_as_call(call, "open_page", arguments):
                view = cast(View, await self._run("open_page", arguments))
                notices = {block.kind: block.text for block in view.blocks if isinstance(block, Notice)}
                self._refuse_if_no_page(name, view, notices, site)
                excerpt = await self._whole_text(name)
        except (NavigationFailed, Blocked):
            raise
        except BaseException:
            # The page may be stuck, or still be loading.
            self._end_session(name)
            raise
        finally:
            if (session := call.sessions.find(call.caller, name)) and len(session.tabs) > 1:
                self._end_session(name)
        if not excerpt.content.strip():
            raise NotFound(f"the page shows no text. Use {hints.OPEN_PAGE}, then {hints.WAIT_FOR} or screenshot.")
        warnings = [_LITE_WARNING] if excerpt.engine == "lite" else []
        if "loading" in notices:
            warnings.append("It was still loading, so something may be missing.")
        if "blocked" in notices:
            warnings.append(notices["blocked"])
        return Reading(
            url=url,
            final_url=view.url,
            status=view.status,
            title=view.title,
            content=excerpt.content,
            source=excerpt.engine,
            warnings=warnings,
        )

    def _refuse_if_no_page(self, name: str, view: View, notices: Container[str], site: OriginState) -> None:
        """Raises if what loaded must not pass for the page's content, as an error page or a bot challenge might."""
        if "over_budget" in notices:
            raise OverBudget("your traffic budget was spent while the page loaded. Try again later.")
        if view.status is None and not view.has_page_text:
            raise Unsupported(f"there is no page to read. {' '.join(view.text.splitlines())}")
        if "challenge" in notices:
            raise Blocked(f"the site answered with a bot challenge. Use {hints.OPEN_PAGE}, or the site's API.")
        if view.status and view.status >= 400:
            request = self._call.session(name).current.loading.request
            site.back_off_if_busy(view.status, request.retry_after if request else "")
            if "http_auth" in notices:
                raise NavigationFailed(f"the site answered with status 401. {HOW_TO_LOG_IN}")
            raise NavigationFailed(f"the site answered with status {view.status}. Check the address, or try later.")

    async def _whole_text(self, name: str) -> Excerpt:
        for _ in range(_MAX_DIALOGS):
            try:
                # All at once: each part would cost a snapshot, and the page might change in between.
                return cast(Excerpt, await self._run("get_text", {"session": name}, max_chars=sys.maxsize))
            except DialogOpen:
                await self._run("interact", {"action": "dismiss_dialog", "session": name})
        raise DialogOpen(f"the page opens one dialog after another. Use {hints.OPEN_PAGE}.")

    async def _run(self, tool_name: str, arguments: Arguments, **private: Any) -> Result:
        tool = TOOLS[tool_name]
        call = DispatchedCall(tool_name, arguments, self._call.account, call_context.current())
        return await self._call.dispatcher.run(call.bind(tool, tool.validate(arguments) | private))

    def _end_session(self, name: str) -> None:
        self._call.sessions.end(self._call.caller, name)
