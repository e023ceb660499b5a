"""A reply holds what the action set off, and does not wait for what the page does anyway."""

import threading

import pytest
from websockets.sync.server import serve

from tests.support.probes import arrived, never_answer

OUT = "<p id=out></p><script>const say = (text) => $('out').textContent = text</script>"
WORK = {
    "timer": "setTimeout(done, 300)",
    "long-timer": "setTimeout(done, 1200)",
    "chained-timers": "setTimeout(() => setTimeout(() => setTimeout(done, 90), 80), 70)",
    "chained-fetches": "fetch('/slow?ms=150').then(() => fetch('/slow?ms=151')).then(r => r.text()).then(done)",
    "same-fetch-five-times": "(async () => { for (let i = 0; i < 5; i++) await fetch('/slow?ms=90'); done() })()",
    "fetch-then-timer": "fetch('/slow?ms=100').then(() => setTimeout(() => fetch('/slow?ms=99').then(done), 200))",
    "xhr": "const x = new XMLHttpRequest(); x.onload = done; x.open('GET', '/slow?ms=400'); x.send()",
    "frames": "let n = 0; const step = () => ++n < 15 ? requestAnimationFrame(step) : done(); step()",
    "import": "import('/module.js').then(done)",
    "worker": "new Worker('/worker.js').onmessage = done",
    "database": "indexedDB.open('shop').onsuccess = done",
}


@pytest.mark.parametrize("work", WORK)
def test_a_click_waits_for_its_work(agent, site, show, work):
    site.file("/module.js", b"export default 1", "text/javascript")
    site.file("/worker.js", b"setTimeout(() => postMessage(1), 400)", "text/javascript")
    show(f"""{OUT}<button id=b>Go</button><script>const done = () => say('All done');
        $('b').onclick = () => {{ say('Working…'); {WORK[work]} }}</script>""")
    reply = agent.click("Go")
    assert "All done" in reply
    assert "Still loading" not in reply


@pytest.mark.long
def test_the_timer_of_a_first_click_is_never_missed(agent, show):
    html = f"""{OUT}<button onclick="say('Begun'); setTimeout(() => say('All done'), 300)">Go</button>"""
    for _ in range(10):
        show(html)
        assert "All done" in agent.click("Go")


def test_a_debounced_search_is_awaited_every_time(agent, show):
    show(f"""{OUT}<input id=q aria-label=Search><script>let timer; $('q').oninput = () => {{ clearTimeout(timer);
        timer = setTimeout(() => fetch('/slow?ms=100').then(() => say('Found ' + $('q').value)), 300) }}</script>""")
    for word in ["tea", "milk", "rum", "gin", "ale"]:
        assert f"Found {word}" in agent.type("Search", word)


@pytest.mark.parametrize(
    "poller",
    [
        "const poll = () => fetch('/poll').then(() => setTimeout(poll, 50)); poll()",
        "setInterval(() => fetch('/poll?t=' + Date.now()), 40)",
        "const poll = () => fetch('/poll').then(poll); poll()",
    ],
    ids=["setTimeout", "setInterval", "back-to-back"],
)
def test_a_poller_is_not_waited_for_nor_blamed_on_the_click(agent, site, show, poller):
    site.routes["/poll"] = lambda request: (request.hold(0.06), request.reply(b"ok"))
    assert "Still loading" not in show(f"<button>Idle</button><script>{poller}</script>")
    assert arrived(site, "/poll", len(site.hits("/poll")) + 6)
    reply = agent.click("Idle")
    assert "No effect" in reply
    assert "Still loading" not in reply


@pytest.mark.long
def test_a_request_like_the_poll_is_still_awaited_when_the_click_sent_it(agent, site, show):
    show(f"""{OUT}<button onclick="load().then(() => say('Refreshed'))">Refresh</button>
        <script>const load = () => fetch('/slow?ms=600'); setInterval(load, 300)</script>""")
    assert arrived(site, "/slow", len(site.hits("/slow")) + 3)
    assert "Refreshed" in agent.click("Refresh")


@pytest.mark.parametrize("listen", ["fetch('/never')", "new EventSource('/never')"])
def test_a_long_poll_does_not_hold_actions_up(agent, site, show, listen):
    never_answer(site)
    show(f"""{OUT}<button onclick="say('Counted')">Count</button><script>{listen}</script>""")
    reply = agent.click("Count")
    assert "Counted" in reply
    assert "Still loading" not in reply


def test_a_request_without_an_answer_is_named(hasty, site):
    never_answer(site)
    hasty.open(site.page("""<button onclick="fetch('/never', {method: 'POST'})">Save</button>"""))
    reply = hasty.click("Save")
    assert 'no answer yet from "/never"' in reply
    assert "No effect" not in reply


