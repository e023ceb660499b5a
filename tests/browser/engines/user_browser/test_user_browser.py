"""What the extension withholds and survives, and attaching without it.

This browser has a debugging port: for `--attach`, and for the tests to open tabs and end the extension's worker.
"""

import asyncio
import base64
import io
import json
import threading
from contextlib import contextmanager

import pytest
from anyio.from_thread import start_blocking_portal
from PIL import Image
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tabyard.browser.cdp.connection import BlockedByExtension, Connection
from tabyard.browser.cdp.websocket import WebSocketTransport
from tabyard.browser.engines.user_browser.pairing import await_extension
from tabyard.core.settings import Settings
from tests.support.agent import Refused, serving
from tests.support.console import COOKIE, library, with_login
from tests.support.desktop import free_port, pairing, sharing
from tests.support.http_server import eventually, reported, run_tabyard
from tests.support.site import Site

pytestmark = [pytest.mark.long, pytest.mark.needs("display")]

BUTTON = "<title>Work</title><button onclick=report('clicked')>Go</button>"


class Debugger:
    def __init__(self, socket):
        self._socket = socket

    def send(self, method, session=None, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params} | (session or {})))
        while "id" not in (reply := json.loads(self._socket.recv(30))):
            pass
        return reply["result"]

    def targets(self, kind="page"):
        return [each for each in self.send("Target.getTargets")["targetInfos"] if each["type"] == kind]

    def titles(self):
        return sorted(each["title"] for each in self.targets())

    @contextmanager
    def tab(self, url, title):
        """One of the person's own, in front."""
        target = self.send("Target.createTarget", url=url)["targetId"]
        eventually(lambda: title in self.titles(), "the tab to load")
        try:
            yield target
        finally:
            self.send("Target.closeTarget", targetId=target)
            # Or a test that closes all tabs but one could keep this one, and so end the browser.
            eventually(lambda: all(each["targetId"] != target for each in self.targets()), "the tab to close")

    def evaluate(self, target, expression):
        session = self.send("Target.attachToTarget", targetId=target, flatten=True)
        reply = self.send("Runtime.evaluate", session, expression=expression, awaitPromise=True, returnByValue=True)
        self.send("Target.detachFromTarget", **session)
        return reply["result"].get("value")

    def worker(self):
        return next((each for each in self.targets("service_worker") if each["url"].endswith("/background.js")), None)


@pytest.fixture(scope="module")
def port():
    return free_port()


@pytest.fixture(scope="module")
def password_manager(tmp_path_factory):
    """An extension that puts a menu in /autofill once /open answers, and takes it out once /close does."""
    folder = tmp_path_factory.mktemp("password_manager")
    pages = ["http://127.0.0.1/*"]
    manifest = {"manifest_version": 3, "name": "Passwords", "version": "1"}
    manifest["content_scripts"] = [{"matches": ["http://127.0.0.1/autofill"], "js": ["menu.js"]}]
    manifest["web_accessible_resources"] = [{"resources": ["menu.html"], "matches": pages}]
    (folder / "manifest.json").write_text(json.dumps(manifest))
    (folder / "menu.html").write_text("Fill in")
    (folder / "menu.js").write_text("""
        const menu = Object.assign(document.createElement("iframe"), {src: chrome.runtime.getURL("menu.html")});
        fetch("/open").then(() => document.body.append(menu)).then(() => fetch("/close")).then(() => menu.remove());""")
    return folder


@pytest.fixture(scope="module")
def person(home, port, password_manager):
    with (
        Site() as site,
        sharing(
            home,
            port,
            site.page("<title>Mine</title>"),
            "Mine",
            "--remote-debugging-port=0",
            other_extension=password_manager,
        ) as person,
    ):
        yield person


@pytest.fixture(scope="module")
def debugger(person):
    number, path = (person.profile / "DevToolsActivePort").read_text().split()
    with connect(f"ws://127.0.0.1:{number}{path}", proxy=None, max_size=None, max_queue=None) as socket:
        yield Debugger(socket)


@pytest.fixture(scope="module")
def denied():
    with Site() as site:
        yield site


@pytest.fixture(scope="module")
def shared_server(home, port, person, denied):
    flags = ["--engine", "user", "--extension-port", str(port), "--tools", "+tasks,debug", "--console-port", "0"]
    with serving(home, *flags, "--deny-hosts", f"127.0.0.1:{denied.server_port}") as agent:
        yield agent


