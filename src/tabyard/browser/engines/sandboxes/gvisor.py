"""The gVisor tier: the browser on a kernel that runs in user space, with no network but a bridge to the proxy."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import sys
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from tabyard.browser.engines.local.find_program import find_program
from tabyard.browser.engines.local.resource_usage import ResourceUsage
from tabyard.browser.engines.local.temp_dir import BrowserTempDir, SystemUser
from tabyard.browser.engines.sandboxes.base import WITH_PIPES, Sandbox
from tabyard.browser.engines.sandboxes.mounts import Mounts, is_visible, mounts_for
from tabyard.browser.network.proxy_listeners import SANDBOX_PORT, SandboxAddresses
from tabyard.errors import BrowserUnavailable

_BRIDGE = Path(__file__).with_name("scripts") / "bridge.py"
_BRIDGE_INSIDE = "/run/bridge"
_OPTIONS = ("--ignore-cgroups", "--network=none")
_REPORT_TIMEOUT_S = 5
_MAX_REPORT_BYTES = 2**20


class Gvisor(Sandbox):
    proxy_listener: SandboxAddresses

    def __init__(self, temp_dir: BrowserTempDir) -> None:
        super().__init__(temp_dir)
        self.proxy_listener = SandboxAddresses()
        self._folder = temp_dir.root / "bridge"
        self._listening: socket.socket | None = None
        self._control: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    @property
    def starts_as(self) -> SystemUser | None:
        """runsc starts as root, and drops the privileges itself."""
        return None

    async def wrap(self, executable: Path, flags: list[str], with_pipes: bool) -> list[str]:
        runsc = find_program("runsc")
        python = shutil.which("python3", path="/usr/bin:/usr/local/bin")
        if not runsc:
            raise BrowserUnavailable("gVisor is not installed. Install runsc, or change --sandbox.")
        if not python or not is_visible(Path(python).resolve()):
            raise BrowserUnavailable("gVisor's bridge needs python3 in /usr/bin. Install it, or change --sandbox.")
        if not self.temp_dir.user:
            raise BrowserUnavailable("the gVisor tier needs root. Start Tabyard as root, or change --sandbox.")
        self._folder.mkdir()
        self._folder.chmod(0o755)
        Path(shutil.copyfile(_BRIDGE, self._folder / _BRIDGE.name)).chmod(0o644)
        await self.proxy_listener.listen_behind_bridge(self._listen("proxy"))
        self._listening = self._listen("control")
        mounts = mounts_for(await self._reachable(executable), self.temp_dir)
        mounts.variables |= self.variables
        mounts.readable[_BRIDGE_INSIDE] = str(self._folder)
        bridge = [python, "-IS", f"{_BRIDGE_INSIDE}/{_BRIDGE.name}", _BRIDGE_INSIDE, str(SANDBOX_PORT)]
        bundle = self.temp_dir.root / "bundle"
        _write_bundle(bundle, mounts, [*bridge, *WITH_PIPES, str(mounts.executable), *flags], self.temp_dir.user)
        return [
            str(runsc),
            f"--root={bundle / 'state'}",
            *_OPTIONS,
            *await _version_options(runsc),
            # Without pipes, the browser makes a socket of its own in its home folder.
            "--host-uds=open" if with_pipes else "--host-uds=all",
            "run",
            f"--bundle={bundle}",
            self.temp_dir.root.name[-8:],
        ]

    def environment(self) -> dict[str, str]:
        return {"PATH": os.defpath}

    async def connect(self, pid: int) -> None:
        assert self._listening
        with self._listening:
            connection, _ = await asyncio.get_running_loop().sock_accept(self._listening)
        self._control = await asyncio.open_connection(sock=connection, limit=_MAX_REPORT_BYTES)

    async def measure(self, look_for_new: bool) -> list[ResourceUsage]:
        assert self._control
        reader, writer = self._control
        writer.write(b"\n")
        try:
            return self._report.validate_json(await asyncio.wait_for(reader.readline(), _REPORT_TIMEOUT_S))
        except (OSError, ValueError):
            return []

    @cached_property
    def _report(self) -> TypeAdapter[list[ResourceUsage]]:
        return TypeAdapter(list[ResourceUsage])

    def end_page(self, pid: int) -> None:
        assert self._control
        self._control[1].write(b"%d\n" % pid)

    def close(self) -> None:
        super().close()
        if self._listening:
            self._listening.close()
        if self._control:
            self._control[1].close()

    def _listen(self, name: str) -> socket.socket:
        if sys.platform != "linux":
            raise OSError("gVisor needs Linux")
        listening = socket.create_server(str(self._folder / name), family=socket.AF_UNIX)
        listening.setblocking(False)
        (self._folder / name).chmod(0o666)
        return listening


async def _version_options(runsc: Path) -> list[str]:
    """The options that only some releases of runsc know, and that this one lists."""
    process = await asyncio.create_subprocess_exec(
        runsc, "flags", stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    listing, _ = await process.communicate()
    # By default, recent ones leave a namespace mounted in their state folder, which then cannot be removed.
    return ["--gofer-network-namespace=new"] if b"-gofer-network-namespace" in listing else []


def _write_bundle(bundle: Path, mounts: Mounts, command: list[str], user: SystemUser) -> None:
    """Write an OCI bundle, whose root holds nothing but links and mount points."""
    root = bundle / "root"
    for inside in (*mounts.links, *mounts.readable, *mounts.writable):
        (root / inside[1:]).parent.mkdir(parents=True, exist_ok=True)
    for folder in (root, *root.rglob("*")):
        folder.chmod(0o755)
    for inside, target in mounts.links.items():
        (root / inside[1:]).symlink_to(target)
    mount_specs: list[dict[str, Any]] = [{"destination": "/proc", "type": "proc", "source": "proc"}]
    mount_specs += [
        {"destination": path, "type": "tmpfs", "source": "tmpfs", "options": ["mode=1777"]}
        for path in ("/tmp", "/dev/shm")
    ]
    mount_specs += [
        {"destination": inside, "type": "bind", "source": outside, "options": ["rbind", mode]}
        for mode, table in (("ro", mounts.readable), ("rw", mounts.writable))
        for inside, outside in table.items()
    ]
    spec = {
        "ociVersion": "1.0.0",
        "hostname": "tabyard",
        "root": {"path": str(root), "readonly": True},
        "mounts": mount_specs,
        "process": {
            "args": command,
            "cwd": "/",
            "noNewPrivileges": True,
            "env": [f"{name}={value}" for name, value in mounts.variables.items()],
            "user": {"uid": user.uid, "gid": user.gid},
        },
        "linux": {"namespaces": [{"type": kind} for kind in ("pid", "network", "ipc", "uts", "mount")]},
    }
    (bundle / "config.json").write_text(json.dumps(spec), encoding="utf-8")
