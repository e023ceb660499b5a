"""Holds one app and one MCP server in a loopback-only namespace."""

import asyncio
import importlib
import pkgutil
import shutil
import signal
from pathlib import Path

from benchmarks import isolation
from benchmarks.errors import SetupError
from benchmarks.install import HERE, install_vocabulary
from benchmarks.jobs import apps
from benchmarks.jobs.relay import Relay
from benchmarks.jobs.start import SCRIPT_TOOLS
from benchmarks.peers import DevTools, Playwright, Tabyard
from benchmarks.peers.base import Peer, Setup
from tabyard.browser.engines.local.find_browser import find_browser
from tabyard.core.settings import Settings
from tests.support.agent import TABYARD


class _Tabyard(Tabyard):
    options: tuple[str, ...] = ()

    def command(self) -> list[str]:
        folders = [f"--{name}={self.setup.home / name}" for name in ("uploads", "downloads")]
        return [*super().command(), *folders, *self.options]


class _Playwright(Playwright):
    def command(self) -> list[str]:
        return [*super().command(), f"--output-dir={self.setup.home / 'downloads'}"]


def serve(home: Path, app: str, server: str, group: str) -> None:
    names = [module.name for module in pkgutil.iter_modules(apps.__path__)]
    if app not in names:
        raise SetupError(f"There is no app {app}. The apps are: {', '.join(names)}.")
    module, folder = importlib.import_module(f"{apps.__name__}.{app}"), HERE / ".peers" / app
    kind = {"tabyard": _Tabyard, "playwright": _Playwright, "devtools": DevTools}[server]

    def install() -> None:
        install_vocabulary()
        kind.install()
        module.install(folder)

    isolation.enter("benchmarks.jobs", install)
    for name in ("uploads", "downloads"):
        (home / name).mkdir(parents=True)
    browser = Path(shutil.which(find_browser(Settings())) or "")
    with module.running(folder, home) as all_jobs:
        jobs = [job for job in all_jobs if job.group == group]
        if not jobs:
            raise SetupError(f"{app} has no jobs in the group {group}.")
        peer = kind(Setup(browser, Path(TABYARD), home))
        if isinstance(peer, _Tabyard):
            peer.options = getattr(module, "TABYARD_OPTIONS", ())
        asyncio.run(_relay(peer, app, jobs))


async def _relay(peer: Peer, app: str, jobs: list[apps.Job]) -> None:
    relay = Relay(peer, app, jobs)
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, relay.stopped.set)
    # A long script is one long line.
    listening = asyncio.start_unix_server(relay.answer, peer.setup.home / "socket", limit=2**24)
    async with peer.running(), await listening:
        tool = SCRIPT_TOOLS[peer.name]
        if tool not in [offered.name for offered in peer.tools]:
            raise SetupError(f"{peer.name} does not offer its script tool, `{tool}`.")
        print(f"Ready: {len(jobs)} jobs in {app}, through {peer.name}.", flush=True)
        await relay.stopped.wait()
