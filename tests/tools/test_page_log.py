"""`page_log`, and the line in other replies that names a page's trouble."""

import json
import re
import subprocess
import threading
from pathlib import Path

import pytest
from websockets.sync.server import serve

from tests.support.agent import serving
from tests.support.network import Authority, Upstream
from tests.support.probes import redirect
from tests.support.tokens import count_tokens

JSON = {"Content-Type": "application/json"}
ESBUILD = Path(__file__).parents[2] / "node_modules/.bin/esbuild"


def logged(agent, text, **arguments):
    """The log once it has this text, which another process may report after the page has loaded."""
    code = f"for _ in range(100):\n    if {text!r} in page_log(): break\n    time.sleep(0.05)"
    agent.run(code=f"import time\n{code}")
    return agent.page_log(**arguments)


def test_a_load_names_its_own_trouble_once_and_again_after_a_reload(agent, site):
    # The reply waits for no picture, so a request that it does wait for is answered only after this one has failed.
    site.routes["/ready"] = lambda request: request.reply(str(site.reported(len(site.hits("/ready")))).encode())
    html = f"""<p>Shop</p><script>fetch('/ready')</script><img src=/logo.png onerror="report('failed')">
        <img src=/favicon.ico><img src={site.other_url}/ad.png>
        <button onclick="this.after('Done')">Go</button><script src=/app.js></script><script>start()</script>"""
    first, second = site.page(html), site.page(html)
    reply = agent.open(first)
    assert 'Its request GET "/app.js" failed: 404; GET "/logo.png" failed: 404.' in reply
    assert 'threw "ReferenceError: start is not defined". Details: page_log.' in reply
    assert "failed" in agent.open(first)
    for later in (agent.click("Go"), agent.snapshot(), agent.open(second)):
        assert "page_log" not in later


@pytest.mark.long
def test_the_default_tools_give_the_browsers_reason_and_the_way_to_more(tmp_path, site, refusing_url):
    site.file("/data", b"{}", "application/json")
    policy = {"Content-Security-Policy": "connect-src http://localhost:* http://127.0.0.1:*/ok; img-src 'none'"}
    actions = {
        "Cors": (f"fetch('{site.other_url}/data')", "failed: blocked by CORS (MissingAllowOriginHeader)"),
        "Connect": ("fetch('/data')", "violates the following Content Security Policy directive"),
        "Image": ("new Image().src = '/a.png'", '"/a.png" failed: blocked by the Content Security Policy'),
        "Down": (f"fetch('{refusing_url.replace('127.0.0.1', 'localhost')}')", "failed: ERR_CONNECTION_REFUSED"),
    }
    buttons = "".join(f'<button onclick="{script}">{name}</button>' for name, (script, _) in actions.items())
    with serving(tmp_path) as agent:
        assert "page_log" not in agent.open(site.page(buttons, headers=policy))
        for name, (_, reason) in actions.items():
            reply = agent.click(name)
            assert reason in reply and reply.count("--tools +debug") == 1


@pytest.mark.long
def test_a_public_pages_ads_are_left_out_and_its_own_trouble_has_reasons(tmp_path):
    """The proxy on loopback plays these sites itself."""
    authority = Authority(tmp_path, "shop.example", "ads.example")
    bid = "fetch('https://ads.example/bid', {method: 'POST', headers: {'Content-Type': 'application/json'}}); adTag()"
    with Upstream(authority.tls) as proxy:
        proxy.file("/ad.js", bid.encode(), "text/javascript")
        proxy.page("<script>fetch('/lost'); inFrame()</script>", "/frame")
        proxy.page(
            """<script src=//ads.example/ad.js></script><iframe src=//ads.example/frame></iframe><script>own()</script>
            <button onclick="fetch('http://shop.example/a')">Mixed</button>
            <button onclick="fetch('https://api.shop.example/a')">Certificate</button>""",
            "/news",
        )
        with serving(tmp_path, "--proxy", proxy.url, "--ca-certificates", str(authority.path)) as agent:
            reply = agent.open("https://shop.example/news")
            assert 'threw "ReferenceError: own is not defined". For' in reply and "failed" not in reply
            assert "failed: blocked by the rule against mixed content" in agent.click("Mixed")
            assert re.search(r"failed: ERR_CERT_COMMON_NAME_INVALID.*subjectAltName", agent.click("Certificate"))
            proxy.page("<p>Loading</p><script src=//ads.example/ad.js></script>", "/app")
            assert "adTag is not defined" in agent.open("https://shop.example/app")