def test_a_websocket_reply_is_awaited(agent, site, show):
    def answer(socket):
        for message in socket:
            with pytest.raises(TimeoutError):
                socket.recv(timeout=0.2)
            socket.send(f"Echo of {message}")

    with serve(answer, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        show(f"""{OUT}<button onclick="say('Sent'); socket.send('hello')">Send</button><script>
            const socket = new WebSocket('ws://127.0.0.1:{server.socket.getsockname()[1]}');
            socket.onopen = () => report('open'); socket.onmessage = (event) => say(event.data)</script>""")
        assert site.reported() == ["open"]
        assert "Echo of hello" in agent.click("Send")
        agent.close_page()


@pytest.mark.parametrize(
    ("closed", "opened"),
    [("opacity:0", "opacity:1"), ("max-height:0", "max-height:90px"), ("translate:-200%", "translate:0")],
)
def test_a_transition_is_awaited(agent, show, closed, opened):
    show(f"""<style>#panel {{ overflow:hidden; transition: all .4s .1s; {closed} }} #panel.on {{ {opened} }}</style>
        <button onclick="$('panel').className = 'on'">Open</button><div id=panel>Panel text</div>""")
    assert "Panel text" in agent.click("Open")


def test_a_handler_attached_by_a_timer_gets_the_click(agent, site, show):
    show("<button id=b>Buy</button><script>setTimeout(() => $('b').onclick = () => report('hit'), 900)</script>")
    agent.click("Buy")
    assert site.reported() == ["hit"]


def test_no_effect_is_said_despite_a_spinner_and_a_frame_loop(agent, show):
    show("""<style>@keyframes turn { to { transform: rotate(1turn) } }</style><button>Idle</button>
        <p style="animation: turn .5s infinite; width:99px; margin:99px">Busy bee</p>
        <script>const loop = () => requestAnimationFrame(loop); loop()</script>""")
    assert "No effect" in agent.click("Idle")


def test_a_ticking_clock_is_not_passed_off_as_the_effect(agent, show, site):
    ticking = "let n = 0; setInterval(() => { say('Tick ' + n++); if (n === 5) report('running') }, 30)"
    show(f"{OUT}<button>Idle</button><script>{ticking}</script>")
    assert site.reported() == ["running"]
    reply = agent.click("Idle")
    assert "No effect" in reply


@pytest.mark.parametrize(
    ("handler", "told"),
    [
        ("fetch('/missing', {method: 'POST'})", 'POST "/missing" failed: 404'),
        ("say('Tried'); fetch('/missing')", '"/missing" failed: 404'),
        ("throw new Error('no basket')", "no basket"),
    ],
)
def test_a_failure_behind_the_page_is_told(agent, show, handler, told):
    show(f"""{OUT}<button onclick="{handler}">Save</button>""")
    assert told in agent.click("Save")


def test_a_service_worker_runs_and_its_answers_are_awaited_and_logged(agent, site, show):
    worker = b"""onactivate = () => clients.claim(); onfetch = (event) => { event.request.url.endsWith('/made-up') &&
        event.respondWith(new Promise((done) => setTimeout(() => done(new Response('From the worker')), 400))) }"""
    site.file("/sw.js", worker, "text/javascript")
    show(f"""{OUT}<button onclick="fetch('/made-up').then(r => r.text()).then(say)">Ask</button><script>
        navigator.serviceWorker.oncontrollerchange = () => report('ready');
        navigator.serviceWorker.register('/sw.js')</script>""")
    assert site.reported() == ["ready"]
    assert "From the worker" in agent.click("Ask")
    assert "GET /made-up 200" in agent.page_log(kind="requests")
    assert "Second visit" in show("<p>Second visit</p>")


def test_workers_of_every_kind_run_in_a_cross_site_frame(site, show):
    site.file("/inner.js", b"postMessage('nested')", "text/javascript")
    site.file("/outer.js", b"new Worker('/inner.js').onmessage = (e) => postMessage(e.data)", "text/javascript")
    site.file("/shared.js", b"onconnect = (e) => e.ports[0].postMessage('shared')", "text/javascript")
    frame = site.page(
        """<script>new Worker('/outer.js').onmessage = (e) => report(e.data);
        new SharedWorker('/shared.js').port.onmessage = (e) => report(e.data)</script>""",
        other_site=True,
    )
    show(f'<iframe src="{frame}"></iframe>')
    assert sorted(site.reported(2)) == ["nested", "shared"]


def test_wait_for_follows_a_navigation(agent, site, show):
    site.page("<p>Export ready</p>", "/end")
    show("<p>Exporting</p><script>let n = 0; setInterval(() => ++n == 8 && (location.href = '/end'), 100)</script>")
    assert "Export ready" in agent.wait_for(selector="Export ready", condition="text")
    assert agent.error("wait_for", selector="Export ready", condition="hidden", timeout_ms=100).startswith("timeout")
