"""Starts and stops a local Chromium."""

import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import deque
from contextlib import suppress
from pathlib import Path

import psutil

from tabyard.cdp.connection import CdpError, Connection, Transport
from tabyard.cdp.pipe import PipeTransport
from tabyard.engines.browser import Browser
from tabyard.engines.discovery import find_browser, is_headless_shell
from tabyard.errors import BrowserUnavailable
from tabyard.settings import Settings

_START_S = 25
_STOP_S = 2

_DISABLED_FEATURES = (
    "AutofillServerCommunication",
    "BackForwardCache",
    # Holds a page's timers back until the next frame after each input, which only delays settling.
    "DeferRendererTasksAfterInput",
    "HttpsUpgrades",
    "InitialWebUI",
    "MediaRouter",
    # With the network in the browser's process, a thread of its own only adds hops.
    "NetworkServiceDedicatedThread",
    "OptimizationHints",
    # Drops input that arrives before a new page's first paint.
    "PaintHolding",
    "PreloadTopChromeWebUI",
    "Prerender2",
    # Builds a new frame host for each navigation within a site.
    "RenderDocument",
    "SpareRendererForSitePerProcess",
    "Translate",
    "WebUIOmniboxAimPopup",
    "WebUIOmniboxPopup",
)
_FLAGS = (
    "--allow-pre-commit-input",
    "--disable-background-networking",
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-breakpad",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-extensions",
    "--disable-features=" + ",".join(_DISABLED_FEATURES),
    "--disable-hang-monitor",
    "--disable-ipc-flooding-protection",
    "--disable-popup-blocking",
    "--disable-renderer-backgrounding",
    "--disable-search-engine-choice-screen",
    "--disable-smooth-scrolling",
    "--disable-sync",
    # Errors only: the headless shell would copy every console message to its own log.
    "--log-level=2",
    "--mute-audio",
    "--no-default-browser-check",
    "--no-first-run",
    "--no-startup-window",
    "--password-store=basic",
    "--use-mock-keychain",
)
_HEADLESS_FLAGS = (
    "--headless",
    "--disable-gpu",
    "--hide-scrollbars",
    # Without a mouse, `@media (hover)` rules are off and hover menus never open.
    "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
)
# Two processes fewer.
_SHELL_FLAGS = ("--in-process-gpu", "--disable-software-rasterizer", "--enable-features=NetworkServiceInProcess2")
_PREFERENCES = {
    # The built-in viewer hides a PDF's text; downloaded, it can be read.
    "plugins": {"always_open_pdf_externally": True},
    "credentials_enable_service": False,
}
# The browser wants its pipes as descriptors 3 and 4, and subprocess can only place 0, 1 and 2.
_WITH_PIPES = ("/bin/sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh")
_ADVICE = {
    "sandbox": "Its sandbox cannot start here. Allow user namespaces, or accept the risk with --sandbox none.",
    "x server|\\$display": "There is no display. Leave out --headed.",
    "shared librar": "A system library is missing. Run `tabyard install` as root.",
}


async def launch(settings: Settings) -> Browser:
    process = _Process(find_browser(settings), settings)
    try:
        async with asyncio.timeout(_START_S):
            return await Browser.attach(await process.start(), process.scratch, process.stop)
    except (CdpError, OSError, EOFError) as error:
        await process.stop()
        raise process.explain(error) from None
    except asyncio.CancelledError:
        await process.stop()
        raise


def is_sandboxed(settings: Settings) -> bool:
    is_root = sys.platform != "win32" and os.geteuid() == 0
    return settings.sandbox == "chromium" or (settings.sandbox == "auto" and not is_root)


