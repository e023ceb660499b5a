"""A form sent from lite is the one that Chromium sends, or is refused by name."""

import pytest

from tests.support.engines import server_fixture

server = server_fixture("--engine", "lite")
FORM = "<form method=post action=/got>"
ALIKE = {
    "two ticked radios": f"{FORM}<input type=radio name=r value=1 checked><input type=radio name=r value=2 checked>"
    "<button>Go</button></form>",
    "a submit with no value": f"{FORM}<input type=submit name=s aria-label=Go></form>",
    "another form's fields": f"{FORM}<input name=a value=1><button>Go</button></form><form><input name=b></form>",
}
MISNESTED = {
    "fields after it": f"<div>{FORM}<input name=a value=1><button>Go</button></div><input name=b value=2></form>",
    "around rows": f"<table>{FORM}<tr><td><input name=a value=1><td><button>Go</button></tr></form></table>",
}


@pytest.mark.parametrize("html", ALIKE.values(), ids=ALIKE)
def test_the_server_gets_the_same(agent, site, html):
    site.page("<p>Done</p>", "/got")
    for engine in ("lite", "chromium"):
        agent.open(site.page(html), engine=engine)
        agent.click("Go")
    lite, chromium = (hit.body for hit in site.hits("/got"))
    assert lite == chromium


@pytest.mark.parametrize("html", MISNESTED.values(), ids=MISNESTED)
def test_a_misnested_form_is_refused(agent, site, html):
    agent.open(site.page(html))
    assert "cannot send a form whose tags are out of order" in agent.error("click", selector="Go")
    assert site.hits("/got") == []


def test_going_back_to_a_forms_answer_is_refused(agent, site):
    site.page(f"<a href={site.page('<p>Further</p>')}>On</a>", "/got")
    agent.open(site.page(f"{FORM}<button>Go</button></form>"))
    agent.click("Go")
    agent.click("On")
    assert "cannot go back or forward to the answer to a form" in agent.error("interact", action="back")
    assert len(site.hits("/got")) == 1
