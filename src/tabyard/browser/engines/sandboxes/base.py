"""The base class of the sandbox tiers."""

import asyncio
import os
import shutil
from contextlib import suppress
from pathlib import Path

from tabyard.browser.engines.local.resource_usage import ProcessTree, ResourceUsage
from tabyard.browser.engines.local.temp_dir import BrowserTempDir, SystemUser
from tabyard.browser.network.proxy_listeners import HostPorts, ProxyListener

# The browser wants its pipes as descriptors 3 and 4, and subprocess can only place 0, 1 and 2.
WITH_PIPES = ("/bin/sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh")


class Sandbox:
    """Confines one browser. This base class adds no confinement, and serves the `chromium` and `none` tiers."""

    process_tree: ProcessTree

    def __init__(self, temp_dir: BrowserTempDir) -> None:
        self.temp_dir = temp_dir
        self.proxy_listener: ProxyListener = HostPorts()
        # Environment variables that the engine needs, besides those that the tier sets.
        self.variables: dict[str, str] = {}

    @property
    def starts_as(self) -> SystemUser | None:
        return self.temp_dir.user

    async def wrap(self, executable: Path, flags: list[str], with_pipes: bool) -> list[str]:
        """The command that starts the browser in this sandbox. With pipes, it speaks CDP on stdin and stdout."""
        command = [str(await self._reachable(executable)), *flags]
        return [*WITH_PIPES, *command] if with_pipes else command

    def environment(self) -> dict[str, str]:
        variables = {name: value for name, value in os.environ.items() if not name.upper().startswith("TABYARD_")}
        # libcurl would bypass the proxy for the hosts in no_proxy.
        variables = {name: value for name, value in variables.items() if name.lower() != "no_proxy"}
        variables |= {"TMPDIR": str(self.temp_dir.home)} | self.variables
        if self.temp_dir.overrides_home:
            variables = {name: value for name, value in variables.items() if not name.startswith(("XDG_", "DBUS_"))}
            variables |= {"HOME": str(self.temp_dir.home), "XAUTHORITY": str(self.temp_dir.home / "display-key")}
            if "DISPLAY" in variables:
                with suppress(OSError):
                    key = Path(os.environ.get("XAUTHORITY") or Path.home() / ".Xauthority").read_bytes()
                    self.temp_dir.write(Path(variables["XAUTHORITY"]), key)
        return variables

    async def connect(self, pid: int) -> None:
        """Connect the sandbox to the egress proxy, once the browser answers. `pid` is the wrapped command's."""

    async def measure(self, look_for_new: bool) -> list[ResourceUsage]:
        return await asyncio.to_thread(self.process_tree.measure, look_for_new)

    def end_page(self, pid: int) -> None:
        self.process_tree.kill(pid)

    def close(self) -> None:
        self.proxy_listener.close()

    async def _reachable(self, executable: Path) -> Path:
        """A path at which the browser's user can run the browser. One in root's home is copied for that."""
        user = self.temp_dir.user
        if not user:
            return executable
        if user.can_reach(executable.resolve()):
            return executable if user.can_reach(executable) else executable.resolve()
        executable = executable.resolve()
        source = program_files(executable)
        copy = self.temp_dir.root / "program"
        if source == executable:
            copy.mkdir()
            shutil.copyfile(source, copy / source.name)
        else:
            await asyncio.to_thread(shutil.copytree, source, copy, copy_function=shutil.copyfile)
        for path in (copy, *copy.rglob("*")):
            path.chmod(0o755)
        return copy / executable.name


def program_files(executable: Path) -> Path:
    """The files that the browser needs: its folder, unless it is a launcher script, whose folder may hold anything."""
    return executable.parent if (executable.parent / "icudtl.dat").exists() else executable
