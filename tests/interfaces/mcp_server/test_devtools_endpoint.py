"""Real clients through /cdp: what works for them, and what they cannot reach."""

import base64
import io
import json
import select
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import Error as PlaywrightError
from playwright.sync_api import expect

from tabyard.core.settings import Settings
from tabyard.runtime.sessions.callers.saved_logins import SavedLogins
from tests.browser.network.test_request_channels import CHANNELS, calling, page_aimed_at
from tests.support.devtools import closing_record, endpoint_of, processes_by_folder, raw_client, refusal
from tests.support.http_server import HERE, PATIENCE_S, UPLOAD_FORM, eventually, listening, offer, reported
from tests.support.network import Watched
from tests.support.probes import RED, box_of, kill, running
from tests.support.watched_server import open_home

_SECRET = "only-for-the-bank-7391"
_MARKER = "marker-of-the-host-5f1c"
_MAX_TABS = 6


@pytest.fixture(scope="module")
def denied():
    with Watched() as denied:
        yield denied


@pytest.fixture(scope="module")
def server(home, denied):
    flags = ["--cdp", "--console", "--rate-limit", "0", "--max-tabs", _MAX_TABS, "--timeout", PATIENCE_S]
    flags += ["--allow-hosts", "127.0.0.1,localhost,*.localhost", "--deny-hosts", f"127.0.0.0/8:{denied.server_port}"]
    flags += ["--allow-origins", "https://app.example"]
    secrets = {"PIN": {"value": _SECRET, "origins": ["https://bank.example"]}}
    with listening(home, *flags, TABYARD_SECRETS=json.dumps(secrets)) as server:
        yield server


@pytest.fixture(scope="module")
def connect(server, browser):
    @contextmanager
    def connected(url=None, client="tests", token=None):
        headers = server.bearer(token) | {"User-Agent": client}
        remote = browser.browser_type.connect_over_cdp(url or endpoint_of(server), headers=headers, timeout=90_000)
        try:
            yield remote
        finally:
            remote.close()

    return connected


@pytest.fixture(scope="module")
def remote(connect):
    """One connection for the tests that need none of their own."""
    with connect() as remote:
        yield remote


@pytest.fixture
def page(remote):
    with remote.new_context(viewport={"width": 400, "height": 300}) as context:
        yield context.new_page()


def red_page_with_frame(site):
    frame = site.page("<button onclick=\"report('clicked')\">Pay</button>", other_site=True)
    return site.page(f"<title>Shop</title><body style='background: #f00'><iframe src='{frame}'></iframe>")


def assert_is_red_page(png):
    picture = Image.open(io.BytesIO(png))
    assert (picture.size, box_of(picture, RED)) == ((400, 300), (0, 0, 400, 300))


@contextmanager
def node_script(library, server, url, *more):
    command = ["node", HERE / "devtools_scripts.mjs", library, endpoint_of(server), server.token, url, *more]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as script:
        try:
            yield script
        finally:
            script.kill()


def test_playwright_for_python_has_contexts_frames_screenshots_and_routes(remote, page, site):
    page.route("**/price", lambda route: route.fulfill(body="42"))
    page.goto(url := red_page_with_frame(site))
    assert_is_red_page(page.screenshot())
    page.frame_locator("iframe").get_by_role("button").click()
    assert reported(site) == ["clicked"]
    assert page.evaluate("fetch('/price').then((response) => response.text())") == "42"
    assert not site.hits("/price")
    page.evaluate("document.cookie = 'own=1'")
    (first,) = remote.contexts[0].pages
    first.goto(url)
    assert [each.evaluate("document.cookie") for each in (page, first)] == ["own=1", ""]


@pytest.mark.needs("node-modules")
@pytest.mark.parametrize("library", ["playwright", "puppeteer"])
def test_a_node_script_has_contexts_frames_screenshots_and_routes(server, site, library):
    earlier = len(server.audited(tool="cdp_connect"))
    with node_script(library, server, red_page_with_frame(site)) as script:
        seen = json.loads(script.stdout.readline())
        assert script.wait(PATIENCE_S) == 0
    assert (seen["price"], seen["cookies"], reported(site)) == ("42", ["own=1", ""], ["clicked"])
    assert not site.hits("/price")
    assert_is_red_page(base64.b64decode(seen["picture"]))
    session = server.audited(tool="cdp_connect")[earlier]["session"]
    (last,) = eventually(lambda: server.audited(tool="cdp_close", session=session), "the last record")
    assert last["outcome"] == "ok"


