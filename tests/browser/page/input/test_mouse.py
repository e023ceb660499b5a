"""Where the mouse lands, and what it does there."""

import pytest

HIT = "onclick=\"report('hit')\""
AWKWARD = {
    "wrapped": f'<p style="width:9ch; line-height:4; font:16px/4 monospace">aaaaaa <a id=t href=# {HIT}>bb cc</a></p>',
    "rotated": f'<button id=t style="rotate:45deg; margin:90px; width:200px" {HIT}>Go</button>',
    "one-pixel": f'<div id=t style="width:1px; height:1px; background:red" {HIT}></div>',
    "half-covered": f"""<button id=t style="width:300px" {HIT}>Go</button>
        <div style="position:fixed; top:0; left:0; width:220px; height:99px; background:red"></div>""",
    "under-sticky-bars": f"""<div style="position:fixed; inset:0 0 35% 0; background:red"></div>
        <button id=t style="margin:3000px 0" {HIT}>Go</button>""",
    "in-a-scroller": f"""<div style="height:99px; width:200px; overflow:auto; scroll-behavior:smooth">
        <button id=t style="margin:2000px" {HIT}>Go</button></div>""",
    "huge": f'<button id=t style="width:5000px; height:5000px" {HIT}>Go</button>',
    "no-box": f'<a id=t href=# style="display:contents" {HIT}><b>Go</b></a>',
    "svg": f"<svg><circle id=t cx=60 cy=60 r=50 fill=none stroke=red stroke-width=14 {HIT} /></svg>",
    "hostile-globals": f"""<button id=t {HIT}>Go</button><script>
        Element.prototype.getBoundingClientRect = document.elementFromPoint = document.querySelectorAll = null;
        window.Map = window.Node = window.MutationObserver = window.requestAnimationFrame = JSON.stringify = null;
        Array.prototype.map = Function.prototype.toString = null; setTimeout(() => {{}}, 1)</script>""",
}


@pytest.mark.parametrize("kind", AWKWARD)
def test_an_awkward_target_is_hit(agent, site, show, kind):
    show(AWKWARD[kind])
    agent.click("css=#t")
    assert site.reported() == ["hit"]


def test_timers_work_in_a_page_that_replaced_builtins(site, show):
    show("<script>Function.prototype.toString = null; setTimeout(() => report('fired'))</script>")
    assert site.reported() == ["fired"]


@pytest.mark.parametrize("state", ["hidden", "disabled", "inert"])
def test_a_click_waits_until_the_target_is_usable(agent, site, show, state):
    show(f"<button id=t {state} {HIT}>Go</button>")
    agent.evaluate(code=f"void setInterval(() => $('t').{state} = false, 500)")
    agent.click("Go")
    assert site.reported() == ["hit"]


def test_a_click_waits_for_the_target_to_stand_still(agent, site, show):
    show("""<button id=t onclick="report(this.getAnimations().length)">Go</button>""")
    agent.evaluate(code="void setInterval(() => window.ran ||= $('t').animate({translate: ['0', '900px']}, 1400), 1)")
    assert agent.evaluate(code="new Promise((done) => setInterval(() => window.ran && done(1)))")
    agent.click("Go")
    assert site.reported() == ["0"]


def test_an_overlay_that_appears_under_the_pointer_gets_no_click(agent, site, show):
    show(f"""<button onmousemove="$('veil').hidden = false" {HIT}>Go</button>
        <div id=veil hidden style="position:fixed; inset:0" onmousedown="report('veil')" onclick="report('veil')">
        Offer</div>""")
    assert agent.error("click", selector="Go").startswith("covered")
    assert site.reports == []


def test_a_button_that_replaces_itself_on_press_is_pressed_once(agent, site, show):
    show("""<button onmousedown="report('press'); this.replaceWith(this.cloneNode(true))">Go</button>""")
    agent.click("Go")
    assert site.reported() == ["press"]


@pytest.mark.parametrize(
    ("action", "events"),
    [
        ("double_click", "mousedown mouseup click mousedown mouseup click dblclick"),
        ("right_click", "mousedown contextmenu mouseup"),
    ],
)
def test_other_clicks_send_what_a_mouse_sends(agent, show, action, events):
    show("""<button id=t>Go</button><p id=out>Got</p><script>
        for (const type of ['mousedown', 'mouseup', 'click', 'dblclick', 'contextmenu'])
          $('t').addEventListener(type, (event) => event.isTrusted && $('out').append(' ' + type))</script>""")
    assert f"Got {events}\n" in agent.do(action, "Go")


def test_a_hover_menu_stays_open_for_the_click(agent, site, show):
    show(f"""<style>#m a {{ display:none }} @media (hover) {{ #m:hover a {{ display:block }} }}</style>
        <div id=m><span>Account</span><a href=# {HIT}>Log out</a></div>""")
    assert "Log out" in agent.do("hover", "Account")
    agent.click("Log out")
    assert site.reported() == ["hit"]


def test_a_box_that_refuses_to_be_checked_stops_the_form(agent, site, show):
    show(f'<label><input type=checkbox onclick="return false">Terms</label><button {HIT}>Send</button>')
    assert agent.error("fill_form", fields={"Terms": True}, submit_button="Send").startswith("not_kept")
    assert site.reports == []
