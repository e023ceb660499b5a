"""Runs the programs that `make cluster` installs."""

import os
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.interfaces.cluster.rig.waiting import wait_for

ROOT = Path(__file__).resolve().parents[4]
BIN = ROOT / ".tools/cluster/bin"

# A parent-death signal comes when the spawning thread ends, so one lasting thread spawns every server.
_spawner = ThreadPoolExecutor(1, "spawner")


class CommandFailed(Exception):
    pass


def require_isolation():
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise RuntimeError(
            "The test cluster starts only in a network namespace with nothing but loopback. "
            "Use make test-cluster, or put sh tests/interfaces/cluster/rig/isolated.sh before the command."
        )


def _path_of(program):
    if not (BIN / program).exists():
        raise RuntimeError(f"{program} is not installed. Run make cluster.")
    return str(BIN / program)


def run(program, *args, home, env=None, input=None, timeout=120):
    """Returns its standard output. It sees none of the user's variables or configuration."""
    done = subprocess.run(
        [_path_of(program), *map(str, args)],
        env={"HOME": str(home), "PATH": str(BIN), **(env or {})},
        input=input or "",
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    if done.returncode:
        raise CommandFailed(f"{program} {' '.join(map(str, args))}:\n{done.stdout}{done.stderr}")
    return done.stdout


class Servers:
    """Programs that run in one folder, and log there, until `kill` or the end of this process."""

    def __init__(self, folder):
        self._folder = folder
        self._running = {}

    def start(self, program, *args, own_tmp=False):
        launcher = ["setpriv", "--pdeathsig", "KILL"]
        if own_tmp:
            launcher = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--tmpfs", "/tmp"]
            launcher += ["--ro-bind", BIN, BIN, "--bind", self._folder, self._folder]
        with (self._folder / f"{program}.log").open("ab") as log:
            self._running[program] = _spawner.submit(
                subprocess.Popen,
                [*launcher, _path_of(program), *args],
                cwd=self._folder,
                env={"HOME": str(self._folder), "PATH": "/usr/bin:/bin"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            ).result()

    def wait_for(self, check, what):
        """Fails at once, with its log, if a server exits."""

        def checked():
            for program, process in self._running.items():
                if process.poll() is not None:
                    log = (self._folder / f"{program}.log").read_text(errors="replace")
                    raise RuntimeError(f"{program} exited with {process.returncode}:\n{log[-3000:]}")
            return check()

        return wait_for(checked, f"{what}; the logs are in {self._folder}", 180)

    def signal(self, program, number):
        self._running[program].send_signal(number)

    def kill(self):
        for process in self._running.values():
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
        for process in self._running.values():
            process.wait()
        self._running.clear()
