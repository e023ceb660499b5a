"""A reply says "No effect" only when nothing happened. Otherwise it says what did."""

import pytest

pytestmark = pytest.mark.starts_first

PAGE = """<style>.on {{ background: green }}</style><canvas id=c width=99 height=30></canvas>
<p id=seat>Seat 4</p><svg id=wires width=99 height=30></svg><input id=day type=date aria-label=Day>
<p><button onclick="{}">Go</button></p><p id=out></p>
<div id=box style="height: 40px; overflow: auto"><p style="height: 400px">Terms</div>
<script>let db; Object.assign(indexedDB.open('shop'), {{
  onupgradeneeded: (e) => e.target.result.createObjectStore('cart'),
  onsuccess: (e) => {{ db = e.target.result; report('ready') }} }})</script>"""
EFFECTS = {
    "canvas": ("$('c').getContext('2d').fillRect(1, 1, 9, 9)", "drew on a canvas"),
    "class": ("$('seat').classList.toggle('on')", "styling did"),
    "style": ("$('seat').style.borderColor = 'red'", "styling did"),
    "svg": ("$('wires').innerHTML = '<path d=M0,0L9,9 stroke=red />'", "markup"),
    "local_storage": ("localStorage.cart = 1", "storage"),
    "session_storage": ("sessionStorage.setItem('cart', 1)", "storage"),
    "database": ("db.transaction('cart', 'readwrite').objectStore('cart').put(1, 1)", "storage"),
    "cookie": ("document.cookie = 'cart=1'", "cookie"),
    "selection": ("getSelection().selectAllChildren($('seat'))", "selected text"),
    "box_scroll": ("$('box').scrollTop = 200", "scrolled a part of the page"),
    "box_scroll_by": ("$('box').scrollBy(0, 200)", "scrolled a part of the page"),
    "beacon": ("navigator.sendBeacon('/like')", "sent a beacon request"),
    "image": ("new Image().src = '/like.gif'", "requested an image"),
    "animation": ("$('seat').animate({translate: ['0', '9px', '0']}, 50)", "played an animation"),
    "new_rule": ("document.styleSheets[0].insertRule('@media screen { #seat { color: red } }')", "styling did"),
    "sheet_off": ("document.styleSheets[0].disabled = true", "styling did"),
    "other_tabs": ("new BroadcastChannel('shop').postMessage('log out')", "message to other tabs"),
    "new_database": (
        "indexedDB.open('new').onupgradeneeded = (e) => e.target.result.createObjectStore('a')",
        "storage",
    ),
    "timer": ("setTimeout(() => fetch('/pay', {method: 'POST'}), 25000)", "timer of 25 s"),
    "print": ("print()", "to print"),
    "mail": ("location = 'mailto:ada@example.com?body=hi'", '"mailto:ada@example.com" in another program'),
    "folder_picker": ("showDirectoryPicker().catch(() => {})", "file picker"),
    "date_picker": ("$('day').showPicker()", "own picker"),
    "location": ("navigator.geolocation.getCurrentPosition(() => {})", "your location"),
    "notifications": ("Notification.requestPermission()", "notifications"),
}


@pytest.mark.parametrize("effect", EFFECTS)
def test_an_effect_outside_the_view_is_named(agent, site, show, effect):
    script, told = EFFECTS[effect]
    show(PAGE.format(f"{script}; window.done = true"))
    assert site.reported() == ["ready"]
    reply = agent.click("Go")
    assert told in reply
    assert "No effect" not in reply
    assert "true" in agent.evaluate(code="window.done")


def test_a_shape_that_follows_the_pointer_is_an_effect_of_the_drag(agent, show):
    show("""<svg width=400 height=300 onmousemove="if (event.buttons) $('r').setAttribute('x', event.offsetX - 20)">
    <rect id=r width=60 height=60 fill=teal /></svg>""")
    reply = agent.do("drag", "css=#r", "xy=200,40")
    assert "markup" in reply and "No effect" not in reply