@pytest.mark.smoke
def test_every_core_tool_works_in_a_shared_tab_and_the_person_sees_each(agent, site, debugger):
    form = """<title>Form</title><input aria-label=Name id=who><input type=password aria-label=Pin>
        <button onclick="report($('who').value)">Send</button><main><p>Some text</main>
        <table><tr><th>Item<tr><td>Bolt</table><script>localStorage.theme = "dark"</script>"""
    agent.open(site.page(form, headers={"Set-Cookie": f"sid={COOKIE}; HttpOnly"}))
    agent.type("Pin", "top-secret-1")
    agent.fill({"Name": "Ada"}, "Send")
    assert site.reported() == ["Ada"]
    assert "Some text" in agent.get_text()
    assert "Bolt" in agent.extract_table()
    assert "Send" in agent.wait_for(selector="Send", condition="visible")
    assert "<table>" in agent.get_html()
    state = agent.session_state(scope="all", operation="read")
    assert ('cookie "sid"' in state, '"theme"' in state, COOKIE[:3] + "-" in state) == (True, True, False)
    for operation in ("save", "clear"):
        assert agent.error("session_state", scope="all", operation=operation, name="mine").startswith("unsupported")
    for options in ({}, {"full_page": True}, {"marks": True}):
        (picture,) = (block for block in agent.raw("screenshot", **options).content if block.type == "image")
        assert Image.open(io.BytesIO(base64.b64decode(picture.data))).width > 1000
    agent.open(site.page("<meta name=viewport content='width=device-width'>"), viewport="mobile")
    assert "[null, 390]" in agent.browser_task(code="({none}) => [none, innerWidth]", payload={"none": None})
    assert ".pdf" in agent.screenshot(format="pdf")
    kept = debugger.evaluate(debugger.worker()["targetId"], "chrome.storage.session.get('state')")["state"]
    deeds = [deed["text"] for deed in kept["deeds"]]
    assert {'type text "Pin"', 'extract table "table"'} <= set(deeds), deeds
    assert "top-secret" not in json.dumps(kept)


def test_only_tabs_that_the_agent_opened_are_closed(agent, site, debugger):
    agent.open(site.page(BUTTON))
    agent.open(site.page("<title>Extra</title>"), new_tab=True)
    assert debugger.titles() == ["Extra", "Work"]
    assert "the person's own stay open" in agent.close_page(all=True)
    eventually(lambda: debugger.titles() == ["Work"], "the agent's tab to close")


@pytest.mark.smoke
def test_an_unshared_tab_and_its_site_are_out_of_reach(agent, site, debugger):
    bank = site.page("<title>Bank</title>Balance", "/private", other_site=True)
    with debugger.tab(bank, "Bank"):
        view = agent.open(site.page(f"<a href={bank}>Link</a><iframe src={bank}></iframe>"))
        assert "Bank" not in view
        assert "Balance" not in view
        assert "is open in a tab that is not shared" in agent.error("open_page", url=bank)
        assert "Balance" not in str(agent.raw("click", selector="Link").content)
        assert agent.error("interact", action="switch_tab", value="Bank").startswith("not_found")
    assert len(site.hits("/private")) == 1
    assert "not among the sites that the person has shared" in agent.error("open_page", url=bank)


def test_a_tab_is_withheld_for_as_long_as_it_shows_what_is_not_shared(agent, site, debugger):
    def says(words):
        return eventually(lambda: words in agent.raw("snapshot").content[0].text, words)

    bank = site.page("<title>Bank</title>Balance<script>stop()</script>", other_site=True)
    widget = site.page("Widget", other_site=True)
    agent.open(mine := site.page(f"<title>Mine</title>Ours<iframe src={widget}></iframe>"))
    (tab,) = (each["targetId"] for each in debugger.targets())
    with debugger.tab(bank, "Bank"):
        says("has a frame that is off limits, since localhost is open in a tab that is not shared")
    says("Ours")
    # The person goes elsewhere between two sessions. The browser counts a page that was stopped as failed.
    agent.close_page(all=True)
    eventually(lambda: debugger.evaluate(tab, f"location = '{bank}'") and "Bank" in debugger.titles(), "the bank")
    assert "localhost is not among the sites" in agent.error("snapshot")
    debugger.evaluate(tab, f"location = '{mine}'")
    says("Ours")


