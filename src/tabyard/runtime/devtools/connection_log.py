"""What is recorded of one connection: its lines in the audit log, and its timeline in the console."""

import logging
import time
from typing import Any

from tabyard.browser.page.watched_pages import WatchedPages
from tabyard.core.call_context import CallContext, CallLog
from tabyard.errors import TabyardError
from tabyard.runtime.dispatch.dispatcher import Dispatcher
from tabyard.runtime.dispatch.listeners.audit_log import bounded
from tabyard.runtime.monitor.session_monitor import MonitoredSession
from tabyard.runtime.monitor.timeline import TimelineEntry
from tabyard.runtime.sessions.callers.account import Account

# One caller must not rotate everyone's lines away. It is what the default rate limit allows in calls.
_MAX_PAGE_LINES_A_MINUTE = 240
_MAX_HOSTS_SHOWN = 50

logger = logging.getLogger(__name__)


class ConnectionLog:
    """Records a connection's start, pages and end. The protocol's messages are not read, so they are not recorded."""

    def __init__(self, dispatcher: Dispatcher, account: Account, session: str) -> None:
        # Whether the connection counted against its caller's limits.
        self.was_admitted = False
        self._audit, self._monitor = dispatcher.audit, dispatcher.monitor
        self._account, self._session = account, session
        self._began = time.monotonic()
        self._url: str | None = None
        self._refused_hosts: list[str] = []
        self._minute = self._page_lines = self._skipped_lines = 0
        self._shown: tuple[MonitoredSession, TimelineEntry] | None = None

    def attempt_ended(self, facts: dict[str, Any], login: str, client: str) -> None:
        """The caller has got its browser, or was refused."""
        details = bounded({"login": login or None, "client": client[:200]}, self._account.redactor)
        self._write(facts | details, CallLog(was_admitted=self.was_admitted))

    def show_in_console(self, pages: WatchedPages) -> None:
        if self._monitor.is_enabled:
            self._shown = monitored, _ = self._monitor.begin_call(self._account.caller, self._session, "cdp", {})
            monitored.timeline.had_page = True
            monitored.devtools_pages = pages

    def page_loaded(self, url: str) -> None:
        self._url = url
        self._step("cdp_page", "ok", url)

    def page_refused(self) -> None:
        self._step("cdp_page", "too_many_tabs", None)

    def hosts_refused(self, places: list[str]) -> None:
        if places:
            self._refused_hosts = list(dict.fromkeys([*self._refused_hosts, *places]))[:_MAX_HOSTS_SHOWN]
            log = CallLog(was_admitted=True, url=self._url, blocked=places)
            self._write(self._facts("cdp_request", "blocked") | {"step": True}, log)

    def closed(self, error: TabyardError | None, traffic_bytes: int) -> None:
        outcome = error.code if error else "ok"
        ms = round((time.monotonic() - self._began) * 1000)
        facts = self._facts("cdp_close", outcome) | {"ms": ms, "bytes": traffic_bytes}
        if self._skipped_lines:
            facts["skipped"] = self._skipped_lines
        logger.info("DevTools connection closed", extra=facts)
        self._write(facts, CallLog(was_admitted=True, url=self._url))
        if self._shown:
            monitored, entry = self._shown
            monitored.devtools_pages = None
            texts = {
                "reply": str(error or "The connection was closed."),
                "url": self._url or "",
                "blocked": self._refused_hosts,
            }
            shown = bounded(texts, self._account.redactor)
            self._monitor.end_call(monitored, entry, False, outcome=outcome, ms=ms, **shown)

    def _step(self, name: str, outcome: str, url: str | None) -> None:
        if (minute := int(time.monotonic() / 60)) != self._minute:
            self._minute, self._page_lines = minute, 0
        self._page_lines += 1
        if self._page_lines > _MAX_PAGE_LINES_A_MINUTE:
            self._skipped_lines += 1
            return
        self._write(self._facts(name, outcome) | {"step": True}, CallLog(was_admitted=True, url=url))
        if self._shown:
            monitored, entry = self._shown
            arguments = bounded({"url": url} if url else {}, self._account.redactor)
            monitored.timeline.url = arguments.get("url", monitored.timeline.url)
            step = {"tool": name, "arguments": arguments, "targets": [], "approvals": [], "outcome": outcome}
            self._monitor.add_step(monitored, entry, step)

    def _facts(self, name: str, outcome: str) -> dict[str, Any]:
        who = {"caller": self._account.caller, "session": self._session}
        return {"tool": name, **who, "outcome": outcome, "tokens": 0, "ms": 0}

    def _write(self, facts: dict[str, Any], log: CallLog) -> None:
        self._audit.write(facts, {}, CallContext(log=log), self._account.redactor)
