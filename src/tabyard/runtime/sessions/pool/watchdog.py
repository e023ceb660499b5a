"""The watchdog: freezes or kills a page that passes its CPU or memory budget, and kills a browser that hangs."""

import time

import psutil

from tabyard.browser.engines.browser import Browser
from tabyard.browser.engines.local.resource_usage import ResourceUsage
from tabyard.browser.page.cpu_and_hangs import CpuMeter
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
# How often a browser without activity is searched for new processes.
_RESCAN_ROUNDS = 20
# Drawing and garbage collection keep other threads busy in step with the main one. Workers need not.
_HELPERS_PER_MAIN_SECOND = 3
# A page may use these shares of a core for as long as it likes.
_MAIN_FREE_SHARE = 0.25
_HELPERS_FREE_SHARE = 0.5
_MIN_LENIENCY = 0.2
# The time for freezing to take effect.
_FREEZING_S = 3


class Watchdog:
    """Measures one browser's processes in each round of the maintenance loop."""

    def __init__(self, settings: Settings, pooled: PooledBrowser, browser: Browser) -> None:
        self._settings, self._pooled, self._browser = settings, pooled, browser
        self._helper_threads: dict[int, CpuMeter] = {}
        self._killed: set[int] = set()
        # Each page process's CPU seconds in the last round.
        self._page_cpu: dict[int, float] = {}
        # By process id: when it passed its CPU budget, and tabs were frozen to see whether that helps.
        self._frozen_at: dict[int, float] = {}
        self._messages = 0
        # Rounds in a row without a message; without a message or CPU use; and without a sign of a new process.
        self._silent_rounds = self._still_rounds = self._quiet_rounds = 0
        self._activity: list[object] | None = None
        self._browser_cpu = 0.0

    async def inspect(self, leniency: float) -> None:
        usages = await self._browser.measure_usage(look_for_new=self._may_have_new_processes())
        self._pooled.memory = sum(usage.memory for usage in usages)
        self._check_for_hang(sum(usage.cpu_seconds for usage in usages if not usage.is_page))
        pages = {usage.pid: usage for usage in usages if usage.is_page}
        self._poll_idle_tabs(pages, leniency)
        self._helper_threads = {pid: self._helper_threads.get(pid) or CpuMeter() for pid in pages}
        self._killed &= pages.keys()
        # Where freezing has helped, a later call may wake the page, and it is then frozen again.
        self._frozen_at = {
            pid: since
            for pid, since in self._frozen_at.items()
            if pid in pages and (self._helper_threads[pid].excess_seconds or time.monotonic() - since < _FREEZING_S)
        }
        for pid in pages.keys() - self._killed:
            self._check_process(pages[pid], leniency)

    @property
    def _tabs(self) -> list[Tab]:
        return [tab for session in self._pooled.sessions for tab in session.tabs if not tab.crashed]

    def _may_have_new_processes(self) -> bool:
        """Counts a round. New processes come with new sessions, tabs, frames, page loads and traffic."""
        activity: list[object] = [
            self._pooled.session_count,
            self._pooled.past_loads,
            [session.context.route.bytes_transferred for session in self._pooled.sessions],
            [(tab.id, tab.loading.commits, [cdp.id for cdp in tab.frames.sessions]) for tab in self._tabs],
        ]
        self._quiet_rounds = self._quiet_rounds + 1 if activity == self._activity else 0
        self._activity = activity
        # A process may start a moment after what caused it, hence the second look.
        return self._quiet_rounds == 1 or self._quiet_rounds % _RESCAN_ROUNDS == 0

    def _poll_idle_tabs(self, pages: dict[int, ResourceUsage], leniency: float) -> None:
        """Asks the idle tabs for their CPU time, unless the processes show that none can be near its free share.

        Asking wakes a process, which costs more than all else that a quiet page does.
        """
        free_share = _MAIN_FREE_SHARE * leniency
        used = [usage.cpu_seconds - self._page_cpu.get(pid, 0) for pid, usage in pages.items()]
        self._page_cpu = {pid: usage.cpu_seconds for pid, usage in pages.items()}
        # A remote browser's processes cannot be measured.
        may_be_busy = not used or max(used) > free_share * ROUND_S / 2
        for tab in self._tabs:
            if tab.freezer.is_idle and (may_be_busy or tab.health.excess_seconds):
                tab.health.poll(free_share)

    def _check_process(self, usage: ResourceUsage, leniency: float) -> None:
        settings = self._settings
        helpers = self._helper_threads[usage.pid]
        unexplained = usage.cpu_seconds - usage.main_thread_seconds * (1 + _HELPERS_PER_MAIN_SECOND)
        helpers.read(unexplained, _HELPERS_FREE_SHARE * leniency)
        if 0 < settings.page_memory * MIB < usage.memory:
            kind, reason = "page_memory", f"it passed its memory budget of {settings.page_memory} MiB (--page-memory)"
        elif 0 < settings.page_cpu < helpers.excess_seconds:
            if usage.pid not in self._frozen_at:
                self._freeze_drawing_tabs(usage.pid)
                return
            kind, reason = "page_cpu", _over_cpu(settings)
        else:
            return
        telemetry.count_crash(kind)
        self._killed.add(usage.pid)
        self._browser.kill_page_process(usage.pid, reason)

    def _freeze_drawing_tabs(self, pid: int) -> None:
        """Freezes the tabs that draw, since drawing keeps other threads busy too.

        The browser does not say which tabs a process has, so all of them are checked.
        """
        self._frozen_at[pid] = time.monotonic()
        self._helper_threads[pid] = CpuMeter()
        for tab in self._tabs:
            tab.freezer.freeze_if_drawing(tab.health.share)

    def _check_for_hang(self, browser_cpu: float) -> None:
        """Disconnects a browser that has stopped answering.

        One that still uses CPU is only overloaded, and gets longer.
        """
        connection = self._browser.connection
        if connection.messages_received != self._messages or self._browser.is_expected_to_be_silent:
            self._messages = connection.messages_received
            self._silent_rounds = self._still_rounds = 0
            return
        self._silent_rounds += 1
        self._still_rounds = self._still_rounds + 1 if browser_cpu <= self._browser_cpu else 0
        self._browser_cpu = browser_cpu
        if self._silent_rounds == _PING_ROUNDS:
            connection.root.send("Browser.getVersion")
        elif self._still_rounds >= _STILL_ROUNDS or self._silent_rounds >= _SILENT_ROUNDS:
            self._browser.is_hung = True
            connection.close()


