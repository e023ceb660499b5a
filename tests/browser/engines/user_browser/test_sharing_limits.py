"""A shared tab's new tabs, and an agent's scripts once sharing ends. Each is checked at the site."""

import json
from contextlib import suppress

import pytest

from tests.browser.engines.user_browser.test_user_browser import (  # noqa: F401
    debugger,
    denied,
    password_manager,
    person,
    port,
    shared_server,
)
from tests.support.desktop import STOP
from tests.support.http_server import eventually, reported

pytestmark = [pytest.mark.long, pytest.mark.starts_first, pytest.mark.needs("display")]

TICK = "(function tick() { fetch('ORIGIN/tick?from=NAME').finally(() => setTimeout(tick, 200)); return true })()"
# A call waits for the requests that it sets off, so the scripts start only once they are told to.
WHEN_TOLD = "void ((globalThis.NAME = new BroadcastChannel('go')).onmessage = () => globalThis.NAME.timer ??= TICK)"
# As a POST, since Back takes the answers to GETs from the cache.
LOADS = """<script>onpageshow = (event) =>
    navigator.sendBeacon(`/report?value=${event.persisted ? "cached" : "loaded"}`)</script>"""


@pytest.fixture
def tab(agent, site, debugger):  # noqa: F811
    """The shared tab's target id. Afterwards it is the only tab, and is shared."""
    agent.open(site.page("<title>Mine</title>"))
    (own,) = debugger.targets()
    yield own["targetId"]
    (own, *others) = sorted(debugger.targets(), key=lambda each: each["targetId"] != own["targetId"])
    for other in others:
        # It may be closing already.
        with suppress(KeyError):
            debugger.send("Target.closeTarget", targetId=other["targetId"])
    eventually(lambda: len(debugger.targets()) == 1, "the other tabs to close")
    if not in_extension(debugger, "chrome.storage.session.get('state')")["state"]["shares"]:
        debugger.evaluate(own["targetId"], f"location = '{site.page('<title>Again</title>')}'")
        eventually(lambda: debugger.titles() == ["Again"], "a page to share")
        share(debugger, "Again")


def in_extension(debugger, code):  # noqa: F811
    return debugger.evaluate(debugger.worker()["targetId"], code)


def ask_extension(debugger, request, title):  # noqa: F811
    """Sends what a button of the popup sends, for the tab with this title."""
    with debugger.tab(debugger.worker()["url"].replace("background.js", "popup.html"), "Tabyard") as popup:
        send = f"([tab]) => chrome.runtime.sendMessage({{...{json.dumps(request)}, tabId: tab.id}})"
        assert debugger.evaluate(popup, f"chrome.tabs.query({{title: '{title}'}}).then({send})") == {}


def share(debugger, title):  # noqa: F811
    ask_extension(debugger, {"type": "share", "anySite": False}, title)


def click(debugger, target, button="left", modifiers=0):  # noqa: F811
    """The person's click on the page's top left corner."""
    # The browser drops input until it has drawn the page.
    debugger.evaluate(target, "new Promise((go) => requestAnimationFrame(() => requestAnimationFrame(go)))")
    session = debugger.send("Target.attachToTarget", targetId=target, flatten=True)
    for kind in ("mousePressed", "mouseReleased"):
        at = {"x": 20, "y": 18, "button": button, "clickCount": 1, "modifiers": modifiers}
        debugger.send("Input.dispatchMouseEvent", session, type=kind, **at)
    debugger.send("Target.detachFromTarget", **session)


def target_of(debugger, title):  # noqa: F811
    found = eventually(lambda: [each for each in debugger.targets() if each["title"] == title], f"the tab {title}")
    return found[0]["targetId"]


def await_outcome(debugger, site):  # noqa: F811
    """Until a new tab has reached the bank, or shows the browser's error page."""

    def is_decided():
        pages = (debugger.evaluate(each["targetId"], "location.protocol") for each in debugger.targets())
        return site.hits("/bank") or "chrome-error:" in pages

    eventually(is_decided, "the new tab to load or be blocked")