@pytest.mark.long
def test_popups_dialogs_and_large_uploads_work(page, site):
    page.goto(site.page(f"<a target=_blank href='{site.page('<h1>Terms</h1>')}'>Terms</a><input type=file>"))
    with page.expect_popup() as popup:
        page.get_by_role("link").click()
    expect(popup.value.get_by_role("heading")).to_have_text("Terms")
    page.once("dialog", lambda dialog: dialog.accept("Adä"))
    assert page.evaluate("prompt('Name?')") == "Adä"
    page.set_input_files("input", {"name": "big.bin", "mimeType": "text/plain", "buffer": bytes(8_000_000)})
    assert page.evaluate("document.querySelector('input').files[0].size") == 8_000_000


def test_each_channel_reaches_a_host_that_is_allowed(page):
    with Watched() as source, Watched() as target:
        page.goto(page_aimed_at(target, source), wait_until="commit")

        def missing():
            # Playwright resumes new workers and popups only while it is being called.
            page.evaluate("0")
            return CHANNELS.keys() - {request.headers["Host"].partition(".")[0] for request in target.requests}

        eventually(lambda: not missing(), "every channel")


def test_no_channel_reaches_a_denied_host(server, page, denied):
    places = {f"{name}.to.localhost:{denied.server_port}" for name in CHANNELS}

    def are_all_refused():
        page.evaluate("0")
        return places <= {place for record in server.audited(tool="cdp_request") for place in record["blocked"]}

    with Watched() as source:
        page.goto(page_aimed_at(denied, source), wait_until="commit")
        eventually(are_all_refused, "every channel's refusal")
    with pytest.raises(PlaywrightError, match="ERR_SOCKS_CONNECTION_FAILED"):
        page.goto(denied.url)
    assert denied.connections == 0


def test_webrtc_and_quic_reach_nothing(page, site, denied):
    with socket.socket(type=socket.SOCK_DGRAM) as datagrams:
        datagrams.bind(("127.0.0.1", 0))
        page.goto(calling(site, datagrams, relay=denied))
        # With no network interface, the browser never starts to gather candidates, and so never gives up.
        page.wait_for_function("peer.localDescription")
        eventually(lambda: "quic" in site.reports, "QUIC to fail")
        assert select.select([datagrams], [], [], 0)[0] == []
    assert denied.connections == 0


@pytest.mark.parametrize(
    ("proxy", "bypass"),
    [
        ("direct://", ""),
        ("http://{place}", "<-loopback>"),
        ("socks5://{place}", "<-loopback>"),
        ("http://{place}", "*"),
    ],
)
def test_a_contexts_own_proxy_reaches_nothing(remote, denied, proxy, bypass):
    cdp = remote.new_browser_cdp_session()
    with Watched() as own_proxy:
        options = {"proxyServer": proxy.format(place=f"127.0.0.1:{own_proxy.server_port}"), "proxyBypassList": bypass}
        context = cdp.send("Target.createBrowserContext", options)
        # Playwright takes a page of a context that it did not make for one of the default context.
        with remote.contexts[0].expect_page() as opened:
            cdp.send("Target.createTarget", {"url": "about:blank", **context})
        with pytest.raises(PlaywrightError, match=r"ERR_(PROXY_CONNECTION_FAILED|CONNECTION_REFUSED)"):
            opened.value.goto(denied.url)
        with opened.value.expect_event("close"):
            cdp.send("Target.disposeBrowserContext", context)
    assert (denied.connections, own_proxy.connections) == (0, 0)


def test_the_servers_own_port_is_closed_to_its_pages(server, page):
    with pytest.raises(PlaywrightError, match="ERR_SOCKS_CONNECTION_FAILED"):
        page.goto(f"{server.origin}/healthz")


@pytest.fixture
def marker():
    """A file that every user of the machine may read, in a folder that every user may write to."""
    with open_home() as folder:
        folder.chmod(0o777)
        (marker := folder / "marker.txt").write_text(_MARKER)
        marker.chmod(0o644)
        yield marker


