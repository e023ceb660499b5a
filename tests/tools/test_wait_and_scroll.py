"""`wait_for`, and scrolling."""

import pytest

from tests.support.agent import ref_of
from tests.support.probes import eventually

pytestmark = [pytest.mark.starts_first, pytest.mark.usefixtures("same_tab")]

LATER = "<script>setTimeout(() => {%s}, 1000)</script>"
FEED = """<div id=feed %s></div><script>let next = 0, busy = false;
const add = () => { for (let i = 0; i < 20; i++)
  feed.insertAdjacentHTML('beforeend', `<p style=height:60px>Post ${next++}.`);
  watcher.disconnect(); if (next < 80) watcher.observe(feed.lastChild) };
const watcher = new IntersectionObserver(([e]) => {
  if (e.isIntersecting && !busy) { busy = true; fetch('/slow?ms=150').then(() => { add(); busy = false }) } });
add()</script>"""
PANE = "role=region aria-label=Feed style='height:300px;overflow:auto'"


@pytest.mark.parametrize(
    ("html", "script", "selector", "condition"),
    [
        ("<button id=x hidden>Download</button>", "x.hidden = false", "Download", "visible"),
        ("<p id=x class=done style=opacity:0>Download</p>", "x.style.opacity = 1", "css=.done", "visible"),
        ("<p id=x>Wait</p>", "x.innerHTML = 'Your <b>Download</b> is ready'", "Download is ready", "text"),
        ("<p id=x></p>", "x.attachShadow({mode: 'open'}).innerHTML = 'Download'", "Download", "text"),
        ("<p>Wait</p><button id=x hidden aria-label=Get>Download</button>", "x.hidden = false", "Download", "text"),
    ],
    ids=["control", "css", "text", "shadow", "caption"],
)
def test_waiting_for_something_to_show(agent, show, html, script, selector, condition):
    show(html + "<hr>Page" + LATER % script)
    agent.wait_for(selector=selector, condition=condition, timeout_ms=4000)
    assert "Download" in agent.snapshot()


@pytest.mark.parametrize("selector", ["Busy", "css=.spin", "ref"])
def test_waiting_for_something_to_go(agent, show, selector):
    view = show("<button id=x class=spin>Busy</button><p class=spin hidden>Other</p><p>Page" + LATER % "x.remove()")
    agent.wait_for(selector=ref_of(view, "Busy") if selector == "ref" else selector, condition="hidden")
    assert "Busy" not in agent.snapshot()


def test_a_wait_that_fails_is_a_timeout(agent, show):
    show("<p hidden>Paid</p><p>Order 120 is unpaid</p><button>Stay</button>")
    for selector, condition in [("Shipped", "visible"), ("Stay", "hidden"), ("css=[hidden]", "visible")]:
        assert agent.error("wait_for", selector=selector, condition=condition, timeout_ms=100).startswith("timeout")


def test_a_ref_whose_caption_changed_is_not_gone(agent, show):
    view = show("<button id=x>Uploading 1%</button>")
    agent.evaluate(code="document.getElementById('x').textContent = 'Uploading 2%'")
    error = agent.error("wait_for", selector=ref_of(view, "Uploading 1%"), condition="hidden", timeout_ms=100)
    assert error.startswith(("timeout", "stale_ref"))


@pytest.mark.parametrize(
    ("attributes", "selector"),
    [("", ""), (PANE, "Feed"), (PANE, "Post 1."), (PANE, ""), ("role=feed aria-label=News", "News")],
)
def test_scrolling_waits_for_what_it_loads(agent, show, attributes, selector):
    assert "Post 20." not in show(FEED % attributes)
    assert "Post 20." in agent.do("scroll", selector, "bottom")


def test_scrolling_until_some_text(agent, show):
    show(FEED % "")
    assert "Post 75." in agent.do("scroll", value="Post 75.")
    assert agent.error("interact", action="scroll", value="Post 99.").startswith("not_found")


def test_scrolling_says_when_it_is_at_the_end(agent, show):
    show("<p style='height:3000px'>Tall</p>")
    assert "already at its top" in agent.do("scroll", value="up")
    reply = agent.do("scroll", value="bottom")
    assert "100%" in reply
    assert "No effect" not in reply


LAYER = "<div %s style='position: fixed; inset: 0; background: white; z-index: %d'>%s</div>"
SPINNER = """<style>@keyframes turn {to {rotate: 1turn}}</style>
<div style='width: 40px; height: 40px; border: solid; animation: turn 1s infinite'></div>"""
# No hook waits for an interval.
LIFT = "setInterval(() => { document.querySelector('[data-veil]')?.remove(); out.textContent = 'Ready' }, 600)"
VEILS = {"named": ("id=app-splash", ""), "moving": ("", SPINNER), "role": ("", "<progress></progress>")}


