"""Dialogs and menus: they come first and alone in a reply, and what they cover does not compete in selectors."""

import re

import pytest

from tests.apps import react_app

pytestmark = pytest.mark.usefixtures("same_tab")

ROWS = "".join(f"<p>Order {n} <button>Remove</button></p>" for n in range(40))
PAGE = f"""<div id=app><h1>Orders</h1><p id=note>Ready</p><label>Title <input oninput="report('page')"></label>
<button onclick="show()">Edit</button><button onclick="report('page')">Save</button>{ROWS}</div><div id=portal></div>"""
FORM = """<h2>Details</h2><label>Title <input onchange="report('dialog')"></label>
<button onclick="report('saved')">save</button><button onclick="hide()">Close</button>"""
FULL = "position:fixed; inset:0;"
DIM = f"<div style='{FULL} background:#0008'></div>"
CARD = "background:#fff; width:300px; padding:20px;"
CENTRED = f"position:fixed; top:30%; left:40%; {CARD}"
PANEL = f"<div style='margin:80px auto; {CARD}'>{FORM}</div>"
DIALOGS = {
    "role and backdrop": f"{DIM}<div role=dialog style='{FULL}'>{PANEL}</div>",
    "panel in its backdrop": f"<div style='{FULL} background:#0006'>{PANEL}</div>",
    "panel beside its backdrop": f"{DIM}<div style='{CENTRED}'>{FORM}</div>",
    "native": f"<dialog>{FORM}</dialog>",
}
OTHER_DIALOGS = {
    "drawer": f"{DIM}<aside style='position:fixed; right:0; top:0; bottom:0; {CARD}'>{FORM}</aside>",
    "three layers": f"<div>{DIM}<div style='{FULL} overflow:auto'><form style='margin:auto; {CARD}'"
    f" onsubmit='return false'>{FORM}</form></div></div>",
    "blur": f"<div style='{FULL} backdrop-filter:blur(3px); display:grid; place-items:center'><div>{FORM}</div></div>",
    "whole screen": f"<section style='{FULL} background:#fff'>{FORM}</section>",
    "backdrop last": f"<div style='{CENTRED} z-index:9'>{FORM}</div>{DIM}",
    "wrapper": f"<div style='{FULL}'><div style='position:absolute; inset:0; background:#000; opacity:.4'></div>"
    f"<div style='position:relative; margin:90px auto; {CARD}'>{FORM}</div></div>",
    "pseudo-element": f"<style>#box::before {{ content:''; {FULL} background:#0007; z-index:-1 }}</style>"
    f"<div id=box style='{CENTRED}'>{FORM}</div>",
    "shadow for a backdrop": f"<div style='{FULL}'><div style='margin:auto; box-shadow:0 0 0 100vmax #0008; {CARD}'>"
    f"{FORM}</div></div>",
}
# What a library does to the page while its dialog is open.
LOCKS = {
    "aria-hidden": "$('app').ariaHidden = on; document.body.style.pointerEvents = on ? 'none' : '';"
    "$('portal').style.pointerEvents = 'auto'",
    "inert": "$('app').inert = on",
    "redrawn": "$('app').innerHTML += ''",
    "clipped": "$('app').style.cssText = on ? 'height:100vh; overflow:hidden' : ''",
}


def page_with(dialog, lock=""):
    return f"""{PAGE}<template id=source>{dialog}</template><script>
    function lock(on) {{ {lock} }}
    function show() {{ $("portal").innerHTML = $("source").innerHTML; lock(true);
                       document.querySelector("dialog")?.showModal() }}
    function hide() {{ $("portal").innerHTML = ""; lock(false) }}</script>"""


def page_text(reply):
    return re.search(r"<untrusted[^>]*>\n(.*)\n</untrusted", reply, re.DOTALL)[1].splitlines()


def use_the_dialog(agent, site):
    first, *others = page_text(agent.click("Edit"))
    assert re.match(r"e\d+ dialog", first)
    assert all(line.startswith(" ") for line in others)
    agent.fill({"Title": "x"})
    agent.click("Save")
    assert site.reported(2) == ["dialog", "saved"]
    (gone,) = page_text(agent.click("Close"))
    assert gone.startswith("gone: dialog")


@pytest.mark.parametrize("shape", DIALOGS | OTHER_DIALOGS)
def test_a_dialog_of_any_shape(agent, site, show, shape):
    show(page_with((DIALOGS | OTHER_DIALOGS)[shape]))
    use_the_dialog(agent, site)


@pytest.mark.parametrize("lock", LOCKS)
def test_the_page_behind_is_not_printed_again(agent, site, show, lock):
    show(page_with(DIALOGS["panel beside its backdrop"], LOCKS[lock]))
    use_the_dialog(agent, site)


def test_a_page_that_hides_itself_behind_a_dialog_is_not_printed_again(agent, site, show):
    show(page_with(DIALOGS["role and backdrop"], "$('app').hidden = on"))
    use_the_dialog(agent, site)


def test_a_popover_is_marked_as_a_dialog(agent, show):
    show(f"<button popovertarget=tip>Share</button>{ROWS}<div id=tip popover><h3>Link</h3><button>Copy</button></div>")
    assert re.match(r'e\d+ dialog "Link"', page_text(agent.click("Share"))[0])
    assert page_text(agent.click("Share")) == ['gone: dialog "Link"']