def test_an_ask_of_the_browser_is_named_beside_a_change(agent, show):
    show("""<a href="tel:5550100" onclick="this.after('Calling')">Call us</a>""")
    reply = agent.click("Call us")
    assert '"tel:5550100"' in reply
    assert "Calling" in reply


@pytest.mark.parametrize(
    "decoration",
    [
        "b.onfocus = () => b.classList.add('focus-visible')",
        "b.onmouseover = () => b.style.background = 'pink'",
        "b.onmousedown = () => b.className = 'down'; b.onmouseup = () => b.className = ''",
        "b.onclick = () => b.append(Object.assign(document.createElement('span'), {className: 'ripple'}))",
        "b.onclick = () => { const i = b.appendChild(document.createElement('i')); setTimeout(() => i.remove(), 90) }",
        "onclick = () => { clearTimeout(window.logout); window.logout = setTimeout(() => {}, 900000) }",
        "const wave = b.appendChild(document.createElement('i')); b.onclick = () => wave.animate({scale: [0, 1]}, 90)",
        "const css = document.head.appendChild(document.createElement('style')).sheet;"
        "b.onclick = () => css.insertRule('.unused { color: red }')",
        "b.onmouseover = () => new Image().src = '/preloaded.png'",
    ],
    ids=[
        "focus ring",
        "hover",
        "pressed",
        "ripple",
        "nameless ripple",
        "session timeout",
        "animated ripple",
        "unused rule",
        "preload",
    ],
)
def test_what_any_click_causes_is_no_effect(agent, show, decoration):
    show(f"<button id=b>Go</button><script>const b = $('b'); {decoration}</script>")
    assert "No effect" in agent.click("Go")


def test_an_exception_is_named_beside_a_change_and_once(agent, show):
    show("""<p id=out>idle</p><button onclick="$('out').textContent = 'Row 1'; null.x">Load</button>""")
    reply = agent.click("Load")
    assert "Row 1" in reply
    assert "TypeError" in reply
    assert "TypeError" not in agent.snapshot()
    assert "TypeError" in agent.click("Load")


def test_an_exception_on_load_is_named(show):
    assert "ReferenceError: startApp is not defined" in show("<div id=app></div><script>startApp()</script>")


TOAST = """<button onclick="{}">Pay</button><p id=out></p><script>function toast(ms, role = 'alert') {{
  const box = document.body.appendChild(Object.assign(document.createElement('div'), {{role}}));
  box.textContent = 'Card declined'; setTimeout(() => box.remove(), ms); return box }}</script>"""


@pytest.mark.parametrize(
    "script",
    [
        "toast(400); $('out').textContent = 'Attempt 1'",
        "toast(20, null); $('out').textContent = 'Attempt 1'",
        "fetch('/slow?ms=50').then(() => { toast(200); fetch('/slow?ms=600') })",
        "toast(450).animate({opacity: [0, 0, 1]}, 150); $('out').textContent = 'Attempt 1'",
        "toast(100); for (let n = 0; n < 40; n++) $('out').append(new Option(n))",
    ],
    ids=["beside a change", "plain and very short", "during a request", "fading in", "beside a redraw"],
)
def test_a_toast_is_reported_however_short_its_life(agent, show, script):
    show(TOAST.format(script))
    assert 'briefly showed "Card declined"' in agent.click("Pay")


def test_hidden_and_passing_texts_are_no_toasts(agent, show):
    show(
        TOAST.format("""toast(100).hidden = true; $('out').textContent = 'Step 1';
        setTimeout(() => $('out').textContent = 'Paid', 150)""")
    )
    reply = agent.click("Pay")
    assert "Paid" in reply
    assert "briefly" not in reply


def test_a_view_waits_for_what_the_page_reads_from_its_database(show):
    assert "Cart of 3000" in show("""<p>Shop</p><script>Object.assign(indexedDB.open('large'), {
      onupgradeneeded: (e) => { const cart = e.target.result.createObjectStore('cart');
        for (let n = 0; n < 3000; n++) cart.put(n, n) },
      onsuccess: (e) => e.target.result.transaction('cart').objectStore('cart').count().onsuccess =
        (e) => document.body.append('Cart of ' + e.target.result) })</script>""")
