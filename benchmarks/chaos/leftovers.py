"""Processes and profiles that should not be there. Nothing here removes any."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.processes import ProcessTree
from benchmarks.waiting import until
from benchmarks.watched import Watched

GRACE_S = 10


def profiles(folder: Path) -> list[Path]:
    return sorted(folder.glob("tabyard-browser-*"))


def while_running(server: Watched, tree: ProcessTree, folder: Path, tabs: int) -> list[str]:
    """For a server at rest, whose every tab has just answered."""
    family = {server.process, *server.process.children(recursive=True)}
    found = []
    for process in tree.living():
        with suppress(psutil.NoSuchProcess):
            if process not in family:
                found.append(f"orphan: {_describe(process)}")
    for process in family:
        with suppress(psutil.NoSuchProcess):
            if process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE):
                found.append(_describe(process))
    browsers, renderers, folders = len(server.browsers()), len(server.renderers()), len(profiles(folder))
    # Each browser may hold a spare session.
    if renderers > tabs + browsers:
        found.append(f"{renderers} renderers for {tabs} tabs in {browsers} browsers")
    # Each browser comes with the process that clears up after it.
    if (children := len(server.process.children())) > 2 * browsers:
        found.append(f"{children} children of the server for {browsers} browsers")
    # Too few would mean that profiles go somewhere else, where this search cannot see them.
    if folders != browsers:
        found.append(f"{folders} profiles in {folder} for {browsers} browsers")
    return found


def after_exit(tree: ProcessTree, folder: Path) -> list[str]:
    found = [str(path) for path in sorted(folder.iterdir())]
    for process in tree.living():
        with suppress(psutil.NoSuchProcess):
            found.append(_describe(process))
    return found


async def lasting(search: Callable[[], list[str]]) -> list[str]:
    """What the search still finds when the grace is over."""
    found: list[str] = []

    async def is_clear() -> bool:
        found[:] = await asyncio.to_thread(search)
        return not found

    await until(is_clear, GRACE_S)
    return found


def _describe(process: psutil.Process) -> str:
    if process.status() == psutil.STATUS_ZOMBIE:
        return f"zombie process {process.pid} {process.name()}, child of {process.ppid()}"
    kind = next((word for word in " ".join(process.cmdline()).split() if word.startswith("--type=")), "")
    return f"{process.status()} process {process.pid} {process.name()} {kind}".strip()
