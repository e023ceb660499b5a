"""What a page changes by itself is neither credited to an action nor waited for."""

import subprocess

import pytest

from tests.support.paths import ROOT
from tests.support.probes import arrived, never_answer

pytestmark = [pytest.mark.long, pytest.mark.starts_first]

BUTTONS = """<p><button>Dead</button> <button onclick="$('out').textContent = 'Saved ' + ++saves">Save</button></p>
<p id=out></p><script>let saves = 0, n = 0;
const price = (i) => `Stock ${i}: ${(Math.random() * 99).toFixed(2)}`;
const word = () => ['red', 'green', 'blue', 'pink', 'grey'][n++ % 5]</script>"""
BUSY = """<table id=ticker></table><ul id=chat></ul>
<div id=slides><p>Spring sale <a href=/a>Shop</a></p><p hidden>New boots <a href=/b>See</a></p></div><script>
const draw = () => $('ticker').innerHTML = [...Array(12).keys()].map((i) => `<tr><td>${price(i)}<td>EUR`).join('');
draw(); setInterval(draw, 250);
setInterval(() => { $('chat').insertAdjacentHTML('beforeend', `<li>Ann likes ${word()}`);
  if ($('chat').children.length > 3) $('chat').firstChild.remove() }, 400);
(function turn() { for (const slide of $('slides').children) slide.hidden = !slide.hidden; setTimeout(turn, 700) })()
</script>"""


def test_a_dead_button_beside_a_ticker_a_chat_and_a_carousel_has_no_effect(agent, show):
    show(BUTTONS + BUSY)
    for _ in range(12):
        reply = agent.click("Dead")
        assert "No effect" in reply
        assert reply.count("Stock") <= 2
    for number in (1, 2, 3):
        reply = agent.click("Save")
        assert f"Saved {number}" in reply
        assert "Stock" not in reply


TICKERS = {
    "poll": "setInterval(async () => { await (await fetch('/slow?ms=5')).text(); $('t').textContent = word() }, 90)",
    "xhr": """setInterval(() => { const x = new XMLHttpRequest(); x.open('GET', '/slow?ms=5');
        x.onload = () => $('t').textContent = word(); x.send() }, 90)""",
    "microtask": "setInterval(() => Promise.resolve().then(() => $('t').textContent = word()), 90)",
    "storage": "setInterval(() => localStorage.setItem('seen', $('t').textContent = word()), 90)",
    "canvas": """const pen = $('t').appendChild(document.createElement('canvas')).getContext('2d');
        (function draw() { pen.fillRect(n++ % 99, 0, 1, 1); requestAnimationFrame(draw) })()""",
    "shadow": """const root = $('t').attachShadow({mode: 'open'}); root.innerHTML = '<b>none</b>';
        setInterval(() => root.firstChild.textContent = word(), 90)""",
    "link": "setInterval(() => $('t').innerHTML = `<a href=/x>Buy ${word()}</a>`, 90)",
}


@pytest.mark.parametrize("ticker", TICKERS)
def test_a_ticker_of_any_make_is_not_the_effect(agent, show, ticker):
    show(f"{BUTTONS}<div id=t></div><script>{TICKERS[ticker]}</script>")
    for _ in range(2):
        assert "No effect" in agent.click("Dead")


@pytest.mark.needs("node-modules")
@pytest.mark.parametrize("is_late", [False, True], ids=["at any time", "with its render still queued"])
def test_a_react_ticker_and_a_material_ripple_are_no_effect(agent, site, show, is_late):
    source = """import React from 'react'; import {createRoot} from 'react-dom/client';
    import Button from '@mui/material/Button';
    function App() {
      const [tick, setTick] = React.useState(0), [saves, setSaves] = React.useState(0);
      React.useEffect(() => void setInterval(() => setTick((n) => n + 1), 100), []);
      const save = () => React.startTransition(() => setSaves(saves + 1));
      return <><Button>Dead</Button><Button onClick={save}>Save</Button>
        <p>Saved {saves}</p>{[1, 2, 3, 4].map((n) => <p key={n}>Stock {n * tick}</p>)}</>;
    }
    createRoot(document.getElementById('app')).render(<App/>)"""
    command = [ROOT / "node_modules/.bin/esbuild", "--bundle", "--minify", "--loader=jsx", "--log-level=error"]
    built = subprocess.run(command, input=source.encode(), cwd=ROOT, capture_output=True, check=True)
    # Each tick keeps the page busy, so the click arrives during one and is handled before its render.
    busy = """<script>const every = setInterval; setInterval = (tick, ms) =>
        every(() => { tick(); for (const end = performance.now() + 70; performance.now() < end; ); }, ms)</script>"""
    app = f"<div id=app></div><script src={site.file('/app.js', built.stdout, 'text/javascript')}></script>"
    show(busy + app if is_late else app)
    for number in (1, 2):
        assert "No effect" in agent.click("Dead")
        reply = agent.click("Save")
        assert "Changed:" in reply
        assert f"Saved {number}" in reply
        assert "Stock" not in reply


