"""The console's sign-in links."""

import asyncio

import pytest

from tabyard.core.settings import Settings
from tabyard.errors import Blocked
from tabyard.interfaces.console.access_tokens import ConsoleTokens

pytestmark = pytest.mark.unit


def test_of_requests_that_bring_one_link_at_once_one_is_signed_in(tmp_path):
    settings = Settings(data_dir=tmp_path)
    link = ConsoleTokens(settings).create_link("http://127.0.0.1", "local").partition("#link=")[2]

    async def redeem_at_once():
        return await asyncio.gather(*(ConsoleTokens(settings).redeem(link) for _ in range(8)), return_exceptions=True)

    assert [type(outcome) for outcome in asyncio.run(redeem_at_once()) if not isinstance(outcome, Blocked)] == [str]