def test_what_a_page_keeps_doing_by_itself_is_not_blamed_on_actions(agent, site, show):
    view = show("""<button onclick="fetch('/slow?ms=200').then(() => this.after('Done'))">Go</button>
        <script>setInterval(() => { fetch('/poll'); null.tick }, 40)</script>""")

    def await_rounds():
        seen = len(site.hits("/poll"))
        with site.arrived:
            assert site.arrived.wait_for(lambda: len(site.hits("/poll")) > seen + 6, timeout=20)

    await_rounds()
    assert "null" in view + agent.snapshot()
    for _ in range(2):
        await_rounds()
        assert "page_log" not in agent.click("Go")


def test_arguments_are_formatted_objects_expanded_and_repeats_folded(agent, show):
    show("""<script>const cart = {items: [{sku: 'A', tags: new Set(['new'])}], owner: new Map([['id', 7]])};
        cart.self = cart; Object.defineProperty(cart, 'trap', {enumerable: true, get() { document.title = 'read' }});
        console.log('%cTotal%c %s: %d of %o, 100%%', 'color: red', '', 'due', 7.9, {a: 'b'}, 'extra');
        console.info(cart); console.assert(false, 'no stock'); Promise.reject({code: 7});
        for (let i = 0; i < 5; i++) console.warn('again');
        new Worker(URL.createObjectURL(new Blob(['console.log("in a worker"); lost()'])))</script>""")
    log = logged(agent, "lost is not defined", kind="console")
    for line in [
        'log: Total due: 7 of {a: "b"}, 100% extra',
        '{items: [{sku: "A", tags: Set {"new"}}], owner: Map {"id": 7}, self: (circular), trap: (getter)}',
        "error: Assertion failed: no stock",
        "uncaught: (in promise) {code: 7}",
        "warning: again (5 times)",
        "uncaught: ReferenceError: lost is not defined",
    ]:
        assert line in log
    assert log.count("in a worker") == 1


def test_one_short_call_gives_the_causes_among_many_modules(agent, site, show):
    for number in range(40):
        site.file(f"/m{number}.js", b"export {}", "text/javascript")
    site.routes["/api/orders"] = (b'{"error": "no column total"}', 500, JSON | {"Cache-Control": "no-store"})
    imports = "".join(f"import '/m{number}.js';" for number in range(40))
    show(f"<script type=module>{imports} fetch('/api/orders'); fetch('{site.other_url}/m1.js').catch(Object)</script>")
    log = logged(agent, "no column")
    assert re.search(r'GET /api/orders 500 \(fetch, 28 B, \d+ ms\)\n  < {"error": "no column total"}', log)
    assert "No 'Access-Control-Allow-Origin' header" in log and re.search("(3[7-9]|40) script requests", log)
    assert count_tokens(log) < 450
    assert "GET /m39.js 200" in agent.page_log(find="M39 200")
    assert " 200 (document" not in agent.page_log(kind="errors")


def test_navigations_are_marked_and_new_gives_each_entry_once(agent, site):
    agent.open(site.page("<script>console.log('one')</script>", "/first"))
    agent.open(site.page("<button onclick=\"history.pushState(0, '', '/next'); console.log('two')\">Go", "/second"))
    agent.click("Go")
    lines = agent.page_log(kind="console").splitlines()[1:-1]
    assert lines == ["-- loaded /first", "log: one", "-- loaded /second", "-- moved to /next", "log: two"]
    assert agent.page_log(kind="console", new=True) == "No new messages."
    agent.click("Go")
    log = agent.page_log(new=True)
    assert "log: two\n" in log and "log: one" not in log and "GET" not in log
    assert "-- loaded /first\nGET /first 200" in agent.page_log(kind="requests")
    assert agent.page_log(find="GET /second").splitlines()[1] == "-- loaded /second"


