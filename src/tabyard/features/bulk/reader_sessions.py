"""The few sessions in which a batch loads its pages. They are held by name, since a session can be replaced."""

import asyncio
import hashlib
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, cast

from tabyard.browser.page.loading.http_auth import HOW_TO_LOG_IN
from tabyard.core import call_context
from tabyard.core.quoting import OPEN
from tabyard.core.settings import Settings
from tabyard.errors import Blocked, DialogOpen, NavigationFailed, NotFound, OverBudget, Unsupported
from tabyard.features.bulk.page_audit import recorded
from tabyard.features.bulk.robots_and_delays import OriginState
from tabyard.results import Excerpt, Result, View
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.tool_registry import TOOLS
from tabyard.site_results import Reading

_MOST_DIALOGS = 3
_FROM_LITE = "Read on the lite engine, whose filter for hidden text is weaker."


def _engine_in_bulk(settings: Settings) -> str | None:
    """None leaves it to the operator's choice. A person's own browser serves only one session."""
    return "auto" if settings.engine in ("auto", "user") or "engine" not in settings.model_fields_set else None


class ReaderSessions:
    def __init__(self, call: ToolCall, session: str) -> None:
        """They are named after `session`, in which no other call runs meanwhile."""
        self._call = call
        # With no slot free, one reader joins the queue.
        number = max(min(call.settings.readers, call.sessions.room_for(call.caller)), 1)
        batch = hashlib.sha256(session.encode(errors="replace")).hexdigest()[:8]
        self._names = [f"reader-{batch}-{each + 1}" for each in range(number)]
        # The latest first, so that no more sessions start than the work needs.
        self._idle = self._names[::-1]
        self._turns = asyncio.Semaphore(number)

    def __len__(self) -> int:
        return len(self._names)

    @asynccontextmanager
    async def take(self) -> AsyncIterator[str]:
        await self._turns.acquire()
        name = self._idle.pop()
        try:
            yield name
        finally:
            if name in self._names:
                self._idle.append(name)
                self._turns.release()

    def give_up(self, name: str) -> bool:
        """For one that got no slot. The last is kept."""
        if has_others := len(self._names) > 1:
            self._names.remove(name)
        return has_others

    def close(self) -> None:
        for name in self._names:
            self._end(name)

    async def read(self, name: str, url: str, site: OriginState) -> Reading:
        call = self._call
        arguments = {"url": url, "engine": _engine_in_bulk(call.settings), "session": name}
        try:
            with recorded(call, "open_page", arguments):
                view = cast(View, await self._run("open_page", TOOLS["open_page"].validate(arguments)))
                notices = view.text.partition(OPEN)[0]
                self._refuse_if_no_page(name, view, notices, site)
                text = await self._whole_text(name)
        except (NavigationFailed, Blocked) as error:
            error.message = error.message.removesuffix(" interact back returns to the last page.")
            raise
        except BaseException:
            # The page may be stuck, or still be loading.
            self._end(name)
            raise
        finally:
            if (session := call.sessions.find(call.caller, name)) and len(session.tabs) > 1:
                self._end(name)
        if not text.content.strip():
            raise NotFound("the page shows no text. Use open_page, then wait_for or screenshot.")
        source = text.engine
        warnings = [_FROM_LITE] * (source == "lite")
        warnings += ["It was still loading, so something may be missing."] * ("Still loading" in notices)
        warnings += [line for line in notices.splitlines() if line.startswith("Blocked by policy")]
        return Reading(
            url=url,
            final_url=view.url,
            status=view.status,
            title=view.title,
            content=text.content,
            source=source,
            warnings=warnings,
        )

    def _refuse_if_no_page(self, name: str, view: View, notices: str, site: OriginState) -> None:
        """None of these may pass for the content."""
        if "traffic budget is spent" in notices:
            raise OverBudget("your traffic budget was spent while the page loaded. Try again later.")
        if view.status is None and OPEN not in view.text:
            raise Unsupported(f"there is no page to read. {' '.join(notices.splitlines())}")
        if "This is a bot challenge" in notices:
            raise Blocked("the site answered with a bot challenge. Use open_page, or the site's API.")
        if view.status and view.status >= 400:
            request = self._call.session(name).current.loading.request
            site.back_off_if_busy(view.status, request.retry_after if request else "")
            if "asks for HTTP authentication" in notices:
                raise NavigationFailed(f"the site answered with status 401. {HOW_TO_LOG_IN}")
            raise NavigationFailed(f"the site answered with status {view.status}. Check the address, or try later.")

    async def _whole_text(self, name: str) -> Excerpt:
        # Past the limit of a reply: each part would cost a reading of the page, which might change in between.
        whole = TOOLS["get_text"].validate({"session": name}) | {"max_chars": sys.maxsize}
        for _ in range(_MOST_DIALOGS):
            try:
                return cast(Excerpt, await self._run("get_text", whole))
            except DialogOpen:
                await self._run("interact", TOOLS["interact"].validate({"action": "dismiss_dialog", "session": name}))
        raise DialogOpen("the page opens one dialog after another. Use open_page.")

    async def _run(self, tool: str, arguments: dict[str, Any]) -> Result:
        return await self._call.dispatcher.run(TOOLS[tool], arguments, self._call.caller, call_context.current())

    def _end(self, name: str) -> None:
        self._call.sessions.end(self._call.caller, name)
