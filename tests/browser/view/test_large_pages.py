"""Huge and deep pages give a bounded view, up to a stated limit."""

import pytest

from tests.support.agent import serving
from tests.support.tokens import count_tokens

pytestmark = [pytest.mark.long, pytest.mark.needs("node-modules")]

LAST = "<button onclick=\"report('last')\">Last</button>"
NESTED = """<p>Top</p><template id=last>%s</template><script>let node = document.body;
for (let n = 0; n < %d; n++) node = node.appendChild(document.createElement('div'));
node.append($('last').content)</script>"""


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    """On a busy machine these pages outlast the default timeout."""
    with serving(tmp_path_factory.mktemp("home"), "--timeout", "120") as agent:
        yield agent


@pytest.mark.parametrize(
    "html",
    [
        "".join(f"<p>Item {n} <a href=/{n}>open</a></p>" for n in range(50_000)) + LAST,
        NESTED % (LAST, 2000),
    ],
    ids=["100000_elements", "2000_deep"],
)
def test_a_large_page_is_bounded_and_usable(agent, site, show, html):
    assert count_tokens(show(html)) <= 2200
    agent.click("Last")
    assert site.reported() == ["last"]


@pytest.mark.parametrize(
    ("html", "limit"),
    [("<p>Top</p>" + "<i hidden></i>" * 201_000, "200,000"), (NESTED % (LAST, 2600), "2,500")],
    ids=["elements", "levels"],
)
def test_a_page_past_the_limit_is_refused_and_the_session_lives_on(agent, site, show, html, limit):
    error = agent.error("open_page", url=site.page(html))
    assert error.startswith("too_large") and limit in error
    assert "Fine" in show("<p>Fine</p>")
