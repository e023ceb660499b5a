"""Two servers never hold one lock of a shared store. Each `Bucket` here stands for a server."""

import asyncio
import threading
from contextlib import suppress

import pytest

from tabyard.core.storage.bucket import Bucket
from tabyard.errors import StorageFailed

pytestmark = pytest.mark.long

KEY, LEASE_S = "store/caller/site-tokens/crm.lock", 2


class Server(Bucket):
    """Its changes to the store can be held up, or fail."""

    def __init__(self, url):
        super().__init__(url)
        self.is_cut_off = False
        self.may_go, self.is_held_up = threading.Event(), threading.Event()
        self.may_go.set()

    def _send(self):
        if self.is_cut_off:
            raise StorageFailed("the store is out of reach.")
        if not self.may_go.is_set():
            self.is_held_up.set()
            assert self.may_go.wait(60)

    def write(self, key, content):
        self._send()
        super().write(key, content)

    def delete(self, key):
        self._send()
        super().delete(key)

    def reserve(self, key):
        self._send()
        return super().reserve(key)


@pytest.fixture
def url(tmp_path):
    return tmp_path.as_uri()


async def gets_in(server):
    with suppress(TimeoutError):
        async with server.lock(KEY, LEASE_S):
            return True
    return False


@pytest.mark.smoke
def test_servers_take_turns_and_leave_little_behind(url):
    inside, most = [], []

    async def work(server):
        for _ in range(4):
            async with server.lock(KEY, 30):
                inside.append(server)
                await asyncio.to_thread(server.names, "store")
                most.append(len(inside))
                inside.remove(server)

    async def run():
        await asyncio.gather(*(work(Bucket(url)) for _ in range(4)))

    asyncio.run(run())
    assert most == [1] * 16
    assert len(Bucket(url).list_recursive("store")) <= 4


def test_a_slow_holder_keeps_the_lock_though_its_event_loop_is_blocked(url):
    async def run():
        async with Bucket(url).lock(KEY, LEASE_S):
            other = threading.Thread(target=lambda: outcomes.append(asyncio.run(gets_in(Bucket(url)))))
            other.start()
            other.join()
        outcomes.append(await gets_in(Bucket(url)))

    outcomes = []
    asyncio.run(run())
    assert outcomes == [False, True]


def test_a_holder_that_loses_the_store_is_stopped_before_another_takes_over(url):
    holder, events = Server(url), []

    async def hold(has_it):
        async with holder.lock(KEY, LEASE_S):
            holder.is_cut_off = True
            has_it.set()
            try:
                await asyncio.Event().wait()
            finally:
                events.append("stopped")

    async def run():
        holding = asyncio.create_task(hold(has_it := asyncio.Event()))
        await has_it.wait()
        async with Bucket(url).lock(KEY, LEASE_S):
            assert events == ["stopped"]
        with pytest.raises(TimeoutError, match="could not be renewed"):
            await holding

    asyncio.run(run())


def test_a_release_that_arrives_late_does_not_free_the_next_holders_lock(url):
    late = Server(url)

    async def hold():
        async with late.lock(KEY, LEASE_S):
            late.may_go.clear()

    async def run():
        releasing = asyncio.create_task(hold())
        await asyncio.to_thread(late.is_held_up.wait)
        async with Bucket(url).lock(KEY, LEASE_S):
            late.may_go.set()
            await releasing
            assert not await gets_in(Bucket(url))

    asyncio.run(run())


def test_a_request_that_arrives_after_others_had_their_turn_does_not_get_the_lock(url):
    late = Server(url)
    late.may_go.clear()

    async def run():
        asking = asyncio.create_task(gets_in(late))
        await asyncio.to_thread(late.is_held_up.wait)
        for _ in range(3):
            assert await gets_in(Bucket(url))
        async with Bucket(url).lock(KEY, LEASE_S):
            late.may_go.set()
            assert not await asking

    asyncio.run(run())
