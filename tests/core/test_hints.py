"""Advice names only tools that its caller has, and nothing else in a reply changes for that."""

import pytest

from tests.support.agent import serving
from tests.support.probes import attachment


@pytest.fixture(scope="module")
def intent_only(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("home"), "--tools", "intent", "--no-semantic") as agent:
        yield agent


@pytest.mark.parametrize("name", ["db-snapshot.sql", "data snapshot.csv", "open_page.txt"])
def test_a_download_is_reported_under_its_own_name(intent_only, site, name):
    attachment(site, "/file", name)
    intent_only.navigate(url=site.page('<a href="/file">Get</a>'))
    assert f"Downloaded {intent_only.downloads / name} " in intent_only.act(action="click Get")
    assert (intent_only.downloads / name).read_bytes() == b"content"


def test_advice_names_the_tools_of_the_intent_set(intent_only, site):
    intent_only.navigate(url=site.page("<button onclick=\"confirm('Sure?')\">Go</button>"))
    assert "Use observe for current refs." in intent_only.error("act", action="click e999")
    assert 'Answer it with act "accept dialog" or "dismiss dialog".' in intent_only.act(action="click Go")
    assert "Dismissed the dialog." in intent_only.act(action="dismiss dialog")
