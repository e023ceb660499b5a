"""In a person's own browser, the agent neither reads nor replaces their clipboard, and leaves no HTTP login."""

import pytest
from websockets.sync.client import connect

from tests.browser.engines.user_browser.test_user_browser import Debugger
from tests.support.agent import serving
from tests.support.desktop import desktop
from tests.support.protected import protect, with_login
from tests.support.site import Site

pytestmark = [pytest.mark.long, pytest.mark.needs("display")]

EDITOR = """<title>Editor</title><input aria-label=Box value=Text>
<button onclick="navigator.clipboard.readText().then(report, (error) => report(error.name))">Paste</button>"""


@pytest.fixture(scope="module")
def person(tmp_path_factory):
    folder = tmp_path_factory.mktemp("person")
    with Site() as site, desktop(folder, site.page("<title>Mine</title>"), "--remote-debugging-port=0") as person:
        person.await_title("Mine")
        yield person


@pytest.fixture(scope="module")
def debugger(person):
    number, path = (person.profile / "DevToolsActivePort").read_text().split()
    with connect(f"ws://127.0.0.1:{number}{path}", proxy=None) as socket:
        yield Debugger(socket)


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory, person):
    flags = ["--attach", str(person.profile), "--tools", "+debug,tasks"]
    with serving(tmp_path_factory.mktemp("home"), *flags) as agent:
        yield agent


def test_a_site_that_may_read_the_clipboard_does_not_read_it_for_the_agent(agent, site, debugger):
    agent.open(site.page(EDITOR))
    assert "2" in agent.evaluate(code="1 + 1")
    debugger.send("Browser.grantPermissions", origin=site.url, permissions=["clipboardReadWrite"])
    agent.click("Paste")
    assert site.reported() == ["NotAllowedError"]
    for tool in ("evaluate", "browser_task"):
        assert "read their clipboard" in agent.error(tool, code="() => navigator.clipboard.readText()")
    # Between calls the page is the person's again.
    (tab,) = (each["targetId"] for each in debugger.targets() if each["url"].startswith(site.url))
    assert debugger.evaluate(tab, "navigator.clipboard.readText().then(() => 'read', String)") == "read"


@pytest.mark.parametrize("key", ["Control+c", "Control+x", "Control+v"])
def test_the_clipboard_keys_are_refused(agent, site, key):
    agent.open(site.page(EDITOR))
    assert "the clipboard is the person's" in agent.error("interact", action="press", selector="Box", value=key)


def test_a_login_in_a_url_is_refused(agent, site):
    url = with_login(protect(site, "/private", {"ada": "tr0ub4dor-3"}), "ada:tr0ub4dor-3")
    assert "Ask them to sign in" in agent.error("open_page", url=url)
    assert site.hits("/private") == []
