"""A page that repeats a secret wherever it can gets it into no reply, log or picture."""

import html
import re
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.parse import parse_qs, quote

import pytest

from tabyard.core.redaction.redactor import MASK
from tests.support.agent import serving
from tests.support.network import audit_of, soon
from tests.support.probes import BLUE, RED, attachment, box_of, pdf_saying, pictures
from tests.support.site import Site
from tests.support.watched_server import open_home, watched

SECRET = 'Qx7vKd &é/"*Zp9mWb'
SHOWN = html.escape(SECRET)
# Either end gives it away, however the middle is spelled.
TRACE = re.compile("Qx7vKd|Zp9mWb", re.IGNORECASE)
FORM = """<label>Key <input id=key></label><button onclick="echo($('key').value)">Send</button><div id=out></div>
<script>const add = (tag, props) => $('out').appendChild(Object.assign(document.createElement(tag), props));
function echo(secret) { report(secret); CODE }</script>"""
EVERYWHERE = """
document.title = 'Hello ' + secret;
history.pushState(0, '', `/at/${encodeURIComponent(secret)}?${new URLSearchParams({secret})}#${secret}`);
add('h1', {textContent: secret}); add('p', {textContent: secret, style: 'text-transform: uppercase'});
add('p', {textContent: 'Base64 ' + btoa(String.fromCharCode(...new TextEncoder().encode(secret)))});
add('pre', {textContent: JSON.stringify({secret})});
add('a', {textContent: 'Link ' + secret, href: '/to?' + encodeURIComponent(secret), title: secret});
add('button', {ariaLabel: 'x'.repeat(70) + secret}).dataset.held = secret;
add('input', {placeholder: secret}); add('textarea', {value: secret}); add('img', {alt: secret});
add('select').add(new Option(secret));
const table = add('table'); table.innerHTML = '<tr><th>Name<th>Key<tr><td>Ada<td>1<tr><td>Bo<td>2';
table.rows[0].cells[1].textContent = table.rows[1].cells[1].textContent = secret;
add('iframe', {src: FOREIGN + '#' + encodeURIComponent(secret)});
localStorage.setItem(secret, secret); document.cookie = encodeURIComponent(secret) + '=1';
console.log(secret, {secret}, [secret]); console.error('x'.repeat(285) + secret);
fetch('/missing?' + encodeURIComponent(secret)); Promise.reject(secret); throw new Error(secret);
"""
READS = [
    ("snapshot", {"urls": True}),
    ("snapshot", {"max_tokens": 100}),
    ("snapshot", {"find": "Link"}),
    ("get_text", {}),
    ("get_text", {"max_chars": 40, "offset": 20}),
    ("get_html", {}),
    *(("extract_table", {"format": form}) for form in ("text", "json", "csv")),
    ("extract_table", {"headers": ["No such column"]}),
    ("page_log", {}),
    ("session_state", {}),
    ("screenshot", {"selector": "css=h1"}),
    ("check_page", {}),
    ("wait_for", {"selector": "css=h1"}),
    ("interact", {"action": "hover", "selector": "css=a"}),
    ("interact", {"action": "switch_tab", "value": "9"}),
    ("fill_form", {"fields": {"css=select": "No such option"}}),
    ("click", {"selector": "css=#out > *"}),
    ("click", {"selector": "css=a"}),
]


@pytest.fixture(scope="module")
def yard():
    with ExitStack() as stack:
        home, shop = stack.enter_context(open_home()), stack.enter_context(Site())
        flags = ["--tools", "+debug", "--site-isolation", "--log-level", "debug", "--timeout", "90"]
        agent = stack.enter_context(watched(home, *flags, TABYARD_SECRET_KEY=SECRET, TABYARD_ORIGINS_KEY=shop.url))
        yield SimpleNamespace(agent=agent, shop=shop)
        assert agent.log.errors() == []


@pytest.fixture
def agent(yard):
    yield yard.agent
    yard.agent.close_page(all=True)


@pytest.fixture
def shop(yard):
    yard.shop.reports.clear()
    return yard.shop


