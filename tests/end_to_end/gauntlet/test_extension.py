"""Pair, share, run the gauntlet and revoke, by keyboard, in a Chromium that has no debugging port or pipe."""

import pytest

from tests.end_to_end.gauntlet.cases import CASES, check_case
from tests.support.agent import serving
from tests.support.desktop import free_port, sharing
from tests.support.site import Site

pytestmark = [pytest.mark.long, pytest.mark.starts_first, pytest.mark.needs("display")]


@pytest.fixture(scope="module")
def port():
    return free_port()


@pytest.fixture(scope="module")
def person(home, port):
    # One case works in a popup of another site.
    with Site() as site, sharing(home, port, site.page("<title>Mine</title>"), "Mine", any_site=True) as person:
        yield person


@pytest.fixture(scope="module")
def shared_server(home, port, person):
    with serving(home, "--engine", "user", "--extension-port", str(port)) as agent:
        yield agent


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(agent, case):
    check_case(agent, case)


def test_once_the_person_stops_sharing_the_next_call_is_refused(agent, site, person):
    agent.open(site.page("<title>Last</title><button onclick=report('clicked')>Go</button>"))
    person.stop_sharing()
    refusal = agent.error("click", selector="Go")
    assert refusal.startswith("blocked: no tab is shared with you: the person stopped sharing")
    assert agent.error("open_page", url=site.page("Other", "/other")).startswith("blocked")
    assert (site.reports, site.hits("/other")) == ([], [])
    assert person.await_title("Last")
    person.share()
    agent.click("Go")
    assert site.reported() == ["clicked"]
