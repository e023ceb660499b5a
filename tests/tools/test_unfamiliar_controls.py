"""Controls and pages as real apps draw them: diagrams, clipped sliders, toasts beside dialogs, answers on a socket."""

import re
import threading
import time

import pytest
from websockets.sync.server import serve


@pytest.mark.long
def test_a_role_may_have_a_name_as_in_playwright(agent, show, site):
    show("""<a href=# onclick=report('link')>Save</a><button onclick=report('button')>Save</button>
    <button onclick=report('all')>Delete all</button>""")
    agent.click('role=button[name="Save"]')
    agent.click("role=link[name='Save' i]")
    agent.click("role=button[name=Save]")
    agent.click("css=a:visible")
    assert site.reported(4) == ["button", "link", "button", "link"]
    assert agent.error("click", selector='role=button[name="Delete"]').startswith("not_found")


def test_a_role_that_no_view_names_is_found_too(agent, show):
    show("<h2>Policy</h2><div role=tabpanel hidden>Limits</div><div role=tabpanel>Reminders</div>")
    assert "Reminders" in agent.get_text(selector="role=tabpanel")
    assert "Policy" in agent.get_text(selector="role=heading")


def test_the_modal_dialog_is_meant_before_a_toast_with_that_role(agent, show):
    show("""<dialog id=d>Review it <button>OK</button></dialog><div id=t popover=manual role=alertdialog>Saved</div>
    <script>$('d').showModal(); $('t').showPopover()</script>""")
    assert "Review it" in agent.get_text(selector="role=dialog")


def test_of_nested_matches_the_outermost_is_read(agent, show):
    show("<div class=diff>Legend <div class=diff>The change</div></div><p class=twin>A<p class=twin>B")
    assert "Legend" in (text := agent.get_text(selector="css=.diff")) and "The change" in text
    assert agent.error("get_text", selector="css=.twin").startswith("ambiguous")


def test_a_diagrams_label_is_clicked_through_to_its_own_shape_and_no_other(agent, show, site):
    show("""<svg width=400 height=200><style>text {pointer-events: none}</style>
    <g onclick=report('pump')><rect width=120 height=40 fill=pink /><g><text x=10 y=25>Pump</text></g></g>
    <g><text x=10 y=125>Valve</text></g><g onclick=report('other')><rect y=100 width=120 height=40 fill=#0001 /></g>
    </svg>""")
    agent.click("text=Pump")
    assert agent.error("click", selector="Valve").startswith("covered")
    assert site.reported() == ["pump"]


def test_a_slider_whose_input_is_clipped_inside_its_thumb(agent, show, site):
    view = show("""<div role=group aria-label=Limit>
    <div style="position:relative;width:300px;height:30px;background:#ddd">
    <div style="position:absolute;left:50%;width:14px;height:14px;background:red">
    <div style="clip-path:inset(50%);height:1px;width:1px;margin:-1px;overflow:hidden;position:absolute">
    <input type=range aria-label=Limit value=50 step=5
    onkeyup="value == 75 && report(value)"></div></div></div></div>""")
    assert 'slider "Limit" = "50"' in view
    agent.fill({"Limit": "75"})
    assert site.reported() == ["75"]


def test_a_cell_with_a_link_leaves_out_the_name_of_its_icon_button(agent, show):
    menu = "<button aria-label='More options' style='width:20px;height:20px'></button>"
    show(f"<table><tr><th>Title<th>Menu<tr><td><a href=/1>Fair</a>{menu}<td>{menu}<tr><td>Picnic<td></table>")
    assert "| Fair | More options" in agent.extract_table()


def test_a_key_that_reaches_no_control_says_so(agent, show):
    show("<label>Name <input></label>")
    assert "No visible control has the focus." in agent.do("press", value="ArrowLeft")


def test_the_options_that_were_open_for_a_moment_are_no_news(agent, show):
    show("""<button onclick="const list = document.createElement('ul'); list.role = 'listbox';
    list.innerHTML = '<li role=option>Apple<li role=option>Pear'; document.body.append(list);
    setTimeout(() => { list.remove(); $('p').append('Chosen') }, 200)">Pick</button><p id=p></p>""")
    assert "Chosen" in (reply := agent.click("Pick")) and "briefly" not in reply


@pytest.mark.long
def test_an_apps_name_alone_is_a_placeholder_while_it_fetches(agent, show):
    assert "Deploy" in show("""<title>Editor</title><div id=app>Editor</div><script>
    setTimeout(() => fetch('/slow?ms=4000').then(() => $('app').innerHTML = '<button>Deploy</button>'))</script>""")


def test_an_answer_that_comes_over_a_socket_in_parts_is_awaited(agent, show):
    def answer(connection):
        for _ in connection:
            for part in ("Running", "Still running", "Almost", "Signed in"):
                connection.send(part)
                time.sleep(0.05)

    with serve(answer, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        show(f"""<button onclick="socket.send('go')">Go</button><p id=p></p><script>
        const socket = new WebSocket('ws://127.0.0.1:{server.socket.getsockname()[1]}');
        socket.onopen = () => $('p').textContent = 'Ready';
        socket.onmessage = (e) => $('p').textContent = e.data</script>""")
        agent.wait_for(selector="Ready")
        assert "Signed in" in agent.click("Go")
        agent.close_page(all=True)


def test_a_menu_item_that_only_wraps_its_link_is_written_once(agent, show):
    view = show("""<ul role=tree><li role=treeitem aria-selected=true><a href=/in>Inbox</a>
    <li role=treeitem>Sent <a href=/empty>Empty</a></ul>""")
    assert view.count("Inbox") == 1 and re.search(r"\[Inbox\]\(e\d+\) selected", view)
    assert 'treeitem "Sent"' in view and "[Empty]" in view


def test_a_gauge_is_read_within_its_own_range(show):
    view = show("<p>Heat <meter min=100 max=200 value=125></meter><p>None <meter max=0 value=0></meter>")
    assert "Heat 25%\nNone\n" in view