@pytest.mark.needs("node-modules")
@pytest.mark.parametrize("flags", [["--sourcemap=inline"], ["--sourcemap", "--minify"]], ids=["inline", "linked"])
def test_a_stack_leads_to_the_source_line(agent, site, show, tmp_path, flags):
    (tmp_path / "node_modules/each").mkdir(parents=True)
    (tmp_path / "node_modules/each/index.js").write_text("export const each = (items, use) => use(items[0]);")
    source = "import {each} from 'each';\ntype Row = {price: any};\nfunction total(row: Row) {\n"
    (tmp_path / "cart.ts").write_text(source + "  return row.price.net;\n}\nconsole.log(each([{}], total));")
    subprocess.run([ESBUILD, "cart.ts", "--bundle", "--outdir=assets", *flags], cwd=tmp_path, check=True)
    for built in (tmp_path / "assets").iterdir():
        site.file(f"/assets/{built.name}", built.read_bytes(), "text/javascript")
    show("<script src=/assets/cart.js></script>")
    # The stack is of the script that ran, which the server no longer has.
    del site.routes["/assets/cart.js"]
    show("<p>Later</p>")
    log = agent.page_log(kind="errors")
    assert re.search(r"/cart\.ts:4:\d+\)?: return row\.price\.net;\n  at /cart\.ts:6:", log)
    assert "+1 library frame" in log and "node_modules" not in log


def test_a_source_map_is_not_fetched_from_a_host_that_the_policy_denies(tmp_path, site):
    script = f"broken()\n//# sourceMappingURL={site.other_url}/app.js.map"
    site.file("/app.js", script.encode(), "text/javascript")
    with serving(tmp_path, "--tools", "+debug", "--deny-hosts", "localhost") as agent:
        agent.open(site.page("<script src=/app.js></script>"))
        assert "at /app.js:1:1, unmapped" in agent.page_log()
    assert site.hits("/app.js.map") == []


def test_bodies_and_the_har_file_have_the_traffic_and_no_credentials(agent, site, show):
    answer = b'{"user": "ada", "access_token": "plainword", "echo": "Zq81xKw93LmP04vB", "tokens": ["listed1"]}'
    site.routes["/login"] = (answer, 200, JSON | {"Set-Cookie": "sid=cookievalue; HttpOnly"})
    redirect(site, "/old", "/login")
    show("""<script>fetch('/login?token=urltoken1', {method: 'POST', headers: {Authorization: 'Bearer Zq81xKw93LmP04vB',
        'X-Api-Key': 'keyvalue'}, body: JSON.stringify({password: 'letmein', note: 'n'.repeat(600)})})
        .then((answer) => answer.text()).then(() => fetch('/old', {headers: {Authorization: 'Bearer undefined'}}))
        .then((answer) => answer.text()).then(() => console.log('finished', {password: 'letmein'},
        'api key:', 'Lb7' + 'x9Qw2Er5Ty8', 'const secret: string = `type' + 'd1`'))</script>""")
    assert "ada" not in logged(agent, "finished")
    agent.open(site.page("<p>Later</p>"))
    log = agent.page_log(bodies=True)
    for part in [
        '"user": "ada"',
        "nnnn",
        "Bearer ••••",
        "Bearer undefined",
        "sid=••••; HttpOnly",
        "> cookie: sid=••••",
    ]:
        assert part in log
    assert "Saved" in agent.page_log(file="traffic.har")
    saved = json.loads((agent.downloads / "traffic.har").read_text())["log"]
    for secret in "plainword Zq81xKw93 cookievalue urltoken1 keyvalue letmein listed1 Lb7x9Qw2 typed1".split():
        assert secret not in log + json.dumps(saved)
        assert agent.page_log(find=secret, bodies=True).startswith("No entries match")
    assert saved["version"] == "1.2" and len(saved["pages"]) == 2
    assert [each["response"]["status"] for each in saved["entries"]] == [200, 200, 302, 200, 200]
    for entry in saved["entries"]:
        assert entry["pageref"] in [page["id"] for page in saved["pages"]]
        assert min(entry["timings"][phase] for phase in ("send", "wait", "receive")) >= 0
    assert json.loads(saved["entries"][1]["request"]["postData"]["text"])["note"] == "n" * 600
    assert saved["entries"][2]["response"]["redirectURL"] == "/login"
    for name in ("log.txt", "../log.har"):
        assert agent.error("page_log", file=name).startswith("invalid_argument")


