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
DIALOGS = {
    "role and backdrop": f"{DIM}<div role=dialog style='{FULL}'><div style='margin:80px auto; {CARD}'>{FORM}</div></div>",
    "panel in its backdrop": f"<div style='{FULL} background:#0006'><div style='margin:auto; {CARD}'>{FORM}</div></div>",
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
    "shadow for a backdrop": f"<div style='{FULL}'><div style='margin:auto; box-shadow:0 0 0 100vmax #0008; {CARD}'>"
    f"{FORM}</div></div>",
}
# What a library does to the page while its dialog is open.
LOCKS = {
    "nothing": "",
    "aria-hidden": "$('app').ariaHidden = on; document.body.style.pointerEvents = on ? 'none' : '';"
    "$('portal').style.pointerEvents = 'auto'",
    "inert": "$('app').inert = on",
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


@pytest.mark.parametrize("lock", ["aria-hidden", "inert", "clipped"])
def test_the_page_behind_is_not_printed_again(agent, site, show, lock):
    show(page_with(DIALOGS["panel beside its backdrop"], LOCKS[lock]))
    use_the_dialog(agent, site)


def test_what_changed_behind_a_dialog_is_left_to_the_cursor(agent, show):
    show(page_with(DIALOGS["role and backdrop"], "$('note').textContent = 'Locked by you'"))
    reply = agent.click("Edit")
    assert "Locked" not in reply
    assert "Locked by you" in agent.snapshot(cursor=re.search(r"cursor=(\S+)", reply)[1])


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
    "app frame": f"<p>Loading</p><div style='{FULL} background:#fff'><main><h1>App</h1><button>Go</button></main></div>",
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


@pytest.mark.needs("node-modules")
def test_the_menu_and_dialog_of_mui(agent, tmp_path):
    with react_app.running(tmp_path) as app:
        agent.open(app.url)
        menu = "\n".join(page_text(agent.click("Actions")))
        assert "Reset form" in menu
        assert "Actions" not in menu
        gone, head, *others = page_text(agent.click("Archive profile"))
        assert gone == "gone: menu"
        assert 'dialog "Archive this profile?"' in head
        assert "Full name" not in "".join(others)
        assert len(page_text(agent.click("Cancel"))) == 1
