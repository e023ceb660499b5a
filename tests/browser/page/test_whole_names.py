"""A part of a name presses no button and picks no option, and awaited text is matched in whole words."""

import pytest

pytestmark = pytest.mark.usefixtures("same_tab")

REPORTING = (
    "<script>addEventListener('click', (e) => { e.preventDefault(); report(e.target.closest('[id]').id) })</script>"
)


@pytest.mark.long
def test_a_part_of_a_name_lists_candidates_and_presses_nothing(agent, site, show):
    show(
        f"""{REPORTING}<button id=a>Delete all messages</button><button id=b><b>Delete</b> account</button>
        <div id=c role=menuitem><span>Delete</span> <span>$500</span></div>
        <div id=d onclick=0>Delete everything</div>"""
    )
    for selector in ("Delete", "text=Delete"):
        error = agent.error("click", selector=selector)
        assert error.startswith("not_found") and 'button "Delete all messages"' in error
    assert site.reports == []


def test_decoration_may_be_left_out_and_a_link_or_field_may_go_by_a_part(agent, site, show):
    controls = {
        "Save": "<button id=Save>💾 Save…</button>",
        "Inbox": "<button id=Inbox>Inbox (12)</button>",
        "Alerts": "<button id=Alerts>Alerts <span>3</span></button>",
        "Print": "<button id=Print>Print Ctrl+P</button>",
        "Find": "<button id=Find>Find <kbd>F</kbd></button>",
        "Share": "<button id=Share><i class=material-icons>ios_share</i> Share</button>",
        "Next": "<button id=Next>Next →</button>",
        "Pricing": "<a id=Pricing href=/p>Pricing and plans</a>",
    }
    show(
        REPORTING
        + "".join(controls.values())
        + "<button id=no>Save and publish</button><input aria-label='Email address'>"
    )
    for name in controls:
        agent.click(name)
    assert sorted(site.reported(len(controls))) == sorted(controls)
    assert "Email address" in agent.type("Email", "ada@example.test")


def test_hovering_presses_nothing_and_may_go_by_a_part(agent, site, show):
    show("<p>Mail</p><button onmouseenter=\"report('over')\">Account and settings</button>")
    agent.do("hover", "Account")
    assert site.reported() == ["over"]


def test_a_part_of_a_name_picks_no_option(agent, site, show):
    show(
        """<select aria-label=Plan onchange=report(value)><option>Free<option>Pro Plus (annual)<option>Team (3)</select>
        <fieldset><legend>Size</legend><label><input type=radio onchange=report(1)>Large tall</label>
        <label><input type=radio>Small</label></fieldset>
        <button onclick="report('saved')">Save</button>"""
    )
    error = agent.error("fill_form", fields={"Plan": "Pro"}, submit_button="Save")
    assert error.startswith("not_found") and "Pro Plus (annual)" in error
    assert agent.error("fill_form", fields={"Size": "Large"}).startswith("not_found")
    agent.fill({"Plan": "Team"})
    assert site.reported() == ["Team (3)"]


def test_twin_options_are_ambiguous_until_their_group_is_named(agent, site, show):
    show(
        """<select aria-label=Category onchange=report(value)><option>None<option value=rail>Rail
        <optgroup label=Travel><option value=rail>Rail<option value=travel-other>Other</optgroup>
        <optgroup label=Office><option>Paper<option value=office-other>Other</optgroup></select>"""
    )
    error = agent.error("fill_form", fields={"Category": "Other"})
    assert error.startswith("ambiguous") and '"Travel >> Other", "Office >> Other"' in error
    agent.fill({"Category": "Office >> Other"})
    agent.fill({"Category": "Rail"})
    assert site.reported(2) == ["office-other", "rail"]


def test_waiting_and_scrolling_match_whole_words(agent, show):
    show(
        """<p>Status: Unpaid</p><p>Job in<b>complete</b></p><p>Room 12</p><p>Total 7.50</p><button>Saved drafts</button>
        <table><tr><th>A<th>B<tr><td>1<td>25</table><p><b>3</b> <b>40</b></p>
        <p>Item 9</p><p>已付款项</p><p>Sh<b>ipped</b>.</p>"""
    )
    for text in ("Paid", "Complete", "M1", "125", "Room 1", "50", "340", "Save"):
        for condition in ("text", "visible"):
            assert agent.error("wait_for", selector=text, condition=condition, timeout_ms=0).startswith("timeout"), text
    for text in ("unpaid", "Status:", "Room 12", "7.50", "Job incomplete", "付款", "Shipped", "Saved"):
        agent.wait_for(selector=text, condition="text", timeout_ms=0)
    assert agent.error("interact", action="scroll", value="M9").startswith("not_found")