def test_websocket_messages_are_given_on_request(agent, show):
    with serve(lambda socket: socket.send(socket.recv().upper()), "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        show(f"""<script>const socket = new WebSocket('ws://127.0.0.1:{server.socket.getsockname()[1]}/live');
            socket.onopen = () => socket.send('ping'); socket.onmessage = () => console.log('answered')</script>""")
        log = logged(agent, "answered")
    assert "2 socket messages" in log and "PING" not in log
    assert re.search(r"/live sent: ping\n.*/live received: PING", agent.page_log(bodies=True))


def test_dropped_socket_events_are_counted(agent, show):
    def flood(socket):
        for number in range(250):
            socket.send(str(number))

    with serve(flood, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        show(f"""<script>const socket = new WebSocket('ws://127.0.0.1:{server.socket.getsockname()[1]}/live');
            socket.onmessage = ({{data}}) => data == 249 && console.log('answered')</script>""")
        assert re.search(r"has dropped 5\d old socket events", logged(agent, "answered"))


def test_a_flood_keeps_the_error_and_a_script_gets_typed_entries(agent, show):
    show(
        "<script>console.error('first'); fetch('/gone'); for (let i = 0; i < 2000; i++) console.log('line', i)</script>"
    )
    log = agent.page_log()
    assert "error: first" in log and "line 1999" in log and "has dropped 1701 old messages" in log
    assert count_tokens(log) < 2500
    code = "[(e['kind'], e['status'], e['text']) for e in page_log('errors').entries if e['level'] == 'error']"
    assert "[['console', None, 'first'], ['request', 404, '']]" in agent.run(code=code)


def test_a_refused_cookie_and_a_module_of_the_wrong_type_are_explained(agent, site, show):
    site.routes["/login"] = (b"", 200, {"Set-Cookie": "sid=cookievalue; SameSite=None"})
    reply = show(f"<script type=module src={site.page('', '/app.js')}></script><script>fetch('/login')</script>")
    assert re.search("The browser reported .*MIME type", reply)
    log = logged(agent, "cookie sid", kind="errors")
    assert "ExcludeSameSiteNoneInsecure" in log and "/app.js" in log and "cookievalue" not in log


def test_a_local_files_map_is_read_and_a_mocks_answer_is_marked(tmp_path):
    (folder := tmp_path / "site").mkdir()
    (folder / "index.html").write_text("<!doctype html><p>Shop</p><script src=app.js></script>")
    script = "fetch('/api').then(() => lost())"
    (folder / "app.js").write_text(script + "\n//# sourceMappingURL=app.js.map")
    (folder / "app.js.map").write_text(json.dumps({"sources": ["shop.ts"], "mappings": "AAEA"}))
    with serving(tmp_path, "--tools", "+debug", "--local-files", str(folder)) as agent:
        agent.mock(url="*/api", status=500, body="made up")
        assert "failed: 500 (mocked)" in agent.open("index.html")
        log = logged(agent, "made up")
        assert "mocked)\n  < made up\n  at /shop.ts:3:1" in log


@pytest.mark.parametrize(
    ("tool", "file", "advice"),
    [
        ("page_log", "log.txt", "End it in .har."),
        ("page_log", "logs/all.har", "Give only a name"),
        ("extract_table", "rows.xls", "End it in .csv, .json or .jsonl."),
    ],
)
def test_a_file_needs_its_ending_and_no_folder(agent, show, tool, file, advice):
    show("<table><tr><th>Item<tr><td>Bolt</table>")
    assert advice in agent.raw(tool, file=file).content[0].text
