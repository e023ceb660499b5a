"""The bubblewrap tier: the browser in namespaces of its own, with Chromium's sandbox on inside them."""

import asyncio
import socket
import subprocess
import sys
from pathlib import Path

import psutil

from tabyard.browser.engines.local.find_program import find_program
from tabyard.browser.engines.local.temp_dir import BrowserTempDir
from tabyard.browser.engines.sandboxes.base import WITH_PIPES, Sandbox
from tabyard.browser.engines.sandboxes.mounts import mounts_for
from tabyard.browser.network.proxy_listeners import SANDBOX_PORT, SandboxAddresses
from tabyard.errors import BrowserUnavailable

_LISTEN_INSIDE = Path(__file__).with_name("scripts") / "listen_inside.py"
# User namespaces stay allowed inside, since Chromium's own sandbox is made of them.
_OPTIONS = ("--unshare-all", "--unshare-user", "--uid", "65534", "--gid", "65534", "--cap-drop", "ALL")
_LIFETIME = ("--die-with-parent", "--new-session")
_OWN_FOLDERS = ("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/dev/shm", "--tmpfs", "/tmp")


class Bubblewrap(Sandbox):
    proxy_listener: SandboxAddresses

    def __init__(self, temp_dir: BrowserTempDir) -> None:
        super().__init__(temp_dir)
        self.proxy_listener = SandboxAddresses()
        self._variables: dict[str, str] = {}

    async def wrap(self, executable: Path, flags: list[str], with_pipes: bool) -> list[str]:
        if not (bwrap := find_program("bwrap")):
            raise BrowserUnavailable(
                "bubblewrap is not installed. Install the bubblewrap package, or change --sandbox."
            )
        mounts = mounts_for(await self._reachable(executable), self.temp_dir)
        self._variables = mounts.variables | self.variables
        command = [*WITH_PIPES, str(bwrap), *_OPTIONS, *_LIFETIME, "--hostname", "tabyard", *_OWN_FOLDERS]
        for option, table in (("--ro-bind", mounts.readable), ("--bind", mounts.writable), ("--symlink", mounts.links)):
            command += [word for inside, outside in table.items() for word in (option, outside, inside)]
        return [*command, "--remount-ro", "/", "--chdir", "/", str(mounts.executable), *flags]

    def environment(self) -> dict[str, str]:
        # Not --clearenv: bubblewrap's own process is inside too, and would show what it was started with.
        return self._variables

    async def connect(self, pid: int) -> None:
        if sys.platform != "linux":
            return
        if not (children := psutil.Process(pid).children()):
            raise EOFError
        ours, theirs = socket.socketpair()
        with ours, theirs:
            helper = await asyncio.create_subprocess_exec(
                *(sys.executable, "-IS", _LISTEN_INSIDE, str(children[0].pid), str(SANDBOX_PORT)),
                stdin=subprocess.DEVNULL,
                stdout=theirs.fileno(),
                stderr=subprocess.PIPE,
            )
            _, stderr = await helper.communicate()
            if helper.returncode:
                cause = stderr.decode(errors="replace").strip().rpartition("\n")[2]
                raise BrowserUnavailable(f"the proxy cannot listen inside bubblewrap: {cause}. Change --sandbox.")
            descriptor = socket.recv_fds(ours, 1, 1)[1][0]
        listening = socket.socket(fileno=descriptor)
        listening.set_inheritable(False)
        await self.proxy_listener.listen_inside(listening)