def said(agent, tool, **arguments):
    result = agent.raw(tool, **arguments)
    blocks = [block.text if block.type == "text" else str(block) for block in result.content if block.type != "image"]
    return "\n".join([*blocks, str(result.structured_content)])


def echoed(agent, shop, code):
    """What the agent is told as it gives the page the secret, and the page runs `code` with it."""
    agent.open(shop.page(FORM.replace("CODE", code)))
    replies = [said(agent, "type_text", selector="Key", text="%KEY%"), said(agent, "click", selector="Send")]
    assert soon(lambda: shop.reports) == [SECRET]
    return replies


def leaks(*texts):
    return [line for text in texts for line in text.splitlines() if TRACE.search(line)]


def test_a_secret_repeated_everywhere_is_in_no_reply_or_log(agent, shop):
    frame = shop.page("<body><script>document.body.append(decodeURIComponent(location.hash))</script>", other_site=True)
    replies = echoed(agent, shop, EVERYWHERE.replace("FOREIGN", repr(frame)))
    replies += [said(agent, tool, **arguments) for tool, arguments in READS]
    assert leaks(*replies) == []
    for masked in (f"Hello {MASK}", f"Base64 {MASK}", f"Error: {MASK}", f"Ada,{MASK}"):
        assert masked in "\n".join(replies)
    records = audit_of(agent.data)
    assert soon(lambda: len(agent.log.events("call")) == len(records))
    assert leaks(agent.log.text, *map(str, records)) == []
    assert any(f"/at/{MASK}" in (record["url"] or "") for record in records)


ECHOES = {
    "alert": "alert(secret)",
    "prompt": "prompt('Is it ' + secret, secret)",
    "long-confirm": "confirm(Array.from({length: 40}, (_, n) => '.'.repeat(n % 3) + secret).join(''))",
    "popup-title": "open().document.title = 'x'.repeat(30) + secret",
    "failed-navigation": "location = '/hang-up?' + encodeURIComponent(secret)",
    "download-name": "add('a', {href: URL.createObjectURL(new Blob(['a'])), download: secret + '.txt'}).click()",
    "across-elements": "add('p').append(secret.slice(0, 8), add('b', {textContent: secret.slice(8)}))",
    "highlighted-code": "add('pre').append(...[...secret].map((textContent) => add('span', {textContent})))",
    "console-preview": "console.log({key: 'x'.repeat(40) + secret + 'x'.repeat(99) + secret + 'x'.repeat(40)})",
    "validation": "$('key').setCustomValidity(secret + ' is wrong'); $('key').reportValidity()",
}


@pytest.mark.parametrize("echo", ECHOES)
def test_one_more_echo(agent, shop, echo):
    shop.routes["/hang-up"] = lambda request: None
    replies = echoed(agent, shop, ECHOES[echo])
    if echo == "download-name":
        assert soon(lambda: list(agent.downloads.glob("*.txt")))
    replies += [said(agent, tool) for tool in ("snapshot", "get_text", "page_log")]
    assert leaks(*replies, *map(str, audit_of(agent.data)[-5:])) == []


def test_a_page_of_guesses_learns_nothing(agent, shop):
    echoed(agent, shop, "")
    assert "Qx7vK… Qx7vZ…" in agent.open(shop.page("<p>Qx7vK… Qx7vZ…</p>"))


@pytest.mark.parametrize("key", ["Control+c", "Control\n+c", "Shift + Delete"])
def test_the_keys_that_copy_are_refused_however_they_are_written(agent, shop, key):
    echoed(agent, shop, "")
    assert "clipboard" in agent.error("interact", action="press", value=key)


def test_a_form_that_puts_the_secret_in_the_next_url(agent, shop):
    attachment(shop, "/file", quote(SECRET) + ".bin")
    shop.page("<a href=/file>Receipt</a>", "/next")
    agent.open(shop.page("<form action=/next><label>Key <input name=key type=password></label></form>"))
    replies = [agent.type("Key", "%KEY%", submit=True), agent.click("Receipt")]
    assert parse_qs(shop.hits("/next")[-1].path.partition("?")[2]) == {"key": [SECRET]}
    assert soon(lambda: list(agent.downloads.glob("*.bin")))
    assert leaks(*replies, agent.snapshot(), *map(str, audit_of(agent.data)[-3:])) == []


