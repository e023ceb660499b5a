"""Freezes or ends the page that passes its budget, and ends the browser that has stopped answering."""

import time

import psutil

from tabyard.browser.engines.browser import Browser
from tabyard.browser.engines.local.resource_usage import ResourceUsage
from tabyard.browser.page.health import CpuMeter
from tabyard.browser.page.tab import Tab
from tabyard.browser.page.tab_state import CrashInfo
from tabyard.core import telemetry
from tabyard.core.settings import MIB, Settings
from tabyard.runtime.sessions.pool.browser_pool import PooledBrowser

ROUND_S = 0.5
# Counted in rounds, not by the clock, which also runs while this process or the whole machine is held up.
_STILL_ROUNDS = 10
_SILENT_ROUNDS = 60
_PING_ROUNDS = 2
_CENSUS_ROUNDS = 20
# Drawing and garbage collection keep other threads busy in step with the main one. Workers need not.
_HELPERS_PER_MAIN_SECOND = 3
# A page may use these shares of a core for as long as it likes.
_MAIN_FREE_SHARE = 0.25
_HELPERS_FREE_SHARE = 0.5
_LEAST_LENIENCY = 0.2
# The time for freezing to take effect.
_FREEZING_S = 3


class Watchdog:
    """For one browser."""

    def __init__(self, settings: Settings, host: PooledBrowser, browser: Browser) -> None:
        self._settings, self._host, self._browser = settings, host, browser
        self._helpers: dict[int, CpuMeter] = {}
        self._ended: set[int] = set()
        # When each process passed its CPU budget, and tabs were frozen for its sake.
        self._given_a_chance: dict[int, float] = {}
        self._messages = self._silent = self._still = self._quiet = 0
        self._activity = (-1, 0)
        self._own_cpu = 0.0

    async def inspect(self, leniency: float) -> None:
        # New processes come with new sessions and with traffic.
        activity = self._host.places, sum(session.context.route.bytes_carried for session in self._host.sessions)
        self._quiet, self._activity = (self._quiet + 1) * (activity == self._activity), activity
        usages = await self._browser.measure(look_for_new=self._quiet % _CENSUS_ROUNDS < 2)
        self._host.memory = sum(usage.memory for usage in usages)
        self._check_pulse(sum(usage.cpu_seconds for usage in usages if not usage.is_page))
        pages = {usage.pid: usage for usage in usages if usage.is_page}
        self._helpers = {pid: self._helpers.get(pid) or CpuMeter() for pid in pages}
        self._ended &= pages.keys()
        # Where freezing has helped, a later call may wake the page, and it is then frozen again.
        self._given_a_chance = {
            pid: since
            for pid, since in self._given_a_chance.items()
            if pid in pages and (self._helpers[pid].burnt or time.monotonic() - since < _FREEZING_S)
        }
        for pid in pages.keys() - self._ended:
            self._check_process(pages[pid], leniency)

    def _check_process(self, usage: ResourceUsage, leniency: float) -> None:
        settings, helpers = self._settings, self._helpers[usage.pid]
        unexplained = usage.cpu_seconds - usage.main_thread_seconds * (1 + _HELPERS_PER_MAIN_SECOND)
        helpers.read(unexplained, _HELPERS_FREE_SHARE * leniency)
        if 0 < settings.page_memory * MIB < usage.memory:
            kind, reason = "page_memory", f"it passed its memory budget of {settings.page_memory} MiB (--page-memory)"
        elif 0 < settings.page_cpu < helpers.burnt:
            if usage.pid not in self._given_a_chance:
                self._freeze_drawing_tabs(usage.pid)
                return
            kind, reason = "page_cpu", _over_cpu(settings)
        else:
            return
        telemetry.count_crash(kind)
        self._ended.add(usage.pid)
        self._browser.end_page_process(usage.pid, reason)

    def _freeze_drawing_tabs(self, pid: int) -> None:
        """Drawing keeps other threads busy too. The browser does not say which tabs a process has, so all count."""
        self._given_a_chance[pid] = time.monotonic()
        self._helpers[pid] = CpuMeter()
        for tab in (tab for session in self._host.sessions for tab in session.tabs):
            if not tab.crashed:
                tab.freezer.freeze_if_drawing(tab.vitals.share)

    def _check_pulse(self, own_cpu: float) -> None:
        """A browser that is silent but working is only overloaded, and gets longer."""
        connection = self._browser.connection
        if connection.messages_received != self._messages or self._browser.has_reason_for_silence:
            self._messages, self._silent, self._still = connection.messages_received, 0, 0
            return
        self._silent += 1
        self._still = self._still + 1 if own_cpu <= self._own_cpu else 0
        self._own_cpu = own_cpu
        if self._silent == _PING_ROUNDS:
            connection.root.send("Browser.getVersion")
        elif self._still >= _STILL_ROUNDS or self._silent >= _SILENT_ROUNDS:
            self._browser.is_hung = True
            connection.close()


def leniency() -> float:
    """On a machine without an idle half core, even a spinning page gets little, so the free shares shrink."""
    idle_cores = (psutil.cpu_count() or 1) * (1 - psutil.cpu_percent() / 100)
    return min(max(2 * idle_cores, _LEAST_LENIENCY), 1)


def check_tab(tab: Tab, settings: Settings, is_in_use: bool, leniency: float) -> None:
    """Work during a call is the agent's own, and the call's deadline bounds it."""
    if tab.crashed:
        return
    if is_in_use:
        tab.vitals.forgive()
        tab.freezer.thaw(tab.shared.notices)
        return
    tab.freezer.is_idle = True
    if not 0 < settings.page_cpu < tab.vitals.burnt:
        tab.vitals.poll(_MAIN_FREE_SHARE * leniency)
    elif tab.freezer.is_frozen:
        # It has burnt a second budget since, as a script does that never returns.
        tab.lose(CrashInfo(f"the page was ended: {_over_cpu(settings)}", is_final=True), "page_cpu")
    else:
        tab.freezer.freeze()
        tab.vitals.forgive()


def _over_cpu(settings: Settings) -> str:
    return f"it passed its CPU budget of {settings.page_cpu:g} s (--page-cpu)"
