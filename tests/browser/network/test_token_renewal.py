"""Renewing a site's OAuth token, against an issuer that the test answers for."""

import asyncio
import json
import re

import pytest

from tabyard.browser.network.oauth_site_tokens import KIND, SiteTokens
from tabyard.core.redaction.redactor import Redactor
from tabyard.core.settings import Settings
from tabyard.core.storage.encrypted_store import EncryptedStore

pytestmark = pytest.mark.unit


def test_a_cancelled_call_does_not_spend_the_refresh_token_for_nothing(tmp_path):
    bodies, was_asked, may_answer = [], asyncio.Event(), asyncio.Event()

    async def issue(reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        bodies.append(await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1])))
        token = json.dumps({"access_token": f"access-{len(bodies)}", "refresh_token": "second", "expires_in": 3600})
        was_asked.set()
        await may_answer.wait()
        writer.write(f"HTTP/1.1 200 OK\r\nContent-Length: {len(token)}\r\n\r\n{token}".encode())
        writer.close()

    async def cancel_then_ask_again():
        async with await asyncio.start_server(issue, "127.0.0.1", 0) as issuer, asyncio.timeout(60):
            url = f"http://127.0.0.1:{issuer.sockets[0].getsockname()[1]}"
            site = {"grant": "authorization_code", "token_url": url, "authorize_url": url, "client_id": "tabyard"}
            settings = Settings(data_dir=tmp_path, site_oauth={"crm": site | {"origins": [url]}})
            store = EncryptedStore(settings)
            store.put("local", KIND, "crm", {"access_token": "old", "refresh_token": "first", "expires_at": 1})
            tokens = SiteTokens(settings, "local", Redactor())
            cancelled = asyncio.create_task(tokens.access_token("crm"))
            await was_asked.wait()
            cancelled.cancel()
            await asyncio.wait([cancelled])
            may_answer.set()
            token, _ = await tokens.access_token("crm")
            return token, store.get("local", KIND, "crm")["refresh_token"]

    assert asyncio.run(cancel_then_ask_again()) == ("access-1", "second")
    assert len(bodies) == 1 and b"refresh_token=first" in bodies[0]