def test_what_changed_behind_a_dialog_is_left_to_the_cursor(agent, show):
    show(page_with(DIALOGS["role and backdrop"], "$('note').textContent = 'Locked by you'"))
    reply = agent.click("Edit")
    assert "Locked" not in reply
    assert "Locked by you" in agent.snapshot(cursor=re.search(r"cursor=(\S+)", reply)[1])


def test_what_changed_behind_a_dialog_is_shown_when_it_closes(agent, show):
    show(page_with(DIALOGS["role and backdrop"], "$('note').textContent = 'Locked by you'"))
    agent.click("Edit")
    agent.fill({"Title": "x"})
    assert page_text(agent.click("Close")) == ["gone: dialog", "Locked by you"]


def test_a_frame_behind_a_dialog_does_not_compete(agent, site, show):
    frame = "<iframe srcdoc='<button>Save</button>'></iframe>"
    show(frame + page_with(DIALOGS["panel beside its backdrop"]))
    use_the_dialog(agent, site)


def test_a_dialog_over_a_dialog(agent, site, show):
    question = f"""<div id=question hidden>{DIM}<div style='{CENTRED}'><h2>Sure?</h2>
    <button onclick="report('inner'); $('question').hidden = true">Close</button></div></div>"""
    show(page_with(DIALOGS["panel beside its backdrop"].replace("hide()", "$('question').hidden = false")) + question)
    agent.click("Edit")
    assert re.match(r'e\d+ dialog "Sure\?"', page_text(agent.click("Close"))[0])
    assert page_text(agent.click("Close")) == ['gone: dialog "Sure?"']
    assert site.reported() == ["inner"]


def test_a_row_that_went_while_the_page_was_hidden_is_reported(agent, show):
    show(page_with(DIALOGS["role and backdrop"], LOCKS["clipped"] + "; if (!on) $('app').lastChild.remove()"))
    agent.click("Edit")
    assert "Order 39" in agent.click("Close")


def test_twins_behind_a_dialog_are_covered_and_not_ambiguous(agent, show):
    show(page_with(DIALOGS["panel beside its backdrop"]))
    agent.click("Edit")
    assert re.match(r'covered: .* under e\d+ dialog "Details"', agent.error("click", selector="Remove"))


@pytest.mark.parametrize("role", ["role=menu", ""])
def test_a_menu_comes_first_and_wins_over_what_is_under_it(agent, site, show, role):
    show(f"""<p id=note>Ready</p><button aria-expanded=false
    onclick="this.ariaExpanded = true; $('menu').hidden = false; $('note').textContent = 'Choosing'">More</button>
    <div><div id=menu {role} hidden style="position:absolute; z-index:5; {CARD}">
    <button>Copy</button><button onclick="report('menu')">Delete</button></div><button>Delete</button></div>""")
    *menu, last = page_text(agent.click("More"))
    assert "Copy" in "".join(menu)
    assert "More" not in "".join(menu)
    assert last == "Choosing"
    agent.click("Delete")
    assert site.reported() == ["menu"]


NO_DIALOGS = {
    "app frame": f"<p>Wait</p><div style='{FULL} background:#fff'><main><h1>App</h1><button>Go</button></main></div>",
    "clear app frame": f"<a href=#app>Skip</a><div style='{FULL}'><main><h1>App</h1><button>Go</button></main></div>",
    "background": f"<div style='{FULL} background:#0002'></div><div style='position:relative'><h1>App</h1>"
    "<button>Go</button></div>",
    "map": f"<div style='{FULL} background:#cde'><button>Zoom</button></div>"
    "<p style='position:fixed; bottom:0; pointer-events:none'>Scale</p>",
    "hero": "<h1>Welcome</h1><div style='position:absolute; inset:0; background:#0003'><button>Go</button></div>"
    "<div style='height:3000px'></div>",
    "busy under a top bar": f"<p style='margin-top:200px'>Text</p>{DIM}"
    "<div style='position:fixed; inset:0 0 auto; background:#fff'><button>Menu</button></div>",
}


@pytest.mark.parametrize("layout", NO_DIALOGS)
def test_a_layout_is_not_taken_for_a_dialog(show, layout):
    assert "dialog" not in show(NO_DIALOGS[layout])


@pytest.mark.long
@pytest.mark.needs("node-modules")
def test_the_popups_of_mui_and_radix(agent, tmp_path):
    with react_app.running(tmp_path) as app:
        agent.open(app.url)
        menu = "\n".join(page_text(agent.click("Actions")))
        assert "Reset form" in menu
        assert "Actions" not in menu
        assert re.search(r"under e\d+ menu", agent.error("click", selector="Save"))
        head, *others = page_text(agent.click("Archive profile"))
        assert 'dialog "Archive this profile?"' in head
        assert "Full name" not in "".join(others)
        assert page_text(agent.click("Cancel")) == ['gone: dialog "Archive this profile?"']
        head, *options = page_text(agent.click("Plan"))
        assert "listbox" in head
        assert len(options) == 3
        gone, plan = page_text(agent.click("Team"))
        assert gone == "gone: listbox"
        assert plan.endswith('"Plan" = "Team"')
