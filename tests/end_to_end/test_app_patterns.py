"""Patterns of Gitea, JupyterLab, Datasette and AG Grid, each cut down to a few lines."""

import json

import pytest

from tests.support.agent import ref_of

pytestmark = pytest.mark.usefixtures("same_tab")

ICON = "<svg width=16 height=16 aria-hidden=true></svg>"
SHOWN = {
    "sorted_column": (
        """<table><tr><th aria-sort=descending><button>Qty</button><th><button>Name</button>
        <tr><td>2<td>Bolt<tr><td>1<td>Nut</table>""",
        'button "Qty" sorted descending |',
    ),
    "prefixed_icon": (f"<span onclick=''><i class='ag-icon ag-icon-filter'>{ICON}</i></span>", 'clickable "filter"'),
    "icon_in_a_namespace": (
        "<button><svg data-icon=ui:offline-bolt width=9 height=9></svg></button>",
        '"offline-bolt"',
    ),
    "submenu": ("<ul role=menu><li role=presentation aria-haspopup=true>Open With</ul>", 'menuitem "Open With"'),
    "field_after_a_number": ("<div>75</div><div><input name=status></div>", 'textbox "status"'),
}


@pytest.mark.parametrize("case", SHOWN)
def test_the_view_shows(show, case):
    html, expected = SHOWN[case]
    assert expected in show(html)


def test_a_closed_menu_with_only_an_icon_can_be_opened(agent, site, show):
    show(f"""<div role=menu tabindex=0 aria-label=Profile aria-haspopup=menu aria-expanded=false
        onclick="$('items').hidden = false; this.ariaExpanded = true">{ICON}
        <div id=items hidden><a role=menuitem onclick="report('settings')">Settings</a></div></div>""")
    agent.click(ref_of(agent.click("Profile"), "Settings"))
    assert site.reported() == ["settings"]


def test_links_in_a_listbox_are_its_options(agent, site, show):
    show("""<div role=combobox tabindex=0 aria-label=Labels onclick="$('list').hidden = event.target.matches('a')">
        <b id=chosen>None</b><div id=list role=listbox hidden>
        <a href=# onclick="report($('chosen').textContent = 'pest')">pest</a> <a href=#>weed</a></div></div>""")
    agent.fill({"Labels": "pest"})
    assert site.reported() == ["pest"]


@pytest.mark.parametrize(("name", "is_kept"), [("a.txt", True), ("Delete", False)])
def test_a_ref_outlasts_its_rows_age(agent, show, name, is_kept):
    view = show(f"""<ul><li><button>{name}</button><div id=age>1m ago</div></ul>
        <button onclick="$('age').textContent = 'now'">Save</button>""")
    agent.click("Save")
    assert agent.raw("click", selector=ref_of(view, name)).is_error != is_kept


def test_a_column_is_chosen_without_its_sort_arrow(agent, show):
    show("<table><tr><th>id<th>ring&nbsp;▼<tr><td>1<td>A7<tr><td>2<td>A5</table>")
    assert json.loads(agent.extract_table(headers=["ring"], format="json"))["rows"] == [{"ring": "A7"}, {"ring": "A5"}]


FILES = """<div onclick="report(event.target.textContent)"><p>Files</p><ul>%s</ul></div>"""
FILE = "<li class=item><span class=name><span class=text %s>%s</span></span> <span>2 kB</span>"


@pytest.mark.parametrize("stop", ["tabindex=0", "tabindex=0 role=button"])
def test_each_item_of_a_list_with_a_roving_tabindex_has_a_ref(agent, site, show, stop):
    items = {"a.txt": "tabindex=-1", "b.txt": stop, "c.txt": "tabindex=-1"}
    view = show(FILES % "".join(FILE % (attributes, name) for name, attributes in items.items()))
    for name in items:
        agent.click(ref_of(view, name))
    assert site.reported(3) == list(items)


@pytest.mark.parametrize(
    "html",
    [
        "<div onclick=''><h2 tabindex=-1>Title</h2><p tabindex=-1>Text</p><button>Go</button></div>",
        "<div onclick=''><p tabindex=0>One</p><p tabindex=0>Two</p><p tabindex=-1>Three</p><button>Go</button></div>",
        "<ul><li tabindex=0>One<li tabindex=-1>Two</ul>",
    ],
    ids=["no_stop", "two_stops", "no_listener"],
)
def test_taking_the_focus_does_not_make_text_clickable(show, html):
    assert "clickable" not in show(html)


@pytest.mark.parametrize("side", ["nav", "div"])
def test_a_long_table_leaves_room_for_small_tables_of_links(show, side):
    menu = "".join(f"<tr><th scope=row><a href=/{n}>{n}</a><td><a href=/{n}/add>Add</a>" for n in ("Users", "Tags"))
    orders = "".join(f"<tr><td><a href=/{n}>Order {n}</a><td>Customer {n}" for n in range(400))
    view = show(f"""<{side}><table><caption>Shop</caption>{menu}</table></{side}>
        <main><h1>Orders</h1><table><tr><th>Order<th>Customer{orders}</table></main>""")
    assert all(ref_of(view, name) for name in ("Users", "Tags", "Order 1"))
    assert "Order 399" not in view


def test_a_ref_outlasts_a_role_that_roves(agent, site, show):
    view = show("""<ul onclick="for (const item of this.children) { const is = item === event.target;
        item.tabIndex = is - 1; item.role = is ? 'button' : null }; report(event.target.textContent)"
        ><li tabindex=0 role=button>a.txt<li tabindex=-1>b.txt</ul>""")
    for name in ("b.txt", "b.txt", "a.txt"):
        agent.click(ref_of(view, name))
    assert site.reported(3) == ["b.txt", "b.txt", "a.txt"]
