"""A worker's session when its gateway hangs up, with no cluster and no browser."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest

from tabyard.browser.network.dialer import Dialer
from tabyard.core.settings import Settings
from tabyard.interfaces.cluster import wire_protocol as wire
from tabyard.interfaces.cluster.worker import checkpoint
from tabyard.interfaces.cluster.worker.server import dispatcher_for
from tabyard.interfaces.cluster.worker.session import WorkerSession

pytestmark = pytest.mark.unit

HELLO = wire.HelloMessage(
    caller="local", session="default", proxy=([], 0, ""), secret_origins={}, token_origins={}, signs=False
)
# With no page open, this fails at once.
CALL = wire.CallMessage(tool="snapshot", arguments={}, tool_sets=None, can_ask=False, answer=None, flow=None)


class Channel(wire.MessageChannel):
    """One end of a connection in memory. It takes None for the other end hanging up."""

    def __init__(self, incoming, outgoing):
        self._incoming, self.send_raw = incoming, outgoing.put

    async def receive_raw(self):
        if (message := await self._incoming.get()) is None:
            raise wire.ProtocolViolation("the connection closed")
        return message


@pytest.fixture
def worker(tmp_path, monkeypatch):
    # A worker sets this for its whole process.
    monkeypatch.setattr(Dialer, "outer_proxy", None)

    @asynccontextmanager
    async def running():
        dispatcher = dispatcher_for(Settings(data_dir=tmp_path, pod_uid="pod", audit="off"))
        try:
            async with asyncio.timeout(60):
                yield WorkerSession(dispatcher)
        finally:
            await dispatcher.close()

    return running


@asynccontextmanager
async def gateway_to(session):
    """A gateway's channel after its Hello. It hangs up at the end, and waits until the worker has noticed."""
    to_worker, to_gateway = asyncio.Queue(), asyncio.Queue()
    handling = asyncio.create_task(session.handle_call(Channel(to_worker, to_gateway)))
    gateway = Channel(to_gateway, to_worker)
    await gateway.send(HELLO)
    await gateway.receive(wire.StateMessage)
    yield gateway
    await gateway.send_raw(None)
    await asyncio.gather(handling, return_exceptions=True)


def test_a_checkpoint_is_sent_again_if_the_store_may_have_another(worker, monkeypatch):
    async def checkpoint_after(session, state, is_confirmed):
        monkeypatch.setattr(checkpoint, "capture", lambda *_: {"state": state})
        async with gateway_to(session) as gateway:
            await gateway.send(CALL)
            await gateway.receive(wire.ReplyMessage)
            _flow, content = await gateway.receive_blob(), await gateway.receive_blob()
            if is_confirmed:
                await gateway.send(wire.DoneMessage(is_stored=True))
        return json.loads(content)["state"] if content else None

    async def exchange():
        # Another open call keeps the pod, which has no page.
        async with worker() as session, gateway_to(session):
            calls = [("a", True), ("a", True), ("b", False), ("a", True), ("a", True)]
            return [await checkpoint_after(session, *call) for call in calls]

    assert asyncio.run(exchange()) == ["a", None, "b", "a", None]


def test_a_resource_that_breaks_off_leaves_no_file(worker, tmp_path):
    async def exchange():
        async with worker() as session, gateway_to(session) as gateway:
            await gateway.send(CALL)
            await gateway.send(wire.GivenMessage(number=0))
            await gateway.send_raw(b"the start of an upload")

    asyncio.run(exchange())
    assert [path.name for path in tmp_path.iterdir() if path.is_file()] == ["claimed"]