def leniency() -> float:
    """The factor for the free CPU shares. It is below 1 on a busy machine, where even a spinning page gets little."""
    idle_cores = (psutil.cpu_count() or 1) * (1 - psutil.cpu_percent() / 100)
    return min(max(2 * idle_cores, _MIN_LENIENCY), 1)


def check_tab(tab: Tab, settings: Settings, is_in_use: bool, leniency: float) -> None:
    """Freezes, and then kills, a tab that burns CPU between calls. During a call, the call's deadline bounds it."""
    if tab.crashed:
        return
    if is_in_use:
        tab.health.reset_meters()
        tab.freezer.thaw(tab.shared.notices)
        return
    if not tab.freezer.is_idle:
        tab.freezer.is_idle = True
        # The reading that later ones are compared with. `Watchdog` takes those.
        tab.health.poll(_MAIN_FREE_SHARE * leniency)
    if not 0 < settings.page_cpu < tab.health.excess_seconds:
        return
    if tab.freezer.is_frozen:
        # It has burnt a second budget since, as a script does that never returns.
        tab.mark_crashed(CrashInfo(f"the page was ended: {_over_cpu(settings)}", is_final=True), "page_cpu")
    else:
        tab.freezer.freeze()
        tab.health.reset_meters()


def _over_cpu(settings: Settings) -> str:
    return f"it passed its CPU budget of {settings.page_cpu:g} s (--page-cpu)"
