"""A field and its label are one control."""

import re

import pytest

pytestmark = pytest.mark.usefixtures("same_tab")

BOX = "<input id=a type=checkbox onchange='report(this.checked)' %s>"
DRAWN = "<span role=switch aria-label=Agree aria-checked=false style='padding: 9px' onclick='a.click()'></span>"
ONE = {
    "untied_label": f"<div>{BOX % ''}<label style=cursor:pointer>Agree</label></div>",
    "wrapper": f"<div onclick='' style=cursor:pointer>{BOX % ''}<label for=a>Agree</label></div>",
    "wrapper_with_a_role": f"<div role=checkbox aria-checked=false>{BOX % ''}<label for=a>Agree</label></div>",
    "wrapped_label": f"<div style=cursor:pointer><label for=a>Agree</label></div>{BOX % ''}",
    "label_with_a_role": f"<label role=checkbox aria-checked=false>{BOX % ''}Agree</label>",
    "label_as_a_button": f"<label role=button for=a>Agree</label>{BOX % 'hidden'}",
    "drawing": f"<label for=a>Agree</label>{DRAWN}{BOX % 'hidden'}",
}
TWO = {
    "caption_with_a_listener": f"{BOX % 'aria-labelledby=t'}<span id=t onclick=''>Agree</span>",
    "label_with_a_state": f"<label role=button aria-expanded=true for=a>Agree</label>{BOX % ''}",
    "row_with_more_text": f"<div onclick='' style=cursor:pointer>{BOX % ''}<label for=a>Agree</label> Details</div>",
}


def refs(view):
    return re.findall(r"\be\d+\b", view)


@pytest.mark.parametrize("case", ONE)
def test_one_thing_has_one_ref(agent, site, show, case):
    view = show(ONE[case])
    (ref,) = refs(view)
    assert '"Agree"' in view
    agent.click(ref)
    assert site.reported() == ["true"]


@pytest.mark.parametrize("case", TWO)
def test_what_does_or_says_more_keeps_its_ref(show, case):
    assert len(refs(show(TWO[case]))) == 2


def test_an_upload_button_is_its_file_field(agent, site, show):
    view = show("<label role=button>Upload<input type=file hidden onchange='report(this.files[0].name)'></label>")
    (ref,) = refs(view)
    (agent.uploads / "plan.txt").write_text("plan")
    agent.fill({ref: str(agent.uploads / "plan.txt")})
    assert site.reported() == ["plan.txt"]


def test_a_select_widget_with_a_hidden_value_has_one_ref(show):
    view = show("""<label for=a>Licence</label><div style=cursor:pointer><input type=hidden name=licence>
        <input id=a role=combobox><div>Select a licence file.</div></div>""")
    assert len(refs(view)) == 1 and 'combobox "Licence"' in view


@pytest.mark.parametrize(
    "before",
    [
        "<dl><dt>Title<dd>Draft</dl>",
        "<div><label>Title</label> <span>Draft</span></div>",
        "<div><label>Title</label><input type=file hidden><button>Browse</button></div>",
    ],
    ids=["term", "value", "upload"],
)
def test_a_field_does_not_go_by_the_label_of_something_else(agent, site, show, before):
    show(f"{before}<input aria-label=Other oninput='report(value)'>")
    assert agent.raw("fill_form", fields={"Title": "x"}).is_error
    assert site.reports == []
