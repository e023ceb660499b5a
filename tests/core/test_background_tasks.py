"""The tasks that run in the background."""

import asyncio
from contextvars import ContextVar

import pytest

from tabyard.core.background_tasks import BackgroundTasks

pytestmark = pytest.mark.unit


def test_a_task_leaves_the_context_behind_unless_asked():
    caller = ContextVar("caller", default="nobody")

    async def read():
        return caller.get()

    async def main():
        caller.set("ada")
        tasks = BackgroundTasks()
        return await tasks.start(read()), await tasks.start(read(), inherit_context=True)

    assert asyncio.run(main()) == ("nobody", "ada")


def test_a_failure_is_logged_unless_its_owner_reports_it(caplog):
    async def fail(message):
        raise ValueError(message)

    async def main():
        tasks = BackgroundTasks()
        tasks.start(fail("logged"))
        tasks.start(fail("reported"), log_failure=False)
        await tasks.wait()

    asyncio.run(main())
    assert [str(record.exc_info[1]) for record in caplog.records] == ["logged"]


def test_closing_cancels_what_a_wait_left_running(caplog):
    async def main():
        tasks = BackgroundTasks()
        endless = tasks.start(asyncio.Event().wait())
        await tasks.wait(timeout=0)
        assert list(tasks) == [endless]
        await tasks.close()
        assert endless.cancelled() and not tasks

    asyncio.run(main())
    assert not caplog.records