@pytest.mark.parametrize("kind", VEILS)
def test_a_splash_screen_is_waited_out(show, kind):
    name, inside = VEILS[kind]
    view = show(f"<button>File</button><p id=out></p>{LAYER % (f'data-veil {name}', 9, inside)}<script>{LIFT}</script>")
    assert "Ready" in view and "Still loading" not in view


@pytest.mark.parametrize("ends", [True, False])
def test_a_spinner_that_a_click_raises_is_waited_out_or_named(agent, show, ends):
    show(f"""<button onclick="$('veil').hidden = false; {LIFT * ends}">Save</button><p id=out></p>
        {LAYER % ("id=veil data-veil hidden", 9, SPINNER)}""")
    reply = agent.click("Save")
    assert ("Ready" in reply, "Still loading" in reply) == (ends, not ends)


@pytest.mark.parametrize(
    "layer",
    [LAYER % ("", -1, SPINNER), LAYER % ("class=backdrop", 9, ""), LAYER % ("id=splash", 9, "<button>Enter</button>")],
    ids=["behind", "still", "with_a_button"],
)
def test_other_layers_are_no_splash_screen(show, layer):
    assert "Still loading" not in show("<p>Welcome</p>" + layer)


SHELL = """<nav><button>File</button></nav><main id=out>%s</main>
<script>setTimeout(() => out.append('Ready'), 1800)</script>"""


def test_a_shell_with_an_empty_main_landmark_gets_its_start_up_timers(show):
    assert "Ready" in show(SHELL % "")


def test_a_page_with_content_is_shown_without_its_start_up_timers(show):
    # On a busy machine the timer can overtake one load. A wait for it would show in every load.
    assert eventually(lambda: "Ready" not in show(SHELL % "Welcome"), seconds=60)


GRID = """<div id=grid role=grid aria-label=Readings style="width:400px; height:200px; overflow:auto">
<div id=cells style="position:relative; width:1600px; height:%dpx"></div></div><script>
function draw() {
  const [row, column] = [Math.floor(grid.scrollTop / 25), Math.floor(grid.scrollLeft / 100)];
  const range = (from, length) => Array.from({length}, (_, i) => from + i);
  cells.innerHTML = range(row, 8).map((r) => `<div role=row>` + range(column, 4).map((c) =>
    `<div role=gridcell style="position:absolute; top:${r * 25}px; left:${c * 100}px">R${r}C${c}</div>`).join('')
    + '</div>').join('') }
grid.onscroll = draw; draw()</script>"""


def test_scrolling_sideways(agent, show):
    show(GRID % 1000)
    assert "already at its left edge" in agent.do("scroll", "Readings", "left")
    reply = agent.do("scroll", "Readings", "right")
    assert "of its width" in reply and "R0C5" in reply
    assert "R0C0" in agent.do("scroll", value="left")


@pytest.mark.long
@pytest.mark.parametrize(("selector", "cell"), [("Readings", "R0C14"), ("R1C1", "R31C9"), ("", "R30C1")])
def test_scrolling_to_a_cell_of_a_grid_that_draws_only_what_is_in_sight(agent, show, selector, cell):
    show(GRID % 1000 + "<p style='height:900px'>Footer</p>")
    assert cell in agent.do("scroll", selector, cell).partition("Around it:")[2]


def test_a_text_outside_the_named_pane_does_not_end_the_search(agent, show):
    show("<p>R30C1</p>" + GRID % 1000)
    assert "R29C1" in agent.do("scroll", "Readings", "R30C1")


def test_the_reply_shows_what_is_around_the_text_and_not_what_was_passed(agent, show):
    show("".join(f"<p>Entry {number} of the long register of deeds.</p>" for number in range(400)))
    reply = agent.do("scroll", value="Entry 184")
    assert all(f"Entry {number} " in reply for number in (182, 184, 186))
    assert "Entry 21 " not in reply and "cursor=" in reply


def test_a_search_that_runs_out_of_time_goes_on_from_there(hasty, site):
    hasty.open(site.page(GRID % 10_000_000))
    assert "Scroll again" in hasty.error("interact", action="scroll", selector="Readings", value="R399000C1")
    assert "R0C0" not in hasty.snapshot()


def test_a_search_reaches_what_lies_above_and_to_the_left(agent, show):
    show(GRID % 600 + "<script>grid.scrollTo(900, 300)</script>")
    assert "R5C1" in agent.do("scroll", "Readings", "R5C1").partition("Around it:")[2]


def test_a_chat_that_loads_earlier_messages_is_searched_upwards(agent, show):
    show("""<div id=log role=feed aria-label=Chat style="height:200px; overflow:auto"></div><script>let first = 80;
        function load() { for (let n = 0; n < 20; n++) log.insertAdjacentHTML('afterbegin', `<p>Message ${--first}.`);
          log.scrollTop = 600 }
        load(); log.onscroll = () => !log.scrollTop && first && fetch('/slow?ms=50').then(load)</script>""")
    assert "Message 4." in agent.do("scroll", "Chat", "Message 3.")