def test_no_file_of_the_host_can_be_opened(server, page, marker):
    through_init = Path("/proc/1/root", *marker.parts[1:])
    for path in (marker, marker.parent, through_init, server.data / "token"):
        with pytest.raises(PlaywrightError, match=r"ERR_(FILE_NOT_FOUND|ACCESS_DENIED)"):
            (tab := page.context.new_page()).goto(path.as_uri())
        tab.close()


def test_no_file_of_the_host_can_be_uploaded(page, site, marker):
    page.goto(site.page(UPLOAD_FORM))
    cdp = page.context.new_cdp_session(page)
    field = cdp.send("Runtime.evaluate", {"expression": "document.querySelector('input')"})["result"]
    cdp.send("DOM.setFileInputFiles", {"objectId": field["objectId"], "files": [str(marker)]})
    page.wait_for_function("document.querySelector('input').files.length")
    assert (
        page.evaluate("document.querySelector('input').files[0].text().catch((error) => error.name)") == "NotFoundError"
    )


def test_a_download_path_is_not_the_hosts(server, site, marker):
    with raw_client(server) as client:
        client.call(
            "Browser.setDownloadBehavior", behavior="allow", downloadPath=str(marker.parent), eventsEnabled=True
        )
        client.call("Page.navigate", client.attach(), url=offer(site, marker.name, b"overwritten"))

        def has_ended():
            client.call("Browser.getVersion")
            return any(event["params"].get("state") in ("completed", "canceled") for event in client.events)

        eventually(has_ended, "the download")
    assert [(path.name, path.read_text()) for path in marker.parent.iterdir()] == [(marker.name, _MARKER)]


@pytest.mark.parametrize(("query", "token"), [("", ""), ("", "wrong"), ("?token=wrong", ""), ("?token=%C3%A4", "")])
def test_without_the_token_the_answer_is_401(server, query, token):
    status, text = refusal(server, query, token)
    assert status == 401 and "Authorization: Bearer" in text
    for method, path in (("GET", "/json/version"), ("GET", "/cdp"), ("POST", "/cdp/links")):
        assert server.request(method, path + query, token).status_code == 401


def test_no_web_origin_may_connect(server):
    for origin in ("https://other.example", "https://app.example", server.origin, "null"):
        assert refusal(server, Origin=origin)[0] == 403
        assert server.request("GET", "/json/version", headers={"Origin": origin}).status_code == 403


def test_an_http_address_works_with_the_token_in_the_url(server, connect):
    assert server.request("GET", "/json/version").json()["webSocketDebuggerUrl"] == endpoint_of(server)
    with connect(f"{server.origin}?token={server.token}", token="") as remote:
        assert remote.contexts[0].pages[0].url == "about:blank"
    assert server.token not in server.log.read_text() + json.dumps(server.audited())


def test_a_link_opens_only_the_endpoint_and_only_for_a_while(server):
    def link(query=""):
        return server.request("POST", f"/cdp/links{query}").json()["url"].removeprefix(endpoint_of(server))

    with raw_client(server, query := link(), token="") as client:
        assert len(client.pages()) == 1
    assert refusal(server, f"{query}&login=other", "")[0] == 400
    assert refusal(server, link("?login=missing"), "")[0] == 404
    assert server.post("tools/list", token=query.removeprefix("?token=")).status_code == 401
    assert server.request("POST", f"/cdp/links{query}", "").status_code == 401
    brief = link("?minutes=0.001")
    eventually(lambda: server.request("GET", f"/json/version{brief}", "").status_code == 401, "the link to expire")


def test_a_wrong_option_is_named(server):
    status, text = refusal(server, "?logn=shop")
    assert status == 400 and "'logn'" in text and "login" in text
    assert refusal(server, "?login=missing") == (
        404,
        'not_found: no login is saved as "missing". Log in, then save it.\n',
    )


def test_it_starts_from_a_saved_login(server, connect, site):
    store = """<script>document.cookie = 'sid=7'; localStorage.user = 'ada'; sessionStorage.tab = 'one';
        const opening = indexedDB.open('app'); opening.onupgradeneeded = () =>
            opening.result.createObjectStore('keys').put('k9', 'key').transaction.oncomplete = () => report('stored')
        </script>Signed in"""
    read = """new Promise((done) => { const opening = indexedDB.open('app'); opening.onsuccess = () => {
        const asked = opening.result.transaction('keys').objectStore('keys').get('key');
        asked.onsuccess = () => done([document.cookie, localStorage.user, sessionStorage.tab, asked.result]) } })"""
    with server.agent() as agent:
        agent.open(site.page(store))
        reported(site)
        agent.session_state(operation="save", name="shop")
        agent.close_page(all=True)
    earlier = len(site.requests)
    with connect(endpoint_of(server, "?login=shop"), client="signed in") as remote:
        (page,) = remote.contexts[0].pages
        assert (page.url, len(site.requests)) == ("about:blank", earlier)
        page.goto(site.page("Account"))
        assert page.evaluate(read) == ["sid=7", "ada", "one", "k9"]
    assert server.audited(client="signed in")[0]["login"] == "shop"