class _Process:
    def __init__(self, executable: Path, settings: Settings) -> None:
        self.scratch = Path(tempfile.mkdtemp(prefix="tabyard-"))
        self._executable = executable
        self._settings = settings
        self._process: asyncio.subprocess.Process | None = None
        self._connection: Connection | None = None
        self._pipe: PipeTransport | None = None
        self._stderr: deque[str] = deque(maxlen=20)
        self._listening: asyncio.Future[str | None] = asyncio.get_running_loop().create_future()

    async def start(self) -> Connection:
        preferences = self.scratch / "profile/Default/Preferences"
        preferences.parent.mkdir(parents=True)
        preferences.write_text(json.dumps(_PREFERENCES), encoding="utf-8")
        wanted = self._settings.cdp_transport
        by_pipe = wanted == "pipe" or (wanted == "auto" and sys.platform != "win32")
        self._connection = Connection(await (self._start_with_pipes() if by_pipe else self._start_with_port()))
        return self._connection

    async def stop(self) -> None:
        if self._process:
            family = _family(self._process.pid) if self._process.returncode is None else []
            if self._connection:
                self._connection.close()
            # The profile is thrown away, so an orderly exit would save nothing.
            for member in family:
                with suppress(psutil.Error):
                    member.kill()
            await asyncio.wait([asyncio.ensure_future(self._process.wait()), self._reading], timeout=_STOP_S)
            self._reading.cancel()
        if self._pipe:
            self._pipe.close()
        shutil.rmtree(self.scratch, ignore_errors=True)

    def explain(self, error: Exception) -> BrowserUnavailable:
        for pattern, advice in _ADVICE.items():
            if line := next((line for line in self._stderr if re.search(pattern, line, re.IGNORECASE)), None):
                return BrowserUnavailable(f"{self._executable} did not start: {line[:200]} {advice}")
        silent = f"no answer in {_START_S} s" if isinstance(error, TimeoutError) else "it exited"
        cause = self._stderr[-1][:200] if self._stderr else getattr(error, "strerror", None) or silent
        return BrowserUnavailable(
            f"{self._executable} did not start: {cause}. Run `tabyard doctor`, or give another with --browser PATH."
        )

    def _command(self) -> list[str]:
        settings = self._settings
        command = [str(self._executable), *_FLAGS, f"--user-data-dir={self.scratch / 'profile'}"]
        if not settings.headed:
            command += _HEADLESS_FLAGS
        if is_headless_shell(self._executable):
            command += _SHELL_FLAGS
        if settings.site_isolation:
            command.append("--site-per-process")
        if not is_sandboxed(settings):
            command.append("--no-sandbox")
        if settings.user_agent:
            command.append(f"--user-agent={settings.user_agent}")
        if settings.locale:
            command += [f"--lang={settings.locale}", f"--accept-lang={settings.locale}"]
        return command

    async def _spawn(self, command: list[str], stdin: int, stdout: int) -> None:
        self._process = await asyncio.create_subprocess_exec(
            *command, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE, start_new_session=True
        )
        assert self._process.stderr
        self._reading = asyncio.create_task(self._read_stderr(self._process.stderr))

    async def _start_with_pipes(self, *flags: str) -> Transport:
        (their_input, our_output), (our_input, their_output) = os.pipe(), os.pipe()
        self._pipe = await PipeTransport.open(our_input, our_output)
        try:
            await self._spawn(
                [*_WITH_PIPES, *self._command(), "--remote-debugging-pipe", *flags], their_input, their_output
            )
        finally:
            os.close(their_input)
            os.close(their_output)
        return self._pipe

    async def _start_with_port(self) -> Transport:
        from tabyard.cdp.websocket import WebSocketTransport

        port = "--remote-debugging-port=0"
        if sys.platform == "win32":
            await self._spawn([*self._command(), port], subprocess.DEVNULL, subprocess.DEVNULL)
        else:
            # The pipe carries nothing, but the browser exits when it closes, however this process ends.
            await self._start_with_pipes(port)
        if not (url := await asyncio.shield(self._listening)):
            raise EOFError
        return await WebSocketTransport.open(url)

    async def _read_stderr(self, stream: asyncio.StreamReader) -> None:
        unfinished = b""
        while chunk := await stream.read(65536):
            *lines, unfinished = (unfinished[-2000:] + chunk).split(b"\n")
            for line in filter(None, (line.decode(errors="replace").strip() for line in lines)):
                self._stderr.append(re.sub(r"^\[[^\]]*\] ", "", line))
                if line.startswith("DevTools listening on ") and not self._listening.done():
                    self._listening.set_result(line.split()[-1])
        if not self._listening.done():
            self._listening.set_result(None)


def _family(pid: int) -> list[psutil.Process]:
    try:
        process = psutil.Process(pid)
        return [process, *process.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []
