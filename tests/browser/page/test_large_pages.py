"""After an action a large page is read only where it may have changed. The reply must be what reading it all gives."""

import asyncio
import json
import random
import re
from unittest import mock

import pytest

from tabyard import Tabyard
from tabyard.browser.page import snapshotter

ITEMS = "".join(
    f'<li id="item{n}"><a href="/{n}">Item {n}</a> <span class="note">note {n}</span></li>' for n in range(300)
).replace('id="item3"', 'id="item3" class="third"')
STEPS = "".join(f'<li id="step{n}">Step of {n} <b>minutes</b></li>' for n in range(150))
ROWS = "".join(
    f'<tr id="row{n}"><td>Order {n}<td><input type="checkbox" id="tick{n}"><td><button>Ship</button>'
    for n in range(130)
)
FIELDS = "".join(
    f'<p id="pair{n}"><label for="field{n}">Field {n}</label> <input id="field{n}"></p>' for n in range(90)
)


def large_page(css, script, head=""):
    """The button also counts its clicks, since a reply that finds no change at all reads the whole page."""
    return f"""{head}<title>Large</title><style id="sheet">.note {{ visibility: hidden }} {css}</style>
<header><button id="go">Go</button><p id="count">Clicks: 0</p><input id="switch" type="checkbox" hidden></header>
<main id="main"><ul id="items">{ITEMS}</ul><ol id="steps">{STEPS}</ol>
<table id="table"><thead><tr><th>Order<th id="header">Paid<th>Action</thead><tbody>{ROWS}</table>
<div id="fields">{FIELDS}<p style="visibility: var(--shown, hidden)">inline note</p></div></main>
<script>let clicks = 0;
$("go").onclick = () => {{ $("count").textContent = "Clicks: " + ++clicks; {script} }}</script>"""


SHOWN = "{ visibility: visible }"
NOTE = '$("item200").lastChild'
# The style sheet, the click's script, and what the reply must then have. None changes the size of anything.
FAR_CHANGES = {
    "text": ("", f'{NOTE}.previousSibling.data = " now "', "now"),
    "class of an ancestor": (f".all #item200 .note {SHOWN}", '$("main").className = "all"', "note 200"),
    "has": (f"body:has(#switch:checked) #item200 .note {SHOWN}", '$("switch").checked = true', "note 200"),
    "focus beside an ancestor": (f"header:focus-within + main #item200 .note {SHOWN}", "", "note 200"),
    "hover beside an ancestor": (f"header:hover ~ main #item200 .note {SHOWN}", "", "note 200"),
    "nested hover": (f".note {{ &:is(header:hover ~ * #item200 *) {SHOWN} }}", "", "note 200"),
    "nested in a list of selectors": (
        f".wide.dark, main {{ &:has(#tick100:checked) #item200 .note {SHOWN} }}",
        '$("tick100").checked = true',
        "note 200",
    ),
    "far sibling": (f".from ~ #item200 .note {SHOWN}", '$("item3").className = "from"', "note 200"),
    "far sibling's class lost": (
        f"#item200 .note {SHOWN} .third ~ #item200 .note {{ visibility: hidden }}",
        '$("item3").className = ""',
        "note 200",
    ),
    "later sibling": (f"#item200:has(~ .to) .note {SHOWN}", '$("item290").className = "to"', "note 200"),
    "position": (f"li:nth-child(200) .note {SHOWN}", '$("item3").remove()', "note 200"),
    "variable": (
        "#item200 .note { visibility: var(--shown, hidden) } header:hover + main { --shown: visible }",
        "",
        "note 200",
    ),
    "variable in an inline style": (
        "main:has(#tick3:checked) { --shown: visible }",
        '$("tick3").checked = true',
        "inline note",
    ),
    "colour by position": (
        f"#item200 .note {SHOWN} li:nth-child(201) .note {{ color: transparent }}",
        '$("item3").remove()',
        "note 200",
    ),
    "rule added": ("", f'$("sheet").sheet.insertRule("#item200 .note {SHOWN}")', "note 200"),
    "rule edited": (
        "#item200 .note { color: red }",
        '$("sheet").sheet.cssRules[1].style.visibility = "visible"',
        "note 200",
    ),
    "animation": ("", f'{NOTE}.animate({{visibility: ["visible", "visible"]}}, {{fill: "forwards"}})', "note 200"),
    "fragment": (f"#item200:target .note {SHOWN}", 'location.hash = "item200"', "note 200"),
    "value": ("", '$("field70").value = "Lovelace"', "Lovelace"),
    "tick": ("", '$("tick100").checked = true', "checked"),
    "focus": (f"#item200:focus-within .note {SHOWN}", '$("item200").firstChild.focus()', "note 200"),
    "label far away": (
        "",
        """$("count").insertAdjacentHTML("afterend", '<label for="tick100">Urgent</label>')""",
        'checkbox "Urgent"',
    ),
    "column header": ("", '$("header").textContent = "Sent"', 'checkbox "Sent"'),
    "numbering": ("", '$("step2").value = 1000', "1001."),
    "changed while detached": (
        "",
        f"""const [list, note] = [$("items"), {NOTE}]; list.remove();
        setTimeout(() => {{ note.className = ""; $("main").prepend(list) }})""",
        "note 200",
    ),
    "listener": ("", '$("step100").lastChild.addEventListener("click", () => {})', 'clickable "minutes"'),
    "shadow root": ("", '$("pair70").attachShadow({mode: "closed"}).innerHTML = "Inside <slot></slot>"', "Inside"),
}