OPENERS = {
    "link": "<a href=BANK target=_blank>Out</a>",
    "form": "<form method=post action=BANK target=_blank><input type=hidden name=amount value=1><button>Out</button>",
    "open": "<button onclick=\"window.open('BANK')\">Out</button>",
    "noopener": "<button onclick=\"window.open('BANK', '', 'noopener,noreferrer,popup')\">Out</button>",
    "blank-first": "<button onclick=\"const w = open(); setTimeout(() => w.location = 'BANK', 300)\">Out</button>",
    "redirect": "<form method=post action=/onward target=_blank><button>Out</button></form>",
    "sandboxed": "<iframe sandbox='allow-popups allow-scripts' srcdoc='<a href=BANK target=_blank>Out</a>'></iframe>",
}


@pytest.mark.parametrize("opener", OPENERS)
def test_an_agents_new_tab_sends_nothing_to_an_unshared_host(agent, site, tab, opener):
    bank = site.page("<title>Bank</title>Balance", "/bank", other_site=True)
    site.page("", "/onward", 302, {"Location": bank})
    agent.open(site.page(OPENERS[opener].replace("BANK", bank)))
    replies = [agent.raw("click", selector="Out").content[0].text]

    def is_told():
        replies.append(agent.raw("snapshot").content[0].text)
        return site.hits("/bank") or "not shared with you" in str(replies)

    eventually(is_told, "the refusal")
    assert site.hits("/bank") == []


@pytest.mark.parametrize("how", [{"button": "middle"}, {"modifiers": 2}, {"modifiers": 8}], ids=str)
def test_a_middle_or_modified_click_sends_nothing_either(agent, site, debugger, tab, how):  # noqa: F811
    agent.open(site.page(f"<a href={site.page('Balance', '/bank', other_site=True)}>Out of here</a>"))
    click(debugger, tab, **how)
    await_outcome(debugger, site)
    assert site.hits("/bank") == []


def test_a_scripts_new_tab_sends_nothing_after_the_agent_has_gone(agent, site, debugger, tab):  # noqa: F811
    bank = site.page("Balance", "/bank", other_site=True)
    agent.evaluate(code=f"onclick = () => window.opened = open('{bank}'); 0")
    agent.close_page(all=True)
    eventually(lambda: not in_extension(debugger, "chrome.storage.session.get()")["state"]["isConnected"], "the end")
    click(debugger, tab)
    eventually(lambda: site.hits("/bank") or debugger.evaluate(tab, "window.opened?.closed"), "the new tab to close")
    assert site.hits("/bank") == []


def test_a_new_tab_on_a_shared_host_gets_its_form_once(agent, site, tab):
    site.page("<h1>Receipt</h1>", "/order")
    agent.open(site.page(OPENERS["form"].replace("BANK", "/order")))
    assert "Receipt" in agent.click("Out")
    assert [(hit.command, hit.body) for hit in site.hits("/order")] == [("POST", b"amount=1")]


@pytest.mark.parametrize("opener", ["link", "form", "redirect"])
@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
def test_the_persons_own_new_tabs_load_once(agent, site, debugger, tab, opener, host):  # noqa: F811
    """Also from a tab on the shared host, and while an agent's script is in the shared tab."""
    bank = site.page("<title>Bank</title>", "/bank", other_site=True)
    site.page("", "/onward", 302, {"Location": bank})
    own = site.page("<title>Own</title>" + OPENERS[opener].replace("BANK", bank)).replace("127.0.0.1", host)
    agent.evaluate(code="1")
    with debugger.tab(own, "Own") as target:
        click(debugger, target)
        target_of(debugger, "Bank")
    sent = ("POST", b"amount=1") if opener == "form" else ("GET", b"")
    assert [(hit.command, hit.body) for hit in site.hits("/bank")] == [sent]
    assert len(site.hits("/onward")) <= 1


def ticking(site, name, code=WHEN_TOLD):
    return code.replace("TICK", TICK).replace("ORIGIN", site.url).replace("NAME", name)


def set_going(debugger, tab, site, *names):  # noqa: F811
    def all_run():
        debugger.evaluate(tab, "new BroadcastChannel('go').postMessage(0)")
        return tickers(site) == set(names)

    eventually(all_run, "every script to run")


def tickers(site):
    return {hit.path.partition("=")[2] for hit in site.hits("/tick")}


