"""Stand-ins for the browser extension and for an OAuth issuer."""

import hmac
import json
import socket
from urllib.parse import parse_qsl

from websockets.sync.client import connect

from tabyard.browser.engines.user_browser.pairing import PROTOCOL

_EXTENSION = "chrome-extension://" + "a" * 32


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def greet_as_extension(port, path, secret):
    """Checks the server's proof, gives its own, and returns the key that follows from them."""
    with connect(f"ws://127.0.0.1:{port}{path}", origin=_EXTENSION, proxy=None) as line:
        line.send(json.dumps({"protocol": PROTOCOL, "nonce": "ours"}))
        answer = json.loads(line.recv(60))

        def proof(role):
            return hmac.new(secret.encode(), f"{role}|{port}|ours|{answer['nonce']}".encode(), "sha256").hexdigest()

        assert answer["proof"] == proof("server")
        line.send(json.dumps({"proof": proof("extension")}))
        assert line.recv(60) == "{}"
        return proof("key")


def issuer_on(site):
    """Serves a token endpoint whose tokens name what was traded for them. Returns the `site_oauth` setting."""

    def issue(request):
        form = dict(parse_qsl(request.body.decode()))
        seconds = 3600 if "refresh_token" in form else 1
        token = {"access_token": f"for-{form.get('refresh_token', 'code')}", "refresh_token": "stored-refresh-token"}
        body = json.dumps(token | {"token_type": "Bearer", "expires_in": seconds}).encode()
        request.reply(body, headers={"Content-Type": "application/json"})

    site.routes["/token"] = issue
    urls = {"authorize_url": site.url + "/authorize", "token_url": site.url + "/token", "origins": [site.url]}
    return json.dumps({"shop": {"grant": "authorization_code", "client_id": "tabyard", **urls}})
