"""Ends a browser and removes its folder when the server is gone, however it went.

The reaper is a tiny process that waits on a pipe from the server. Even SIGKILL closes that pipe.
"""

import asyncio
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

_REAP_S = 5
# Dying processes can still write, so the removal is tried until it holds.
_POSIX = """
trap '' HUP INT TERM
if read -r group; then read -r _; else sleep 1; read -r group <"$1/home/group"; fi
[ "$group" -gt 1 ] && kill -s KILL -- "-$group"
for _ in 1 2 3 4 5; do rm -rf -- "$1"; sleep 1; [ -e "$1" ] || break; done
"""
_WINDOWS = """
import os, shutil, sys, time
sys.stdin.read()
for _ in range(10):
    if os.path.exists(sys.argv[1]):
        time.sleep(1)
        shutil.rmtree(sys.argv[1], ignore_errors=True)
"""


class Reaper:
    def __init__(self, process: asyncio.subprocess.Process, folder: Path) -> None:
        self._process, self._folder = process, folder
        self._job: int | None = None

    @classmethod
    async def start(cls, folder: Path) -> "Reaper":
        command = (
            [sys.executable, "-IS", "-c", _WINDOWS] if sys.platform == "win32" else ["/bin/sh", "-c", _POSIX, "sh"]
        )
        process = await asyncio.create_subprocess_exec(
            *command,
            str(folder),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=folder.anchor,
            start_new_session=True,
        )
        return cls(process, folder)

    def announcing(self, command: list[str]) -> list[str]:
        """The server may be killed before `watch`. Only then is this note read, so no page can have rewritten it."""
        if sys.platform == "win32":
            return command
        return ["/bin/sh", "-c", 'echo $$ >"$0" && exec "$@"', str(self._folder / "home" / "group"), *command]

    def watch(self, pid: int) -> None:
        """The process must lead its own group."""
        if sys.platform == "win32":
            from tabyard.browser.engines.local import windows_job

            self._job = windows_job.enclose(pid)
        elif self._process.stdin:
            self._process.stdin.write(b"%d\n" % pid)

    async def dismiss(self) -> None:
        """For when the server has tidied up by itself."""
        if sys.platform == "win32" and self._job:
            from tabyard.browser.engines.local import windows_job

            windows_job.close(self._job)
        with suppress(ProcessLookupError):
            self._process.kill()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._process.communicate(b""), _REAP_S)
