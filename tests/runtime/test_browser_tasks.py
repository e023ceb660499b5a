"""`browser_task` for a tool's author: the same behaviour in each place, and what is particular to bridged pages."""

import asyncio
import random
from collections import Counter
from concurrent.futures import CancelledError

import pytest
from anyio.from_thread import start_blocking_portal
from playwright.sync_api import expect

from tabyard import Tabyard, errors
from tests.support.console import COOKIE, audit_of, bridged, library, opened, with_login
from tests.support.http_server import eventually, reported, run_tabyard
from tests.support.site import Site

AWKWARD = {"text": "</script>`${window.ran = 1}`\"'\\\u2028\x00 é😀", "__proto__": [1.5, None, True], "": {}}
NEVER = "() => new Promise(() => {})"


@pytest.fixture(scope="module")
def yard(home):
    with library(home, console=True, deny_hosts="denied.localhost") as yard:
        yield yard


@pytest.fixture(scope="module", params=["tab", "bridge", "console", "blank"])
def place(request, yard, browser):
    """The options that choose it, for a caller of its own."""
    kind, caller = request.param, "local" if request.param == "tab" else request.param
    with Site() as site, browser.new_context() as window:
        if kind == "tab":
            yard.open_page(site.page("Tab"))
        elif kind == "bridge":
            bridged(window, site.page(yard.bridge_tag(site.url, caller)))
        elif kind == "console":
            opened(window, yard.console_link(caller))
            eventually(lambda: yard.task("() => 1", caller=caller, where="bridge").ok, "the console to take tasks")
        assert yard.task("() => 1", caller=caller).place == kind.replace("console", "bridge")
        yield {"caller": caller}
        yard.close_page(all=True)


def test_a_payload_travels_as_data(yard, place):
    result = yard.task("async (payload) => [payload, window.ran ?? null] // a comment", payload=AWKWARD, **place)
    assert (result.ok, result.value) == (True, [AWKWARD, None])


def test_a_fragment_completes_itself_and_its_first_result_wins(yard, place):
    html = """<p>Hi</p>
        <script>task.complete([document.body.innerText, task.payload]); task.complete(2); task.fail(3)</script>"""
    assert yard.task(html, payload=AWKWARD, **place).value == ["Hi", AWKWARD]


def test_failures_come_back_as_data(yard, place):
    failures = {
        "() => { throw new RangeError('too far') }": ("script_error", "RangeError: too far"),
        "() => {": ("script_error", "SyntaxError"),
        "document.title": ("script_error", "not a function"),
        "() => window": ("script_error", "not JSON"),
        "() => 'é'.repeat(2.1e6)": ("too_large", "4 MiB"),
        "(_, task) => task.cancel('not now')": ("cancelled", "not now"),
        "<script>nothing()</script>": ("script_error", "nothing is not defined"),
    }
    for code, (kind, words) in failures.items():
        result = yard.task(code, **place)
        assert (result.ok, result.code, words in result.error) == (False, kind, True), result
    late = yard.task(NEVER, timeout_ms=700, **place)
    assert (late.code, late.started) == ("timeout", True)
    assert yard.task("() => '\"'.repeat(2e6)", **place).value == '"' * 2_000_000


def test_progress_is_heard_before_the_result(yard, place):
    heard = []
    code = "async (_, task) => { task.progress(1, 2, 'half'); await new Promise(setTimeout); return 'all' }"
    assert yard.task(code, on_progress=heard.append, **place).value == "all"
    assert heard == [(1, 2, "half")]


@pytest.mark.parametrize("where", ["tab", "bridge"])
def test_cancelling_the_call_stops_the_task_in_the_page(yard, site, window, where):
    url = site.page(yard.bridge_tag(site.url) if where == "bridge" else "Tab")
    bridged(window, url) if where == "bridge" else yard.open_page(url)
    code = "(_, task) => new Promise(() => { report('began'); task.signal.onabort = () => report('stopped') })"
    running = yard.start(code, where=where, origin=site.url)
    reported(site)
    running.cancel()
    with pytest.raises(CancelledError):
        running.result()
    assert reported(site, 2) == ["began", "stopped"]
    yard.close_page(all=True)


