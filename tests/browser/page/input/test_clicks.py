"""A click reaches its target once, or is refused with the reason."""

import pytest

from tests.support.agent import Refused

HIT = "onclick=\"report('hit')\""
WRONG = "onclick=\"event.stopPropagation(); report('wrong')\""

REACHABLE = {
    "card_with_a_button_in_its_middle": f"""<div {HIT} style="cursor:pointer;width:300px;height:99px;position:relative">
        Target<button {WRONG} style="position:absolute;inset:30px 80px">Delete</button></div>""",
    "title_under_a_stretched_link": f"""<div style="position:relative"><h3>Target</h3>
        <a href=# aria-label="Read more" {HIT} style="position:absolute;inset:0"></a></div>""",
    "half_covered": f"""<button {HIT} style="width:300px">Target</button>
        <div {WRONG} style="position:fixed;left:0;top:0;width:240px;height:90px;background:#eee"></div>""",
    "under_a_layer_that_lets_clicks_through": f"""<button {HIT}>Target</button>
        <div style="position:fixed;inset:0;pointer-events:none;background:#0002"></div>""",
    "text_that_ignores_the_pointer": f"<div {HIT}><span style='pointer-events:none'>Target</span></div>",
    "between_sticky_bars": f"""<div {WRONG} style="position:fixed;inset:0 0 auto;height:60%;background:#eee"></div>
        <button {HIT} style="margin:2000px 0">Target</button>""",
    "sliding_in": f"""<style>@keyframes in{{from{{translate:600px}}}}</style>
        <button {HIT} style="animation:in .8s">Target</button>""",
    "pulsing_for_ever": f"""<style>@keyframes beat{{to{{scale:1.1}}}}</style>
        <button {HIT} style="animation:beat .3s infinite alternate">Target</button>""",
    "moved_by_script": f"""<button id=b {HIT} style="position:absolute">Target</button><script>
        let x = 0; (function step() {{ $('b').style.left = (x += 12) + 'px';
          if (x < 700) requestAnimationFrame(step) }})()
        </script>""",
    "shifts_on_hover": f"""<p id=ad hidden style="height:60px;margin:0" {WRONG}>Advert</p>
        <button {HIT} onmouseover="$('ad').hidden = false">Target</button>""",
    "spinner_that_clears": f"""<button {HIT}>Target</button><div id=s {WRONG} style="position:fixed;inset:0"></div>
        <script>setTimeout(() => $('s').remove(), 1200)</script>""",
    "deep_in_two_panes": f"""<div style="height:100px;overflow:auto"><div style="margin-top:900px;overflow:auto">
        <button {HIT} style="margin-left:3000px">Target</button></div></div>""",
    "smooth_scrolling": f"<html style='scroll-behavior:smooth'><button {HIT} style='margin-top:5000px'>Target</button>",
    "taller_than_the_screen": f"<button {HIT} style='height:4000px'>Target</button>",
    "rotated": f"<button {HIT} style='margin:100px;width:200px;rotate:45deg'>Target</button>",
    "zoomed": f"<div style='zoom:1.7;padding:90px'><button {HIT}>Target</button></div>",
    "svg_shape": f"<svg><g role=button aria-label=Target {HIT}><circle cx=50 cy=50 r=30 /></g></svg>",
    "image_map": f"""<img usemap=#m width=200 height=100 src="data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg'/>">
        <map name=m><area href=# alt=Target coords=0,0,50,50 {HIT}></map>""",
    "label_with_a_link": f"""<label><input type=checkbox hidden aria-label=Target onchange="report('hit')">
        Target <a href=# {WRONG}>and the very long terms of service</a></label>""",
    "delegated": "<p>Target</p><script>document.onclick = (e) => e.target.matches('p') && report('hit')</script>",
    "acts_on_mousedown": "<div onmousedown=\"report('hit'); this.remove()\">Target</div>",
}

REFUSED = {
    "clear_overlay": (f"<button {HIT}>Target</button><div {WRONG} style='position:fixed;inset:0'></div>", "covered"),
    "modal": (
        f"<button {HIT}>Target</button><dialog id=d aria-label=Survey>?</dialog><script>$('d').showModal()</script>",
        'covered.*dialog "Survey"',
    ),
    "overlay_on_hover": (
        f"""<button {HIT} onmouseover="$('o').hidden = false">Target</button>
        <div id=o hidden {WRONG} style="position:fixed;inset:0;background:#fff">Sign up</div>""",
        "covered.*Sign up",
    ),
    "no_pointer_events": (f"<div {WRONG}><button {HIT} style='pointer-events:none'>Target</button></div>", "disabled"),
    "disabled_fieldset": (f"<fieldset disabled><button {HIT}>Target</button></fieldset>", "disabled"),
    "aria_disabled": (f"<a href=# aria-disabled=true {HIT}>Target</a>", "disabled"),
}


@pytest.mark.parametrize("case", REACHABLE)
def test_the_click_lands_once(agent, site, show, case):
    show(REACHABLE[case])
    agent.click("Target")
    assert site.reported() == ["hit"]


@pytest.mark.parametrize("case", REFUSED)
def test_the_click_is_refused(agent, site, show, case):
    html, reason = REFUSED[case]
    show(html)
    with pytest.raises(Refused, match=f"^{reason}"):
        agent.click("Target")
    assert site.reports == []


def test_other_buttons_and_keys(agent, site, show):
    show("""<p tabindex=0 ondblclick="report('double')" oncontextmenu="report('menu'); return false"
    onkeydown="event.key === 'k' && report('ctrl ' + event.ctrlKey)">File</p>""")
    agent.do("double_click", "File")
    agent.do("right_click", "File")
    agent.do("press", "File", "Control+k")
    assert site.reported(3) == ["double", "menu", "ctrl true"]


def test_a_button_that_shows_on_hover(agent, site, show):
    show(f"""<style>li button{{opacity:0}} li:hover button{{opacity:1}}</style>
    <ul><li>Report.pdf <button {HIT}>Share</button></ul>""")
    assert "Share" in agent.do("hover", "Report.pdf")
    agent.click("Share")
    assert site.reported() == ["hit"]
