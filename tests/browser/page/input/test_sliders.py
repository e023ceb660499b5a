"""Sliders, ratings, steppers and swatches that have few roles or none."""

import pytest

pytestmark = pytest.mark.usefixtures("same_tab")

SEND = "<p><button onclick='report(held)'>Send</button>"
# It follows the pointer and takes no keys. Its thumb's attributes, and the value at a share of its length, are open.
DRAGGED = """<div><div>Field</div>
<div id=track style="position:relative;width:300px;height:6px;margin:20px;background:#ccc">
<div id=thumb %s
style="position:absolute;left:0;top:-7px;margin-left:-10px;width:20px;height:20px;background:red"></div>
</div><div id=shown>0</div></div><script>let held = 0;
thumb.onpointerdown = () => onpointermove = (event) => {
  const share = Math.min(Math.max((event.clientX - track.getBoundingClientRect().left) / 300, 0), 1);
  thumb.style.left = share * 100 + '%%'; shown.textContent = held = Math.round(%s);
  if (thumb.role) thumb.ariaValueNow = held };
onpointerup = () => onpointermove = null</script>"""
ROLE = "role=slider aria-label=Field aria-valuemin=0 aria-valuemax=100 aria-valuenow=0"
KEYED = """<div role=slider tabindex=0 aria-label=Field aria-valuemin=0 aria-valuemax=20000 aria-valuenow=0 id=s
style="width:300px;height:20px;background:#ccc"></div><script>let held = 0, keys = 0;
s.onkeydown = ({key}) => { keys++;
  s.ariaValueNow = held += {ArrowRight: 1, ArrowLeft: -1, PageUp: 100, PageDown: -100}[key] ?? 0 }</script>"""
STARS = """<div><span>Field</span> <span id=row style="font-size:24px"></span></div><script>let held = %d;
const draw = (upTo) => [...row.children].forEach((star, i) => star.style.color = i < upTo ? 'gold' : 'gray');
for (const n of [1, 2, 3, 4, 5]) row.append(Object.assign(document.createElement('span'),
  {textContent: '★', onclick: () => draw(held = %s), onmouseenter: () => draw(n), onmouseleave: () => draw(held)}));
draw(held)</script>"""
RADIO_STARS = (
    """<style>#row input { display: none } #row label { float: right; font-size: 24px; color: gray }
#row :checked ~ label { color: gold }</style><fieldset><legend>Field</legend>
<div id=row style="display:inline-block" onchange="held = event.target.value">"""
    + "".join(f"<input type=radio name=r id=r{n} value={n}><label for=r{n}>★</label>" for n in range(5, 0, -1))
    + "</div></fieldset><script>let held</script>"
)
STEPPER = """<div><span>Field</span> <button onclick="set(-1)">−</button> %s <button onclick="set(1)">+</button></div>
<script>let held = 2; const set = (by) => n.value = n.textContent = held = Math.min(held + by, 8)</script>"""
SWATCHES = (
    "<fieldset onchange='held = event.target.value'><legend>Field</legend>"
    + "".join(
        f"<label style='display:inline-block;width:30px;height:30px;background:{name}'>"
        f"<input type=radio name=c value={name} aria-label={name} style='opacity:0'></label> "
        for name in ("red", "teal", "navy")
    )
    + "</fieldset><script>let held</script>"
)
CHANNELS = """<div><div>Field</div><div oninput="held = [r.value, g.value, b.value].join()"><canvas></canvas><br>
<input id=r type=number max=255 value=0><input id=g type=number max=255 value=0><input id=b type=number max=255 value=0>
</div></div><script>let held</script>"""

# The page, the value, and what the page then holds.
SET = {
    "pointer_only": (DRAGGED % (ROLE, "share * 100"), "73", "73"),
    "pointer_only_with_no_role": (DRAGGED % ("", "share * 50"), "12", "12"),
    "uneven_scale": (DRAGGED % (ROLE, "share * share * 100"), "30", "30"),
    "stars": (STARS % (2, "n"), "4", "4"),
    "all_stars_from_none": (STARS % (0, "n"), "5", "5"),
    "all_stars_as_they_were": (STARS % (5, "n === held ? 0 : n"), "5", "5"),
    "hidden_radios_in_reverse": (RADIO_STARS, "2", "2"),
    "stepper": (STEPPER % "<span id=n>2</span>", "5", "5"),
    "stepper_with_a_read_only_input": (STEPPER % "<input id=n readonly value=2 aria-label=Field>", "0", "0"),
    "swatch_by_its_colour": (SWATCHES, "#008080", "teal"),
    "red_green_and_blue": (CHANNELS, "#aa3300", "170,51,0"),
    "swatch_by_its_name": (SWATCHES, "navy", "navy"),
}
# The page, the value, and what the error says.
REFUSED = {
    "between_two_steps": (DRAGGED % (ROLE, "Math.round(share * 4) * 25"), "60", 'not "60"'),
    "not_a_number": (DRAGGED % (ROLE, "share * 100"), "loud", "takes a number"),
    "two_values_for_one_thumb": (DRAGGED % (ROLE, "share * 100"), ["1", "2"], "takes one number"),
    "stars_that_ignore_a_click": (STARS % (2, "held"), "4", 'is at "2", not "4"'),
    "more_stars_than_it_has": (STARS % (2, "n"), "6", "has 5 stars"),
    "past_a_steppers_end": (STEPPER % "<span id=n>2</span>", "12", 'is at "8", not "12"'),
}


@pytest.mark.parametrize("case", SET)
def test_a_value_is_set_and_sent(agent, site, show, case):
    html, value, held = SET[case]
    show(html + SEND)
    assert "not checked" not in agent.fill({"Field": value}, "Send")
    assert site.reported() == [held]


@pytest.mark.parametrize("case", REFUSED)
def test_a_value_that_cannot_be_set_is_not_sent(agent, site, show, case):
    html, value, said = REFUSED[case]
    show(html + SEND)
    assert said in agent.error("fill_form", fields={"Field": value}, submit_button="Send")
    assert site.reports == []


def test_a_long_way_by_keys_alone_takes_the_page_keys(agent, site, show):
    show(KEYED + "<button onclick='report(`${held} ${keys}`)'>Send</button>")
    agent.fill({"Field": "12345"}, "Send")
    held, keys = site.reported()[0].split()
    assert held == "12345" and int(keys) < 200


def test_a_slider_inside_a_frame_is_dragged_at_its_own_place(agent, site, show):
    page = site.page(DRAGGED % (ROLE, "share * 100") + SEND)
    show(f"<iframe src='{page}' style='margin:90px;width:500px;height:300px'></iframe>")
    agent.fill({"Field": "40"}, "Send")
    assert site.reported() == ["40"]