def test_a_login_that_holds_a_secret_is_refused(server):
    login = {"cookies": [], "local_storage": {"https://bank.example": {"pin": _SECRET}}}
    SavedLogins(Settings(data_dir=server.data), "local").save("bank", login)
    status, text = refusal(server, "?login=bank")
    assert status == 403 and "holds one of the server's secrets" in text


def test_it_shows_in_the_console_the_metrics_and_the_audit_log(server, connect, window, site):
    console = window.new_page()
    console.goto(server.request("POST", "/console/links").json()["link"])
    with connect(client="watched") as remote:
        session = server.audited(client="watched")[0]["session"]
        remote.contexts[0].pages[0].goto(url := site.page("<body style='background: #f00'>"))
        console.locator("nav").get_by_text(session).click()
        expect(console.locator("#address")).to_have_text(url)
        expect(console.locator("#control")).to_contain_text("You can only watch")
        expect(console.locator("#take-over")).to_be_hidden()
        for colour in ([255, 0, 0], [0, 0, 255]):
            remote.contexts[0].pages[0].evaluate("(rgb) => document.body.style.background = `rgb(${rgb})`", colour)
            console.wait_for_function(
                """(wanted) => {
                    const pen = new OffscreenCanvas(1, 1).getContext("2d");
                    pen.drawImage(document.getElementById("screen"), 0, 0, 1, 1);
                    return wanted.every((value, at) => Math.abs(pen.getImageData(0, 0, 1, 1).data[at] - value) < 30);
                }""",
                arg=colour,
            )
        assert server.metric("sessions") >= 1
        assert server.metric('calls_total{outcome="ok",tool="cdp_connect"}') >= 1
    expect(console.locator("#stage")).to_be_hidden()
    last = closing_record(server, "watched")
    assert (last["caller"], last["outcome"], last["url"]) == ("local", "ok", url) and last["bytes"] > 0
    assert [each["url"] for each in server.audited(tool="cdp_page", session=session)] == [url]


def test_pages_past_the_tab_limit_are_closed(server):
    with raw_client(server) as client:
        for _ in range(_MAX_TABS + 1):
            client.reply("Target.createTarget", url="about:blank")
        eventually(lambda: len(server.audited(outcome="too_many_tabs")) == 2, "the refusals")
        eventually(lambda: len(client.pages()) == _MAX_TABS, "the pages to close")


def folder_in(command_line):
    """The temp dir of the browser with this command line."""
    return command_line.partition("--user-data-dir=")[2].partition("/home/profile")[0]


@pytest.mark.needs("node-modules")
def test_a_killed_client_leaves_no_process_or_file(server, site):
    with node_script("puppeteer", server, red_page_with_frame(site), "stay") as script:
        assert script.stdout.readline()
        folder = folder_in(script.stdout.readline())
        processes = processes_by_folder(server)[folder]
        assert len(processes) > 4 and Path(folder).exists()
        script.kill()
    eventually(lambda: not running(processes) and not Path(folder).exists(), "the processes and files to go")


def test_a_browser_that_dies_ends_its_connection_and_no_other(server, page):
    with raw_client(server) as client:
        kill(processes_by_folder(server)[folder_in(client.call("SystemInfo.getInfo")["commandLine"])])
        assert client.close_reason() == "crashed: the browser died. Connect again."
    assert page.evaluate("1 + 1") == 2


def test_bad_messages_get_the_browsers_own_errors(server):
    with raw_client(server) as client:
        client.socket.send("not JSON")
        assert "error" in json.loads(client.socket.recv(PATIENCE_S))
        assert "error" in client.reply("Page.enable", "NO-SUCH-SESSION")
        assert len(client.pages()) == 1
        assert client.events == []