def test_a_password_managers_menu_is_named_and_the_tab_comes_back(agent, site):
    def view_says(words):
        text = agent.raw("snapshot").content[0].text
        return words in text

    def answering_after(event):
        return lambda request: event.wait(120) and request.reply(b"ok")

    opened, closed = threading.Event(), threading.Event()
    site.routes |= {"/open": answering_after(opened), "/close": answering_after(closed)}
    try:
        agent.open(site.page(BUTTON, path="/autofill"))
        opened.set()
        eventually(
            lambda: view_says("password manager's menu, is open in the tab. Ask the user to close it"),
            "the tab to be withheld",
        )
    finally:
        opened.set()
        closed.set()
    eventually(lambda: view_says('button "Go"'), "the tab to be back")
    agent.click("Go")
    assert site.reported() == ["clicked"]


def test_neither_the_clipboard_nor_a_new_tab_reaches_further(agent, site, debugger):
    bank = site.page("<title>Bank</title>Balance", other_site=True)
    agent.open(site.page(f"<input aria-label=Box><a href={bank} target=_blank>Out</a>"))
    for keys in ("Control+v", "Shift+Insert"):
        assert "clipboard" in agent.error("interact", action="press", selector="Box", value=keys)
    reply = agent.click("Out")
    assert ("the new tab sent it nothing" in reply, "Balance" in reply) == (True, False)
    eventually(lambda: len(debugger.targets()) == 1, "the new tab to close")


def test_host_rules_hold(agent, site, denied):
    assert agent.open(site.page(BUTTON))
    assert agent.error("open_page", url=denied.page("No")).startswith("blocked")
    assert "locked" in agent.open(site.page(f"<img src={denied.url}/pixel><iframe src={denied.url}/frame></iframe>"))
    assert denied.requests == []


@pytest.mark.smoke
def test_the_extension_itself_refuses_what_would_reach_further(home, port, site, debugger, agent):
    """As a Tabyard would try it that had been taken over."""
    agent.open(site.page("Shared", headers={"Set-Cookie": f"sid={COOKIE}; HttpOnly"}))
    agent.close_page(all=True)

    async def probe(private):
        socket = await await_extension(Settings(data_dir=home / "data", extension_port=port), 30)
        connection, attached = Connection(WebSocketTransport(socket)), []
        connection.root.on("Target.attachedToTarget", attached.append)
        await connection.root.send("Tabyard.join")
        (tab,) = (connection.root.child(event["sessionId"]) for event in attached)
        attempts = [
            connection.root.send("Target.getTargets"),
            connection.root.send("Target.attachToTarget", targetId=private, flatten=True),
            connection.root.send("Storage.getCookies"),
            *map(tab.send, ("Network.getAllCookies", "Storage.getCookies", "Target.getTargets", "Page.close")),
            tab.send("DOM.setFileInputFiles", files=[], nodeId=1),
            tab.send("Page.navigate", url=(home / "data" / "store.key").as_uri()),
            tab.send("Page.navigate", url=site.other_url),
            tab.send("Input.dispatchKeyEvent", type="keyDown", commands=["Paste"]),
        ]
        outcomes = await asyncio.gather(*attempts, return_exceptions=True)
        await connection.root.send("Target.closeTarget", targetId=private)
        cookies = await tab.send("Network.getCookies", urls=[site.other_url])
        connection.close()
        return outcomes, cookies

    private = site.page("<title>Bank</title>", headers={"Set-Cookie": "bank=1"}, other_site=True)
    with debugger.tab(private, "Bank") as target, start_blocking_portal() as portal:
        outcomes, cookies = portal.call(probe, target)
        assert "Bank" in debugger.titles()
    assert {type(outcome) for outcome in outcomes} == {BlockedByExtension}
    assert [(each["name"], set(each["value"])) for each in cookies["cookies"]] == [("sid", {"x"})]


def test_it_works_in_a_tab_that_is_in_the_background(agent, site, debugger):
    later = "requestAnimationFrame(() => setTimeout(() => { this.textContent = 'Painted'; report('clicked') }, 20))"
    url = site.page(f'<button onclick="{later}">Go</button>')
    with debugger.tab(site.page("<title>Front</title>", other_site=True), "Front"):
        agent.open(url)
        assert "Painted" in agent.click("Go")
        assert [agent.raw("screenshot").content[-1].type for _ in range(3)] == ["image"] * 3
        # A throttled tab runs one timer a second.
        ticks = (
            "async () => { for (let left = 40; left--; ) await new Promise((go) => setTimeout(go, 1)); return 'ran' }"
        )
        assert "ran" in agent.browser_task(code=ticks, timeout_ms=15_000)


