"""Reading and acting inside shadow roots."""

import pytest

pytestmark = pytest.mark.usefixtures("same_tab")

FORM = (
    """<input aria-label=Name><button onclick="report(this.previousSibling.value); this.after('Kept')">Save</button>"""
)
HOSTS = {
    "open": f"<div id=h></div><script>$('h').attachShadow({{mode: 'open'}}).innerHTML = `{FORM}`</script>",
    "closed": f"<div id=h></div><script>$('h').attachShadow({{mode: 'closed'}}).innerHTML = `{FORM}`</script>",
    "declared-open": f"<div><template shadowrootmode=open>{FORM}</template></div>",
    "declared-closed": f"<div><template shadowrootmode=closed>{FORM}</template></div>",
    "declared-closed-twice": f"""<x-a><template shadowrootmode=closed>
        <x-b><template shadowrootmode=closed>{FORM}</template></x-b></template></x-a>""",
    "declared-closed-with-children": f"""<div><template shadowrootmode=closed><slot></slot>{FORM}</template>
        <p>Slotted</p></div>""",
}


@pytest.mark.parametrize("kind", HOSTS)
def test_a_form_in_a_shadow_root(agent, site, show, kind):
    assert '"Save"' in show(HOSTS[kind])
    assert "Kept" in agent.fill({"Name": "Ada"}, "css=button")
    assert site.reported() == ["Ada"]


@pytest.mark.parametrize("kind", ["closed", "declared-closed"])
def test_a_closed_root_in_a_cross_site_frame(agent, site, show, kind):
    show(f'<iframe src="{site.page(HOSTS[kind], other_site=True)}"></iframe>')
    agent.fill({"Name": "Ada"}, "Save")
    assert site.reported() == ["Ada"]


def test_a_frame_in_a_closed_root(agent, site, show):
    inner = site.page(FORM, other_site=True)
    show(f'<div><template shadowrootmode=closed><iframe src="{inner}"></iframe></template></div>')
    agent.fill({"Name": "Ada"}, "Save")
    assert site.reported() == ["Ada"]


def test_a_closed_root_stays_closed_and_empty_to_the_page(agent, site, show):
    show("""<div id=h></div><button onclick="report([$('h').shadowRoot, root.childNodes.length].map(String))">Ask
        </button><script>const root = $('h').attachShadow({mode: 'closed'})</script>""")
    agent.click("Ask")
    assert site.reported() == ["null,0"]


def test_a_slotted_label_names_and_hits_its_button(agent, site, show):
    show("""<x-button><template shadowrootmode=open><button onclick="report('hit')"><slot></slot></button></template>
        <b>Buy</b></x-button>""")
    agent.click("Buy")
    assert site.reported() == ["hit"]


def test_a_veil_in_a_closed_root_is_seen_to_cover(agent, site, show):
    show("""<button onclick="report('hit')">Buy</button><div><template shadowrootmode=closed>
        <div style="position:fixed; inset:0; background:#0008">Wait</div></template></div>""")
    assert agent.error("click", selector="Buy").startswith("covered")
    assert site.reports == []


@pytest.mark.parametrize(
    ("inside", "light"),
    [("<slot></slot>", "<span>Light</span>"), ("<slot></slot>", "Light"), ("", "<b>Unseen</b>"), ("", "Unseen")],
)
def test_a_declared_closed_root_on_a_large_page(show, inside, light):
    host = f"<div><template shadowrootmode=closed><p>Balance overdue</p>{inside}</template>{light}</div>"
    view = show("<div><i></i></div>" * 500 + host)
    assert "Balance overdue" in view and "Unseen" not in view
    assert ("Light" in view) == bool(inside)


@pytest.mark.parametrize("other_site", [False, True])
def test_a_declared_closed_root_in_a_large_frame(site, show, other_site):
    host = "<div><template shadowrootmode=closed><p>Balance overdue</p><slot></slot></template><b>Light</b></div>"
    inner = site.page("<div><i></i></div>" * 500 + host, other_site=other_site)
    assert "Balance overdue" in show(f'<iframe src="{inner}"></iframe>')
