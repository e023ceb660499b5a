"""Clients of the DevTools endpoint, and a look at the processes behind it."""

import itertools
import json
from contextlib import contextmanager, suppress

import psutil
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.support.http_server import PATIENCE_S, eventually


def endpoint_of(server, query=""):
    return f"ws://127.0.0.1:{server.port}/cdp{query}"


class RawClient:
    """Speaks the protocol without a library."""

    def __init__(self, socket):
        self.socket, self.events, self._ids = socket, [], itertools.count(1)

    def reply(self, method, session=None, **params):
        command = {"id": next(self._ids), "method": method, "params": params}
        self.socket.send(json.dumps(command | ({"sessionId": session} if session else {})))
        while "id" not in (message := json.loads(self.socket.recv(PATIENCE_S))):
            self.events.append(message)
        assert message["id"] == command["id"], message
        return message

    def call(self, method, session=None, **params):
        reply = self.reply(method, session, **params)
        assert "result" in reply, reply
        return reply["result"]

    def pages(self):
        return [each for each in self.call("Target.getTargets")["targetInfos"] if each["type"] == "page"]

    def attach(self):
        """The session of the first page."""
        return self.call("Target.attachToTarget", targetId=self.pages()[0]["targetId"], flatten=True)["sessionId"]

    def close_reason(self):
        """Waits until the server closes the connection."""
        with pytest.raises(ConnectionClosed) as closed:
            while True:
                self.socket.recv(PATIENCE_S)
        return closed.value.rcvd.reason


@contextmanager
def raw_client(server, query="", token=None, **headers):
    headers |= server.bearer(token)
    url = endpoint_of(server, query)
    with connect(url, additional_headers=headers, proxy=None, max_size=None, open_timeout=PATIENCE_S) as socket:
        yield RawClient(socket)


def refusal(server, query="", token=None, **headers):
    """The status and the text with which a connection is refused."""
    with pytest.raises(InvalidStatus) as refused, raw_client(server, query, token, **headers):
        pass
    return refused.value.response.status_code, bytes(refused.value.response.body).decode()


def closing_record(server, client):
    """The audit log's last line for the connection whose User-Agent was `client`."""
    (opened,) = eventually(lambda: server.audited(tool="cdp_connect", client=client), "the first record")
    return eventually(lambda: server.audited(tool="cdp_close", session=opened["session"]), "the last record")[0]


def processes_by_folder(server):
    """The processes under the server, by the temp dir of the browser that they belong to."""
    found = {}
    for child in psutil.Process(server.process.pid).children():
        with suppress(psutil.Error):
            family = [child, *child.children(recursive=True)]
            for word in child.cmdline():
                if word.startswith("--user-data-dir="):
                    found[word.partition("=")[2].removesuffix("/home/profile")] = family
    return found
