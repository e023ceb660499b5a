"""The faults. Each victim is a descendant of the server, and is reached by its process id."""

import signal
import subprocess
import time
from contextlib import suppress

import psutil

from benchmarks.watched import Watched

KILL_BROWSER = "kill browser"
HOG = "hog page"
KINDS = ("kill renderer", "stop renderer", "starve renderer", KILL_BROWSER, "stop browser", "starve browser", HOG)

_SIGNALS = {"kill": signal.SIGKILL, "stop": signal.SIGSTOP}
# Far below what any of them holds, so that its next request for memory fails. Linux ignores a limit of 0.
_STARVED_BYTES = 2**20


def strike(server: Watched, kind: str, choice: float) -> float | None:
    """`choice`, from 0 to 1, picks the victim. Returns the moment, or None if there was no victim to strike."""
    harm, target = kind.split()
    if victims := server.browsers() if target == "browser" else server.renderers():
        victim = victims[int(choice * len(victims))]
        moment = time.monotonic()
        with suppress(psutil.NoSuchProcess):
            if harm == "starve":
                return moment if _starve(victim) else None
            victim.send_signal(_SIGNALS[harm])
            return moment
    return None


def _starve(victim: psutil.Process) -> bool:
    # As the victim's own user: root in a container may not set the limits of another user's process.
    command = ["prlimit", f"--pid={victim.pid}", f"--data={_STARVED_BYTES}", "--core=0"]
    owner = {"user": victim.uids().real, "group": victim.gids().real}
    return subprocess.run(command, capture_output=True, timeout=10, check=False, **owner).returncode == 0
