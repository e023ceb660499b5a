"""A browser that is stopped as it starts."""

import asyncio
from pathlib import Path

import psutil

from tabyard.browser.engines.local.local_browser import starting_process
from tabyard.browser.engines.local.resource_usage import ProcessTree
from tests.support.probes import eventually, kill, running
from tests.support.watched_server import open_home, script


def test_no_child_gets_away_between_the_listing_and_the_kill(monkeypatch):
    """As bubblewrap does, the program forks a child that leaves its group. It does so at the worst moment."""
    look, children = ProcessTree._look, []

    async def start_and_stop(home):
        program = Path(script(home / "browser", f"until [ -e {home}/listed ]; do :; done; setsid sleep 90 & wait"))
        async with starting_process(program, "none") as process:
            await process.start(program, [], by_pipe=True)
        head = psutil.Process(process.pid)

        def have_left():
            children[:] = [child for child in head.children() if child.name() == "sleep"]
            return children

        def look_slowly(family):
            members = look(family)
            (home / "listed").touch()
            assert eventually(lambda: head.status() == psutil.STATUS_STOPPED or have_left())
            return members

        monkeypatch.setattr(ProcessTree, "_look", look_slowly)
        await process.stop()
        assert eventually(lambda: not running([head]))

    try:
        with open_home() as home:
            asyncio.run(start_and_stop(home))
        assert eventually(lambda: not running(children), 5)
    finally:
        kill(children)