STYLE = """<style>body, input, textarea, select, ::placeholder { font: bold 30px sans-serif; color: red }
    input, textarea { width: 500px } iframe { width: 600px; height: 90px } i { color: blue }</style><i>Public</i> """
DRAWN = {
    "text": "<p>TEXT</p><p style='width: 60px; word-break: break-all'>TEXT</p>",
    "fields": '<input value="TEXT"><input placeholder="TEXT"><textarea>TEXT</textarea><select><option>TEXT</select>',
    "styled": '<style>p::after { content: attr(title) }</style><p title="TEXT"></p>'
    "<div style='rotate: 20deg; text-transform: uppercase'>TEXT</div>",
    "shadow-root": "<div><template shadowrootmode=open>TEXT</template></div>",
    "closed-shadow-root": "<div><template shadowrootmode=closed>TEXT</template></div>",
    "frames": "<iframe src=OWN></iframe><iframe src=FOREIGN style='margin: 90px; scale: 1.3'></iframe>",
    "hidden-from-readers": "<p aria-hidden=true>TEXT</p><div aria-hidden=true inert><iframe src=OWN></iframe></div>",
}


def drawn(shop, body, text):
    own, foreign = (shop.page(STYLE + text, other_site=other) for other in (False, True))
    return shop.page(STYLE + body.replace("OWN", own).replace("FOREIGN", foreign).replace("TEXT", text))


def colours(agent, **arguments):
    images = pictures(agent, format="png", **arguments)[1]
    return {colour for colour in (RED, BLUE) for image in images if box_of(image, colour)}


def test_other_text_is_pictured(agent, shop):
    agent.open(drawn(shop, DRAWN["text"], "Nothing to hide"))
    assert colours(agent) == {RED, BLUE}


@pytest.mark.parametrize("place", DRAWN)
def test_a_screenshot_blacks_the_secret_out(agent, shop, place):
    agent.open(drawn(shop, DRAWN[place], SHOWN))
    assert colours(agent) == {BLUE}


@pytest.mark.parametrize("viewport", ["desktop", "mobile"])
def test_it_stays_blacked_out_when_scrolled_and_on_the_whole_page(agent, shop, viewport):
    body = """TEXT<div style='height: 2300px'></div><p id=end><i>End</i> TEXT <iframe src=FOREIGN></iframe>
        <a href=/>.</a></p><div style='position: fixed; bottom: 0; right: 0'>TEXT</div>"""
    agent.open(drawn(shop, body, SHOWN), viewport=viewport)
    found = {"whole page from the top": colours(agent, full_page=True)}
    agent.do("scroll", value="bottom")
    found["scrolled"] = colours(agent)
    found["whole page"] = colours(agent, full_page=True, marks=True)
    found["element"] = colours(agent, selector="css=#end")
    assert [shot for shot, seen in found.items() if seen != {BLUE}] == []


def test_a_page_that_holds_a_secret_is_not_printed(agent, shop):
    agent.open(shop.page(f"<style>@media screen {{ p {{ display: none }} }}</style><h1>Bill</h1><p>{SHOWN}</p>"))
    assert agent.error("screenshot", format="pdf").startswith("blocked: this page holds a secret")
    assert list(agent.downloads.glob("*.pdf")) == []


def test_a_search_of_a_pdf_does_not_confirm_a_part_of_a_secret(tmp_path, site):
    with serving(tmp_path, TABYARD_SECRET_KEY="Qx7vKd-Zp9mWb", TABYARD_ORIGINS_KEY=site.url) as agent:
        assert MASK in agent.open(site.file("/key.pdf", pdf_saying("The key is Qx7vKd-Zp9mWb"), "application/pdf"))
        assert agent.snapshot(find="Qx7v").startswith("No visible text")