@pytest.mark.parametrize("where", ["tab", "bridge"])
def test_a_task_whose_page_reloads_is_not_run_again(yard, site, window, where):
    url = site.page(yard.bridge_tag(site.url) if where == "bridge" else "Tab")
    bridged(window, url) if where == "bridge" else yard.open_page(url)
    code = "async () => { await report('ran'); location.reload(); await new Promise(() => {}) }"
    result = yard.task(code, where=where, origin=site.url)
    assert (result.code, result.started) == ("outcome_unknown", True)
    assert yard.task("() => report('next').then(() => 1)", where=where, origin=site.url).ok
    assert site.reports == ["ran", "next"]
    yard.close_page(all=True)


def test_bad_input_is_refused_before_anything_runs(yard):
    cases = [
        ("", {}, "invalid_argument"),
        ("() => 1", {"payload": {1, 2}}, "invalid_argument"),
        ("() => 1", {"payload": float("nan")}, "invalid_argument"),
        ("() => 1", {"payload": "x" * 2**22}, "too_large"),
        ("() => 1", {"timeout_ms": 0}, "invalid_argument"),
        ("() => 1", {"timeout_ms": "soon"}, "invalid_argument"),
        (None, {}, "invalid_argument"),
        ("() => 1", {"where": "moon"}, "invalid_argument"),
        ("() => 1", {"origin": "https://app.example.com/path"}, "invalid_argument"),
        ("() => 1", {"origin": "https://app.example.com"}, "no_page"),
    ]
    for code, options, kind in cases:
        result = yard.task(code, **options)
        assert (result.code, result.started) == (kind, False), options


def test_all_of_it_is_off_until_switched_on(tmp_path):
    async def job():
        async with Tabyard(data_dir=tmp_path, warm=False) as yard:
            assert not yard.context().supports_browser_tasks
            assert (await yard.context().browser_task("() => 1")).code == "unsupported"
            for attempt in (yard.bridge_tag("https://app.example.com"), yard.console_link(), yard.ask_human("Help")):
                with pytest.raises(errors.Unsupported):
                    await attempt

    # Playwright keeps a loop running on this thread.
    with start_blocking_portal() as portal:
        portal.call(job)
    assert not (tmp_path / "consoles").exists()


def test_a_signed_in_page_fetches_and_its_cookie_stays_there(yard, site, window, home):
    with_login(site)
    window.add_cookies([{"name": "sid", "value": COOKIE, "url": site.url, "httpOnly": True}])
    bridged(window, site.page(yard.bridge_tag(site.url)))
    result = yard.task("async () => (await fetch('/account')).json()", origin=site.url, label="Read the balance")
    assert result.value == {"balance": 42}
    record = audit_of(home)[-1]
    assert (record["tool"], record["label"], record["url"]) == ("browser_task", "Read the balance", site.url)


def test_a_tag_works_only_on_its_origin_and_for_its_caller(yard, site, window):
    tag = yard.bridge_tag(site.url, "ada")
    stolen = bridged(window, site.page(tag, other_site=True))
    assert stolen.evaluate("connection")["state"] == "refused"
    forged = bridged(window, site.page(tag.replace('data-pass="gAAAA', 'data-pass="gAAAB')))
    assert forged.evaluate("connection")["state"] == "refused"
    assert yard.task("() => 1", caller="ada", where="bridge").code == "no_page"
    bridged(window, site.page(tag))
    assert yard.task("() => report('bob')", caller="bob", where="bridge").code == "no_page"
    assert yard.task("() => location.origin", caller="ada").value == site.url
    assert site.reports == []


def test_host_rules_hold_for_a_bridged_page(yard, site, window):
    origin = f"http://denied.localhost:{site.server_port}"
    bridged(window, site.page(yard.bridge_tag(origin, "eve")).replace(site.url, origin))
    result = yard.task("() => report('ran')", caller="eve")
    assert (result.code, result.started, site.reports) == ("blocked", False, [])


