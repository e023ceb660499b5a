"""The reaper, which kills a browser and removes its temp dir if the server dies.

It is a tiny process that waits on a pipe from the server. Even SIGKILL closes that pipe.
"""

import asyncio
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

if sys.platform == "win32":
    from tabyard.browser.engines.local import windows_job

_REAP_S = 5
# Dying processes can still write, so the removal is retried until the folder stays gone.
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

    def wrap_command(self, command: list[str]) -> list[str]:
        """Wrap the browser's command so that it first writes its process group to a file.

        The reaper reads that only if the server is killed before `watch`, when no page can have rewritten it.
        """
        if sys.platform == "win32":
            return command
        return ["/bin/sh", "-c", 'echo $$ >"$0" && exec "$@"', str(self._folder / "home" / "group"), *command]

    def watch(self, pid: int) -> None:
        """Tell the reaper which process to kill. That process must lead its own group."""
        if sys.platform == "win32":
            self._job = windows_job.create_job_for(pid)
        elif self._process.stdin:
            self._process.stdin.write(b"%d\n" % pid)

    async def dismiss(self) -> None:
        """Stop the reaper, once the server has cleaned up by itself."""
        if sys.platform == "win32" and self._job:
            windows_job.close(self._job)
        with suppress(ProcessLookupError):
            self._process.kill()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._process.communicate(b""), _REAP_S)