def test_it_survives_the_back_forward_cache(agent, site):
    first = site.page(f"{BUTTON}<a href=/second>On</a><script>onpageshow = (event) => report(event.persisted)</script>")
    site.page("<title>Second</title>", "/second")
    agent.open(first)
    reported(site)
    agent.click("On")
    assert 'button "Go"' in agent.do("back")
    reported(site, 2)
    agent.click("Go")
    assert reported(site, 3) == ["false", "true", "clicked"]


def test_it_survives_its_worker_being_put_to_sleep(agent, site, debugger):
    agent.open(url := site.page(BUTTON))
    worker = debugger.worker()["targetId"]
    debugger.evaluate(worker, "self.isTheFirst = true")
    debugger.send("Target.closeTarget", targetId=worker)
    assert "connected anew" in eventually(lambda: "anew" in (view := agent.snapshot()) and view, "a new connection")
    agent.click("Go")
    assert debugger.evaluate(debugger.worker()["targetId"], "self.isTheFirst") is None
    assert (site.reported(), len(site.hits(url.removeprefix(site.url)))) == (["clicked"], 1)


def test_a_tool_fetches_from_a_signed_in_site_in_a_shared_tab(home, port, site, agent):
    with_login(site)
    agent.open(site.page("Home", headers={"Set-Cookie": f"sid={COOKIE}; HttpOnly"}))
    agent.close_page(all=True)
    with library(home, engine="user", extension_port=port) as yard:
        result = yard.task("async () => (await fetch('/account')).json()", origin=site.url)
        assert (result.value, result.place) == ({"balance": 42}, "tab")
        assert yard.task("() => 1", origin=site.other_url).code == "no_page"
        assert yard.task("() => 1", caller="bob").code == "no_page"


def test_attaching_works_in_new_tabs_with_the_persons_logins_and_closes_only_those(person, site, debugger, tmp_path):
    with_login(site)
    signed_in = site.page("<title>Bank</title>", headers={"Set-Cookie": f"sid={COOKIE}"}, other_site=True)
    popup = site.page("<title>Popup</title>")
    with debugger.tab(signed_in, "Bank"):
        before = debugger.titles()
        with serving(tmp_path, "--attach", str(person.profile)) as agent:
            assert "42" in agent.open(f"{site.other_url}/account")
            agent.open(site.page(f"{BUTTON}<a href={popup} target=_blank>More</a>"))
            agent.click("Go")
            assert "Popup" in agent.click("More")
            assert agent.error("interact", action="switch_tab", value="Bank").startswith("not_found")
        eventually(lambda: debugger.titles() == before, "the agent's tabs to close")
    assert (site.reports, person.process.poll()) == (["clicked"], None)


def test_attaching_to_a_browser_without_debugging_says_how_to_turn_it_on(tmp_path):
    doctor = run_tabyard(tmp_path, "doctor", "--attach", tmp_path)
    assert (doctor.returncode, "chrome://inspect/#remote-debugging" in doctor.stdout) == (1, True)


def test_a_used_code_a_web_page_and_an_unpaired_extension_all_fail(home, port, person, debugger, agent):
    popup = debugger.worker()["url"].replace("background.js", "popup.html")

    def enter(code):
        return debugger.evaluate(tab, f"chrome.runtime.sendMessage({json.dumps({'type': 'pair', 'code': code})})")

    with debugger.tab(popup, "Tabyard") as tab, pairing(home, port) as waiting:
        assert "wrong, used or too old" in enter(person.used_code)["error"]
        with pytest.raises(InvalidStatus, match="403"):
            connect(f"ws://127.0.0.1:{port}/pair", origin="http://localhost:8000", proxy=None)
        # It is still waiting. Once it has its answer, the extension is given back its former key.
        former = debugger.evaluate(tab, "chrome.storage.local.get('pairing')")
        assert (enter(waiting.code), waiting.wait(60)) == ({}, 0)
        assert "wrong, used or too old" in enter(waiting.code)["error"]
        current = debugger.evaluate(tab, "chrome.storage.local.get('pairing')")
        debugger.evaluate(tab, f"chrome.storage.local.set({json.dumps(former)})")
        with pytest.raises(Refused, match=r"^blocked: no tab is shared"):
            agent.snapshot()
        debugger.evaluate(tab, f"chrome.storage.local.set({json.dumps(current)})")
    assert "<untrusted>" in agent.snapshot()