def assert_silence(debugger, site):  # noqa: F811
    """The clock is a page that ticks as the scripts did: after a while, it alone must be heard."""
    with debugger.tab(site.page(f"<title>Clock</title><script>{ticking(site, 'clock', TICK)}</script>"), "Clock"):

        def only_the_clock():
            last = site.hits("/tick")[-10:]
            return len(last) == 10 and all(hit.path.endswith("clock") for hit in last)

        eventually(only_the_clock, "the agent's scripts to end")


@pytest.mark.parametrize("ending", ["button", "shortcut", "remove"])
def test_no_script_outlives_sharing(agent, site, debugger, person, tab, ending):  # noqa: F811
    agent.open(site.page(f"<title>Work</title><iframe srcdoc=Inner></iframe>{LOADS}"))
    blob = "URL.createObjectURL(new Blob([{}]))".format
    agent.evaluate(code=f"{ticking(site, 'page')}; onbeforeunload = (event) => event.preventDefault(); 0")
    agent.evaluate(code=f"frames[0].eval({json.dumps(ticking(site, 'frame'))})")
    agent.evaluate(code=f"window.kept = new Worker({blob(json.dumps(ticking(site, 'worker')))}); 0")
    agent.evaluate(code=f"window.also = new SharedWorker({blob(json.dumps(ticking(site, 'shared')))}); 0")
    agent.browser_task(code=f"() => {ticking(site, 'task')}")
    # A page may ask before it is left only once it has been clicked.
    click(debugger, tab)
    set_going(debugger, tab, site, "page", "frame", "worker", "shared", "task")
    if ending == "button":
        person.stop_sharing()
    elif ending == "shortcut":
        person.open_popup()
        assert person.sees(STOP)
        person.close_popup()
        person.press("alt+shift+k")
    else:
        ask_extension(debugger, {"type": "unshare"}, "Work")
    assert reported(site, 2) == ["loaded", "loaded"]
    assert_silence(debugger, site)


def test_a_window_that_a_script_opened_ends_with_it(agent, site, debugger, tab):  # noqa: F811
    agent.evaluate(code=f"onclick = () => open().eval({json.dumps(ticking(site, 'popup'))}); 0")
    click(debugger, tab)
    set_going(debugger, tab, site, "popup")
    ask_extension(debugger, {"type": "stop"}, "Mine")
    assert_silence(debugger, site)


def test_a_links_new_tab_keeps_its_work_when_its_opener_is_reloaded(agent, site, debugger, tab):  # noqa: F811
    site.page("<title>Draft</title><input aria-label=Note oninput='window.draft = this.value'>", "/draft")
    agent.open(site.page(f"<a href=/draft target=_blank>Write</a>{LOADS}"))
    agent.evaluate(code="1")
    agent.click("Write")
    agent.type("Note", "unsaved")
    ask_extension(debugger, {"type": "stop"}, "Draft")
    reported(site, 2)
    assert debugger.evaluate(target_of(debugger, "Draft"), "draft") == "unsaved"


def test_ending_a_script_does_not_send_its_pages_form_again(agent, site, debugger, tab):  # noqa: F811
    site.page("<title>Paid</title>", "/pay")
    agent.open(site.page("<form method=post action=/pay><button>Pay</button></form>"))
    agent.click("Pay")
    agent.evaluate(code=ticking(site, "page"))
    set_going(debugger, tab, site, "page")
    ask_extension(debugger, {"type": "stop"}, "Paid")
    assert_silence(debugger, site)
    assert len(site.hits("/pay", "POST")) == 1


def test_pages_without_a_script_keep_their_work_and_back_revives_no_script(agent, site, debugger, tab):  # noqa: F811
    site.page("<title>Draft</title><input aria-label=Note oninput='window.draft = this.value'>", "/draft")
    agent.open(site.page(f"<title>First</title><a href=/draft>Onward</a>{LOADS}"))
    agent.evaluate(code=ticking(site, "page"))
    set_going(debugger, tab, site, "page")
    click(debugger, tab)
    target_of(debugger, "Draft")
    agent.type("Note", "unsaved")
    agent.snapshot()
    agent.session_state(scope="all", operation="read")
    ask_extension(debugger, {"type": "stop"}, "Draft")
    assert (debugger.evaluate(tab, "draft"), len(site.hits("/draft"))) == ("unsaved", 1)
    debugger.evaluate(tab, "history.back()")
    target_of(debugger, "First")
    assert reported(site, 2) == ["loaded", "loaded"]
    assert_silence(debugger, site)