@pytest.mark.parametrize("case", FAR_CHANGES)
def test_a_change_far_from_the_click_is_reported(agent, show, case):
    css, script, expected = FAR_CHANGES[case]
    show(large_page(css, script))
    assert expected in agent.click("Go")


FILLER = f"<ul>{ITEMS * 3}</ul>"
NUMBERED = "".join(f'<li id="task{n}">Task {n} <b>is</b> <i>open</i></li>' for n in range(100))
# The markup before a long list, the click's script, and what the reply must then have.
OTHER_MARKUP = {
    "list that counts down": (
        f'<ol reversed id="tasks">{NUMBERED}</ol>',
        """$("tasks").insertAdjacentHTML("beforeend", "<li>Oldest</li>")""",
        "\n1. Oldest",
    ),
    "items in components": (
        f"<ol>{NUMBERED.replace('<li', '<x-task><li').replace('</li>', '</li></x-task>')}</ol>",
        '$("task70").append(" again")',
        "71. Task 70",
    ),
    "element defined late": (
        "<style>x-late:not(:defined) { visibility: hidden }</style><p><x-late>Ready</x-late></p>",
        'customElements.define("x-late", class extends HTMLElement {})',
        "Ready",
    ),
    "value in a shadow root": (
        """<p><b id="size">Size</b> <x-pick id="pick" role="combobox" aria-labelledby="size"
        ><template shadowrootmode="open">Small</template></x-pick></p>""",
        '$("pick").shadowRoot.textContent = "Large"',
        "Large",
    ),
    "drawer moved by its margin": (
        f"""<style>aside {{ width: 200px; margin-left: -300px }} #open:checked ~ div aside {{ margin-left: 0 }}</style>
        <input type="checkbox" id="open" hidden><div><p>Menu</p><aside>Settings</aside><ul>{NUMBERED}</ul></div>""",
        '$("open").checked = true',
        "Settings",
    ),
    "log that overflows upwards": (
        f"""<style>#log {{ display: flex; flex-flow: column; justify-content: end; height: 200px; overflow: clip }}
        </style><ul id="log">{NUMBERED}</ul>""",
        'for (let n = 45; n < 100; n++) $("task" + n).remove()',
        "Task 36",
    ),
}


def page_with(markup, script):
    return f"""<header><button id="go">Go</button><p id="count">Not clicked</p></header>
<main><section>{markup}</section>{FILLER}</main>
<script>$("go").onclick = () => {{ $("count").textContent = "Clicked"; {script} }}</script>"""


@pytest.mark.parametrize("case", OTHER_MARKUP)
def test_a_change_that_reaches_unchanged_markup_is_reported(agent, show, case):
    markup, script, expected = OTHER_MARKUP[case]
    show(page_with(markup, script))
    assert expected in agent.click("Go")


def test_what_hovering_shows_is_reported_in_quirks_mode(agent, site):
    """There `:hover` by itself matches only links."""
    css = f".note {{ visibility: hidden }} li:hover .note {SHOWN}"
    html = f"""<style>{css}</style><h1 id=heading>Title</h1><main>{FILLER}
        <ul><li onmouseenter="heading.append(' again')"><b>Last</b> <span class=note>Its note</span></ul></main>"""
    agent.open(site.file("/quirks", html.encode(), "text/html"))
    assert "Its note" in agent.do("hover", "Last")


def test_what_a_pane_cuts_off_is_read_again_when_it_moves(agent, show):
    show(large_page("#main { height: 300px; overflow: hidden }", '$("items").style.marginTop = "-3000px"'))
    reply = agent.click("Go")
    assert "Item 170" in reply
    assert "Item 100" not in reply


def test_a_deletion_and_a_message_far_apart_are_both_reported(agent, show):
    show(large_page("", '$("item5").remove(); document.body.insertAdjacentHTML("beforeend", "<p>Undo that</p>")'))
    reply = agent.click("Go")
    assert 'gone: "Item 5"' in reply
    assert "Undo that" in reply


def test_a_ref_in_a_part_that_was_not_read_again_still_works(agent, show, site):
    show(large_page("", '$("item1").remove(); $("row100").onclick = () => report("row100")'))
    ref = agent.snapshot(find="Order 100").split("Order 100")[-1].split(' button "Ship"')[0].split()[-1]
    agent.click("Go")
    agent.click(ref)
    assert site.reported() == ["row100"]


def last_sent(parser):
    """The large page's latest snapshot. The pool's spare tab takes one too, to warm up, at a time of its own."""
    return [call.args[0] for call in parser.call_args_list if call.args[0]["title"] == "Large"][-1]


