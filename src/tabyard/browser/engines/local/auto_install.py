"""Downloads a browser when a launch finds none that works, and keeps the calls that wait for it informed."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from tabyard.browser.engines.local.find_browser import downloaded_browsers
from tabyard.browser.engines.local.launch_errors import NoBrowserFound, UnusableBrowser
from tabyard.core import call_context, deadline
from tabyard.core.settings import Settings
from tabyard.core.signal import Signal
from tabyard.errors import BrowserUnavailable, TabyardError

# A call waits for this share of the time that it has left, so that its page can still load.
_WAITING_SHARE = 2 / 3
# MCP clients give up on a call after 60 s.
_MAX_WAIT_S = 40
_RETRY_AFTER_S = 5
_PROGRESS_STEP = 0.01

logger = logging.getLogger(__name__)


def may_download(settings: Settings) -> bool:
    """Whether a download is allowed, and would give a browser that these settings use and that is not there yet."""
    is_wanted = settings.auto_install and not settings.browser and not settings.headed
    return is_wanted and not downloaded_browsers(settings)


class AutoInstaller:
    """One engine's download. It runs in the task of a launch, so it goes on after a call has stopped waiting."""

    def __init__(self, settings: Settings, trial: Callable[[Path, Settings], Awaitable[None]]) -> None:
        self._settings = settings
        self._trial = trial
        self._lock = asyncio.Lock()
        self._changed = Signal()
        # The share that is done, and what is being done. None while no download runs.
        self._progress: tuple[float, str] | None = None
        # Set once a download has arrived and not started. The same archive is not fetched again.
        self._lasting_failure: UnusableBrowser | None = None

    async def download(self, reason: UnusableBrowser) -> None:
        """Download a browser, since `reason` left none to use. Raises BrowserUnavailable."""
        try:
            async with self._lock:
                await self._download()
        except TabyardError as error:
            if isinstance(reason, NoBrowserFound):
                raise BrowserUnavailable(f"no browser was found, and the download failed: {error.message}") from None
            raise BrowserUnavailable(f"{reason.message}\nDownloading another failed: {error.message}") from None

    async def follow(self, launching: asyncio.Task[Any], is_patient: bool) -> None:
        """Report a download's progress to the running call, until `launching` ends. See `Engine.wait_for_install`."""
        if launching.done():
            return
        launching.add_done_callback(lambda _: self._changed.notify())
        limit = deadline.current()
        gives_up_at = time.monotonic() + min((limit.ends_at - time.monotonic()) * _WAITING_SHARE, _MAX_WAIT_S)
        call = call_context.current_if_any()
        reported = -1.0
        while not launching.done():
            progress = self._progress
            # MCP wants each report to be greater than the last.
            if call and progress and progress[0] >= reported + _PROGRESS_STEP:
                reported = progress[0]
                call.report_progress((reported, 1, progress[1]))
            is_timed = progress is not None and not is_patient
            if progress and is_timed and time.monotonic() >= gives_up_at:
                raise BrowserUnavailable(
                    f"Tabyard is getting a browser, which it does only once. {progress[1]}. "
                    "That goes on, and nothing else was done. Make the same call again.",
                    _RETRY_AFTER_S,
                )
            with limit.paused() if progress and is_patient else nullcontext():
                await self._changed.next(gives_up_at if is_timed else time.monotonic() + _MAX_WAIT_S)

    async def _download(self) -> None:
        if self._lasting_failure:
            raise self._lasting_failure
        logger.warning("no usable browser was found, so one is being downloaded")
        self._note_progress(0, "Preparing to download a browser")
        try:
            # Slow to import, and needed once.
            from tabyard.browser.engines.local.download import download_browser

            await download_browser(self._settings, None, self._note_progress, self._trial, replace=False)
        except UnusableBrowser as error:
            self._lasting_failure = error
            raise
        finally:
            self._progress = None
            self._changed.notify()

    def _note_progress(self, share: float, message: str) -> None:
        self._progress = (share, message)
        self._changed.notify()