@pytest.mark.smoke
@pytest.mark.parametrize(
    ("script", "told"),
    [
        ("say('Mine')", "Mine"),
        ("fetch('/slow?ms=50', {method: 'POST'}).then(() => say('Mine'))", "Mine"),
        ("$('watched').remove()", "gone"),
        ("wanted = 'Drawn later'", "Drawn later"),
    ],
    ids=["at once", "after a request", "a ticking line removed", "drawn by a loop"],
)
def test_a_real_change_among_the_pages_own_is_credited(agent, site, show, script, told):
    show(f"""<button onclick="{script}">Go</button><p id=watched>Price <b id=price>0</b></p><p id=out></p>
    <ul id=chat></ul><script>let n = 0, wanted = '';
    const say = (text) => $('chat').insertAdjacentHTML('beforeend', '<li>' + text), price = $('price');
    setInterval(() => {{ price.textContent = ++n; if (n % 2) say('Ann ' + n); if (n == 12) report('running') }}, 50);
    setInterval(() => $('out').textContent = wanted, 30)</script>""")
    assert site.reported() == ["running"]
    assert told in agent.click("Go").partition("Changed:")[2].partition("by itself")[0]


@pytest.mark.smoke
@pytest.mark.parametrize(
    "expire",
    [
        "toast.remove()",
        "toast.hidden = true",
        "toast.className = 'leaving'; toast.onanimationend = () => toast.remove()",
    ],
    ids=["removed", "hidden", "faded"],
)
def test_a_toast_that_expires_during_a_click_is_not_its_effect(agent, show, expire):
    show(f"""<style>.leaving {{ animation: fade 20ms }} @keyframes fade {{ to {{ opacity: 0 }} }}</style>
    <button onclick="isDue = true; setTimeout(() => {{}}, 300)">Dead</button>
    <div id=toast role=status><p>Draft saved</p><button aria-label=Dismiss>x</button></div><script>let isDue;
    (function check() {{ if (isDue) {{ {expire} }} else setTimeout(check, 30) }})()</script>""")
    assert "No effect" in agent.click("Dead")
    assert "Draft saved" not in agent.snapshot()


@pytest.mark.smoke
def test_analytics_are_neither_awaited_nor_named(agent, site, show):
    never_answer(site)
    site.routes["/collect"] = site.routes["/never"]
    show(f"{BUTTONS}<script>onclick = () => fetch('{site.other_url}/collect', {{method: 'POST', body: 'a'}})</script>")
    assert "No effect" in agent.click("Dead")
    assert "collect" not in agent.click("Save")
    assert arrived(site, "/collect", 2)


def test_an_answer_that_the_page_cannot_read_is_not_awaited(agent, site, show):
    never_answer(site)
    beacon = f"fetch('{site.other_url}/never', {{method: 'POST', mode: 'no-cors'}})"
    show(f"{BUTTONS}<script>onclick = () => {beacon}</script>")
    assert "Still loading" not in agent.click("Save")
    assert 'never" was sent' in agent.click("Dead")


def test_an_ad_that_reloads_is_neither_awaited_nor_credited(agent, site, show):
    def ad(request):
        request.hold(0.3)
        request.reply(f"<p>Offer {'abcdefgh'[len(site.hits('/ad')) % 8]}</p>".encode())

    site.routes["/ad"] = ad
    show(f"""{BUTTONS}<iframe id=ad src="{site.other_url}/ad?i=0"></iframe>
    <script>setInterval(() => $('ad').src = '{site.other_url}/ad?i=' + ++n, 450)</script>""")
    assert arrived(site, "/ad", 4)
    for _ in range(4):
        reply = agent.click("Dead")
        assert "No effect" in reply
        assert "Still loading" not in reply


def test_a_preview_that_the_click_reloads_is_awaited_every_time(agent, site, show):
    site.routes["/preview"] = lambda request: (request.hold(0.1), request.reply(f"Draft {request.path[-1]}".encode()))
    show("""<button onclick="setTimeout(() => $('f').src = '/preview?v=' + ++n, 200)">Update</button>
    <iframe id=f src="/preview?v=0"></iframe><script>let n = 0</script>""")
    for number in (1, 2, 3):
        assert f"Draft {number}" in agent.click("Update").partition("Changed:")[2]


@pytest.mark.parametrize(
    "ask",
    [
        "fetch('/late').then(() => $('t').textContent = 'news')",
        "const x = new XMLHttpRequest; x.open('GET', '/late'); x.onload = () => $('t').textContent = 'news'; x.send()",
    ],
    ids=["fetch", "xhr"],
)
def test_a_poll_from_the_load_that_is_answered_during_a_click_is_not_its_effect(agent, site, show, ask):
    def late(request):
        arrived(site, "/clicked")
        request.reply(b"")

    site.routes["/late"] = late
    site.routes["/gate.js"] = lambda request: (arrived(site, "/late"), request.reply(b""))
    # A timer of the page's own tells the server, since the click must send nothing.
    show(f"""<button onclick="isDue = true; setTimeout(() => {{}}, 300)">Dead</button><p id=t></p><script>
    let isDue; const id = setInterval(() => {{ clearInterval(id); {ask} }}, 1);
    (function check() {{ isDue ? fetch('/clicked') : setTimeout(check, 30) }})()</script>
    <script src=/gate.js></script>""")
    assert "Changed:" not in agent.click("Dead")


def test_a_clock_that_ticked_before_an_alert_is_not_the_effect_of_its_answer(agent, site, show):
    show("""<button onclick="alert('Hello')">Greet</button><p id=clock>0</p><script>
    const id = setInterval(() => {
      if (!window.isDue) return;
      $('clock').textContent++;
      if ($('clock').textContent == 9) { clearInterval(id); report('stopped') }
    }, 50)</script>""")
    agent.evaluate(code="window.isDue = true")
    assert site.reported() == ["stopped"]
    agent.click("Greet")
    assert "Changed:" not in agent.do("accept_dialog")