@pytest.mark.parametrize("has_cross_origin_sheet", [False, True])
def test_only_what_changed_is_read_and_sent(site, tmp_path, has_cross_origin_sheet):
    """A sheet from another origin, with one that it imports, is read with the first action."""
    site.file("/outer.css", b'@import url("inner.css");', "text/css")
    site.file("/inner.css", f".from ~ #item200 .note {SHOWN}".encode(), "text/css")
    head = f'<link rel="stylesheet" href="{site.other_url}/outer.css">'
    page = large_page("", 'if (clicks == 4) $("item9").className = "from"', head if has_cross_origin_sheet else "")

    async def click_four_times():
        async with Tabyard(data_dir=tmp_path, engine="chromium") as yard:
            await yard.open_page(site.page(page))
            for _ in range(3):
                await yard.click("Go")
            return last_sent(parser), await yard.click("Go")

    with mock.patch.object(snapshotter, "parse_frame_snapshot", wraps=snapshotter.parse_frame_snapshot) as parser:
        sent, last_reply = asyncio.run(click_four_times())
    assert sent["isPartlyReused"]
    assert len(sent["lines"]) < 10
    assert ("note 200" in str(last_reply)) == has_cross_origin_sheet
    assert len({request.path for request in site.requests}) == len(site.requests)


TAILWIND = """.space-y > :not([hidden]) ~ :not([hidden]) { margin-top: 2px }
.space-x > :not([hidden]) ~ :not([hidden]) { margin-left: 2px } .group:hover .shown { display: block }"""
# The style sheet, and the click's script. Each click also edits one item of the list.
LAYOUTS = {
    "scrolled page": ("header { position: fixed; top: 0; right: 0 }", "scrollTo(0, 3000)"),
    "scrolling pane": (
        "html, body { height: 100%; margin: 0; overflow: hidden } #main { height: 80%; overflow: auto }",
        '$("main").scrollTop = 3000',
    ),
    "table in a wrapper": ("#main { overflow-x: auto } #table { width: 3000px }", '$("main").scrollLeft = 500'),
    "utility classes": (TAILWIND, '$("main").className = "space-x group"; $("items").className = "space-y"'),
    "rules by position": ("main > :nth-child(2) { font-weight: bold } li:nth-child(3n) { margin-right: 0 }", ""),
    "container": ("#main { container-type: inline-size }", '$("item9").append(document.createElement("hr"))'),
}


@pytest.mark.parametrize("case", LAYOUTS)
def test_common_layouts_are_not_read_whole(site, tmp_path, case):
    css, script = LAYOUTS[case]
    page = large_page(css, f'$("item100").append("!"); {script}')

    async def click_twice():
        async with Tabyard(data_dir=tmp_path, engine="chromium") as yard:
            await yard.open_page(site.page(page))
            for _ in range(2):
                await yard.click("Go")

    with mock.patch.object(snapshotter, "parse_frame_snapshot", wraps=snapshotter.parse_frame_snapshot) as parser:
        asyncio.run(click_twice())
    assert last_sent(parser)["isPartlyReused"]


RANDOM_CSS = f"""li.open + li .note, .open > .note, tr.open ~ #row90 td {SHOWN} #row90 td {{ visibility: hidden }}
.gone {{ display: none }} .faint {{ opacity: 0 }} li:last-child .note {SHOWN}
tr:has(:checked) button {{ display: none }}
.open td:first-child::after {{ content: " (open)" }}"""
RANDOM_SCRIPT = """
const [kind, id, other] = changes[clicks - 1], element = $(id), beside = $(other);
if (element && beside) ({
  remove: () => element.remove(),
  move: () => beside.before(element),
  copy: () => beside.after(Object.assign(element.cloneNode(true), {id: ""})),
  text: () => (element.cells?.[0] ?? element).append(" edited"),
  tick: () => element.querySelector("input")?.click(),
  value: () => element.querySelectorAll("input").forEach((input) => (input.value = id)),
})[kind]?.() ?? element.classList.toggle(kind);
"""
KINDS = ["remove", "move", "copy", "text", "tick", "value", "open", "gone", "faint"]


def renumbered(text):
    """Refs count on from one session to the next."""
    numbers = {}
    return re.sub(r"\be\d+\b", lambda ref: f"e{numbers.setdefault(ref[0], len(numbers))}", text)


@pytest.mark.parametrize("seed", range(3))
def test_random_changes_get_the_replies_of_a_page_that_is_read_whole(agent, site, seed):
    chance, changes = random.Random(seed), []
    for _ in range(12):
        name, size = chance.choice([("item", 300), ("step", 150), ("row", 130), ("pair", 90)])
        changes.append([chance.choice(KINDS), *(f"{name}{chance.randrange(size)}" for _ in range(2))])
    script = f"const changes = {json.dumps(changes)}; {RANDOM_SCRIPT}"
    replies = []
    # Nothing is reused on a page whose style sheets are this much larger than it is.
    for head in ("", f"<style>q {{ --unused: {'x' * 500_000} }}</style>"):
        agent.open(site.page(large_page(RANDOM_CSS, script, head), "/large"))
        replies.append(renumbered("\n".join(agent.click("Go") for _ in changes)))
        agent.close_page(all=True)
    assert replies[0] == replies[1]