def test_the_command_gives_a_tag_and_withdraws_it(yard, site, window, home):
    tag = run_tabyard(home, "pair", "--page", site.url, "--caller", "cy").stdout
    page = bridged(window, site.page(tag))
    assert yard.task("() => 1", caller="cy", where="bridge").ok
    assert run_tabyard(home, "pair", "--forget", "--caller", "cy").returncode == 0
    result = yard.task("() => report('ran')", caller="cy", where="bridge", timeout_ms=1000)
    assert (result.ok, result.started, site.reports) == (False, False, [])
    assert page.evaluate("connection")["state"] == "refused"


@pytest.mark.long
def test_a_thousand_tasks_run_at_most_once_through_reloads_and_dropped_sockets(yard, site, window):
    # Each socket is dropped at a random one of its messages: before that is sent or heard, or just after.
    window.add_init_script("""window.WebSocket = class extends WebSocket {
        constructor(url) {
            super(url);
            this.addEventListener("message", (event) => this.#drops() && event.stopImmediatePropagation());
        }
        send(message) {
            if (!this.#drops()) super.send(message);
            this.#drops();
        }
        #drops() {
            window.seed = ((window.seed ?? history.length + performance.now() | 0) * 48271 + 1) % 2147483647;
            if (this.readyState !== 1 || seed % 97) return false;
            sessionStorage.drops = Number(sessionStorage.drops ?? 0) + 1;
            this.close();
            return true;
        }
    }""")
    url = site.page(yard.bridge_tag(site.url, "many"))
    pages = [bridged(window, url) for _ in range(2)]
    code = """async ({number, reloads}) => {
        sessionStorage.ran = `${sessionStorage.ran ?? ""} ${number}`;
        if (reloads) location.reload();
        await new Promise((go) => setTimeout(go, number % 20));
        return number;
    }"""
    dice = random.Random(7)

    async def run_all():
        room, context = asyncio.Semaphore(10), yard.yard.context(caller="many")

        async def run(number):
            async with room:
                payload = {"number": number, "reloads": dice.random() < 0.02}
                return await context.browser_task(code, payload=payload, where="bridge")

        return await asyncio.gather(*map(run, range(1000)))

    results = yard.portal.call(run_all)
    for page in pages:
        page.wait_for_function("() => window.connection")
    by_page = [list(map(int, page.evaluate("sessionStorage.ran").split())) for page in pages]
    runs, outcomes = Counter(by_page[0] + by_page[1]), Counter(result.code or "ok" for result in results)
    drops = sum(int(page.evaluate("sessionStorage.drops")) for page in pages)
    print(
        outcomes, "runs by page:", list(map(len, by_page)), "loads:", len(site.hits(url.removeprefix(site.url))), drops
    )
    assert max(runs.values()) == 1
    assert set(outcomes) == {"ok", "outcome_unknown"}
    assert outcomes["ok"] > 500
    assert drops > 20
    assert all(result.value == number and number in runs for number, result in enumerate(results) if result.ok)


@pytest.mark.long
def test_a_call_for_help_stays_up_between_calls_and_an_answer_then_counts(yard, site, window, monkeypatch):
    monkeypatch.setattr("tabyard.tools.browser_tasks._PERSON_S", 0.05)
    yard.open_page(site.page("<h1>Wall</h1>"), session="help")
    assert not yard.ask_human("Sign in", session="help").is_done
    console = opened(window, yard.console_link())
    console.get_by_role("button", name="Help now").click()
    expect(console.locator("#control")).to_contain_text("You have control")
    assert yard.ask_human("Sign in", session="help").text.startswith("still waiting")
    console.get_by_role("button", name="Done, go on").click()
    expect(console.locator("#asks")).to_be_empty()
    assert "Wall" in yard.ask_human("Sign in", session="help").text
    assert not yard.ask_human("Once more", session="help").is_done
    yard.close_page(all=True, session="help")
    expect(console.locator("#asks")).to_be_empty()
