"""Widgets built the way select, date and web-component libraries build theirs."""

import pytest

from tests.support.agent import ref_of

pytestmark = pytest.mark.usefixtures("same_tab")

# Once something is chosen, the real field is moved out of sight and a chip stands in its place.
CHIP_SELECT = """<label for=c>Country</label><div id=box style="border:solid;height:30px"><span id=chip>Niger</span>
<input id=c role=combobox aria-controls=list style="position:absolute;left:-9999px"></div><ul id=list role=listbox></ul>
<script>c.onfocus = () => c.style.position = 'static';
c.onblur = () => { c.value = ''; c.style.position = 'absolute' };
c.oninput = () => list.innerHTML = ['France', 'Niger'].filter((name) => name.startsWith(c.value))
  .map((name) => `<li role=option>${name}`).join('');
list.onclick = (e) => { report(chip.textContent = e.target.textContent); list.innerHTML = '' }</script>"""


def test_a_select_whose_field_is_tucked_away(agent, site, show):
    assert 'combobox "Country"' in show(CHIP_SELECT)
    assert agent.error("fill_form", fields={"Country": "Mars"}).startswith("not_found")
    agent.fill({"Country": "France"})
    assert site.reported() == ["France"]


def test_setting_a_hidden_select_is_not_called_no_effect_alone(agent, show):
    show("<select id=s hidden><option>Niger<option>France</select><div>Niger</div>")
    assert 'now holds "France"' in agent.fill({"css=#s": "France"})


def test_radios_slotted_into_a_group(agent, site, show):
    show("""<div><template shadowrootmode=open><fieldset><legend>Plan</legend><slot></slot></fieldset></template>
    <label><input type=radio name=p>Free</label>
    <label><input type=radio name=p onchange="report('pro')">Pro</label></div>""")
    agent.fill({"Plan": "Pro"})
    assert site.reported() == ["pro"]


def test_an_iso_date_follows_the_placeholder(agent, site, show):
    show("""<label>Birth <input placeholder=DD.MM.YYYY onchange="report(value)"></label>
    <label>Start <input placeholder=mm/dd/yyyy onchange="report(value)"></label>""")
    agent.fill({"Birth": "1990-03-04", "Start": "2031-03-04"})
    assert sorted(site.reported(2)) == ["03/04/2031", "04.03.1990"]


def test_a_menu_item_disabled_by_style(agent, site, show):
    show("""<li onclick="report('menu')"><button>Open</button> <a style="pointer-events:none">Purge</a></li>""")
    assert agent.error("click", selector="Purge").startswith("disabled")
    assert site.reports == []


def test_a_theme_switch_and_a_moved_line_are_reported(agent, show):
    show("""<button onclick="document.body.style.background = '#ddd'">Theme</button>
    <button onclick="$('list').append($('list').firstChild)">Down</button>
    <ul id=list><li>Alpha<li>Beta<li>Gamma</ul>""")
    assert "styling did" in agent.click("Theme")
    assert "- Gamma\n- Alpha" in agent.click("Down")


def test_a_parent_with_listeners_does_not_spoil_its_frames_controls(agent, site, show):
    inner = site.page("""<label>Card <input onclick="0" value=42></label><div onclick="report('paid')">Pay</div>""")
    view = show(f"""<div onclick="0">Outer</div><iframe src="{inner}"></iframe>""")
    assert 'textbox "Card" = "42"' in view
    agent.click(ref_of(view, "Pay"))
    assert site.reported() == ["paid"]


def test_a_page_survives_being_read_many_times(agent, show):
    # Asking the debugger for listeners in the wrong way crashes the renderer, but only after dozens of calls.
    show("<div id=d>Row</div><script>d.onclick = () => {}; d.addEventListener('mousedown', () => {})</script>")
    assert all('clickable "Row"' in agent.snapshot() for _ in range(80))


# Nothing but the cursor says that it is a control, and its menu waits inside it.
PICKER = """<div id=picker style="cursor:pointer;width:200px"><b>Assignees</b><div id=menu style="display:none">
<input aria-label=Filter> <a href=#ada onclick="report('Ada')">Ada</a>
<a href=#lin onclick="report('Lin')">Lin</a></div></div>
<script>picker.firstChild.onclick = () => menu.style.display = menu.style.display ? '' : 'none';
picker.firstChild.style.cssText = 'display:block;height:80px'</script>"""


def test_a_picker_with_no_role_goes_by_its_caption_open_or_closed(agent, site, show):
    picker = ref_of(show(PICKER), "Assignees")
    assert "[Lin]" in agent.click(picker)
    agent.click("Lin")
    assert site.reported() == ["Lin"]
    assert ref_of(agent.snapshot(), "Assignees") == picker
