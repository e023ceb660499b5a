"""What every sandbox tier does for one browser. By itself it is the `chromium` and `none` tiers."""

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
    family: ProcessTree

    def __init__(self, scratch: BrowserTempDir) -> None:
        self.scratch = scratch
        self.entrance: ProxyListener = HostPorts()
        # The browser's own, besides what the tier gives it.
        self.variables: dict[str, str] = {}

    @property
    def starts_as(self) -> SystemUser | None:
        return self.scratch.user

    async def wrap(self, executable: Path, flags: list[str], with_pipes: bool) -> list[str]:
        """The command to start. With pipes, it speaks CDP on standard input and output."""
        return [*WITH_PIPES * with_pipes, str(await self._reachable(executable)), *flags]

    def environment(self) -> dict[str, str]:
        variables = {name: value for name, value in os.environ.items() if not name.upper().startswith("TABYARD_")}
        # libcurl would go round the proxy for the hosts in no_proxy.
        variables = {name: value for name, value in variables.items() if name.lower() != "no_proxy"} | self.variables
        variables["TMPDIR"] = str(self.scratch.home)
        if self.scratch.is_home:
            variables = {name: value for name, value in variables.items() if not name.startswith(("XDG_", "DBUS_"))}
            variables |= {"HOME": str(self.scratch.home), "XAUTHORITY": str(self.scratch.home / "display-key")}
            if "DISPLAY" in variables:
                with suppress(OSError):
                    key = Path(os.environ.get("XAUTHORITY") or Path.home() / ".Xauthority").read_bytes()
                    self.scratch.write(Path(variables["XAUTHORITY"]), key)
        return variables

    async def connect(self, pid: int) -> None:
        """Opens the way out, once the browser answers. `pid` is the command's own."""

    async def measure(self, look_for_new: bool) -> list[ResourceUsage]:
        return await asyncio.to_thread(self.family.measure, look_for_new)

    def end_page(self, pid: int) -> None:
        self.family.kill(pid)

    def close(self) -> None:
        self.entrance.close()

    async def _reachable(self, executable: Path) -> Path:
        """A browser in root's home cannot be run by another user, so that user gets a twin."""
        user = self.scratch.user
        if not user:
            return executable
        if user.can_reach(executable.resolve()):
            return executable if user.can_reach(executable) else executable.resolve()
        executable = executable.resolve()
        source, twin = program_files(executable), self.scratch.root / "program"
        if source == executable:
            twin.mkdir()
            shutil.copyfile(source, twin / source.name)
        else:
            await asyncio.to_thread(shutil.copytree, source, twin, copy_function=shutil.copyfile)
        for path in (twin, *twin.rglob("*")):
            path.chmod(0o755)
        return twin / executable.name


def program_files(executable: Path) -> Path:
    """The browser's own folder. For a launcher script, whose folder could hold anything, only the script."""
    return executable.parent if (executable.parent / "icudtl.dat").exists() else executable
