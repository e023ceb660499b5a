"""Controls are named as a person would name them, also where the markup does not say."""

import re

import pytest

from tests.support.agent import ref_of

pytestmark = pytest.mark.usefixtures("same_tab")

FRAME = "style='border:1px solid;display:flex;width:300px;position:relative'"
BARE = "style='border:0'"
ICON_FONT = """style="font-family:'Some Icons'" """
SVG = "<svg width=16 height=16>%s</svg>"
# The markup, and the names of its fields in order.
FIELDS = {
    "left": ("<span>Plate</span> <input placeholder=AA-####-AA>", ["Plate"]),
    "above": ("<div>Plate</div><div><input id=rc_select_1></div>", ["Plate"]),
    "several_pieces": ("Weight <small>(kg)</small> <input name=w>", ["Weight (kg)"]),
    "wrappers_out": (
        "<div><div><label>Depot</label></div>" + "<div>" * 6 + "<input id=x>",
        ["Depot"],
    ),
    "for_nothing": ("<label for=gone>Depot</label><input placeholder=Choose>", ["Depot"]),
    "for_a_wrapper": ("<div id=w><div><input placeholder=Choose></div></div><p><label for=w>Depot</label>", ["Depot"]),
    "for_a_span": ("<label for=s>Depot</label><p>Pick one.</p><span id=s role=combobox>Leeds</span>", ["Depot"]),
    "floating": (
        "<div style=position:relative><input placeholder=' '><label style=position:absolute;left:4px>Town</label></div>"
        * 2,
        ["Town", "Town"],
    ),
    "unit_before": ("<div><label>Price</label><div><span>USD</span><input></div></div>", ["Price"]),
    "remark_between": ("<div><div>Email</div><div>We never share it.</div><input placeholder=a@b></div>", ["Email"]),
    "chips": (
        f"<div>Tags</div><div {FRAME}><span>red</span><span>blue</span><input role=combobox {BARE}></div>",
        ["Tags"],
    ),
    "chips_and_no_caption": (f"<div {FRAME}><span>red</span><input id=tags {BARE}></div>", ["tags"]),
    "chips_in_a_label": (f"<label>Tags <div {FRAME}><b>red</b><input role=combobox {BARE}></div></label>", ["Tags"]),
    "value_as_aria_label": ("<label>City</label><div><span role=combobox aria-label=Rome>Rome</span></div>", ["City"]),
    "title_of_a_form": (
        "<div>Sign in</div><input placeholder=Email><br><input placeholder=Code>",
        ["Email", "Code"],
    ),
    "heading": ("<h3>Newsletter</h3><input placeholder=Email>", ["Email"]),
    "brand": ("<span>Acme</span> <input placeholder='Search orders'>", ["Search orders"]),
    "unit_of_the_field_before": ("Weight <input> kg<br><input placeholder=Note>", ["Weight", "Note"]),
    "text_of_a_checkbox": ("<input type=checkbox> Urgent <input placeholder=Note>", ["Urgent", "Note"]),
    "label_of_another": ("<input id=a><label for=a>Town</label><input name=zip>", ["Town", "zip"]),
    "row_before": ("<div><span>Paper</span> <b>A4</b></div><div><input placeholder=Note></div>", ["Note"]),
    "fact_in_the_row_before": (
        "<div><label>Status</label> <span>Paid</span></div><div><input placeholder=Note></div>",
        ["Note"],
    ),
    "fact_on_the_line_before": ("<label>Total</label> <span>12 EUR</span><br><input placeholder=Note>", ["Note"]),
    "optional": ("<label>Town</label> <span>(optional)</span><br><input placeholder=Leeds>", ["Town"]),
    "header_of_a_dialog": ("<div class=header>Rename file</div><div><input placeholder=Name></div>", ["Name"]),
    "text_before_a_form": ("<p>World news</p><form><input placeholder=Email></form>", ["Email"]),
    "menu_before": ("<ul><li><a href=/a>About</a></ul><input name=q>", ["q"]),
    "glyph": ("<label class=site-icons>U</label><input placeholder=Find>", ["Find"]),
    "radios_with_no_text": (
        "<input type=radio name=r value=left><input type=radio name=r value=right>",
        ["left", "right"],
    ),
    "checkbox_then_a_row": (
        "<div><span>Number the pages</span><input type=checkbox></div><div><span>Count</span> <b>All ▾</b></div>",
        ["Number the pages"],
    ),
    "captions_before_checkboxes": ("Bold <input type=checkbox> Italic <input type=checkbox>", ["Bold", "Italic"]),
    "captions_after_radios": ("Size: <input type=radio> Small <input type=radio> Large", ["Small", "Large"]),
    "yes_and_no": ("Paid? <input type=radio> Yes <input type=radio> No", ["Yes", "No"]),
    "setting": (
        "<div style=display:flex><div><div>Sync</div><div>Keeps files alike.</div></div>"
        "<button role=switch aria-checked=false>Off</button></div>",
        ["Sync"],
    ),
    "row_of_captions": (
        "<div style=display:flex><div style=width:200px>From</div><div>To</div></div>"
        "<div style=display:flex><div style=width:200px><input></div><div><input></div></div>",
        ["From", "To"],
    ),
    "grid": (
        "<div style='display:grid;grid-template-columns:200px 200px'><b>From</b><b>To</b><input><input></div>",
        ["From", "To"],
    ),
    "columns": (
        "<table><tr><th>Part<th>Count<th>Spare<tr><td>Bolt<td><input><td><input type=checkbox></table>",
        ["Count", "Spare"],
    ),
    "table_of_captions": ("<table><tr><th>Town<td><input><tr><th>Street<td><input></table>", ["Town", "Street"]),
    "web_component": (
        "<x-field label=Town><template shadowrootmode=open><input placeholder=Leeds></template></x-field>",
        ["Town"],
    ),
    "label_component": ("<div><x-label>Town</x-label><div><input placeholder=Leeds></div></div>", ["Town"]),
    "stars": ("<label>Qty * <span>*</span><input></label>", ["Qty *"]),
    "ligature": (f"<label><i {ICON_FONT}>supervisor_account</i> Delegates <input></label>", ["Delegates"]),
}
# The markup, and how the view writes it.
BUTTONS = {
    "ligature": (f"<button><i {ICON_FONT}>supervisor_account</i> Delegates</button>", 'button "Delegates"'),
    "ligature_alone": ("<button><i class=material-icons>delete</i></button>", 'button "delete"?'),
    "lower_case_text": (
        """<button><b style="font-family:Arial,'Segoe UI Symbol'">add</b> row</button>""",
        'button "add row"',
    ),
    "svg_title": (f"<button>{SVG % '<title>Archive</title>'}</button>", 'button "Archive"'),
    "tooltip": (f"<button data-bs-original-title=Archive>{SVG % ''}</button>", 'button "Archive"'),
    "tooltip_of_a_wrapper": (f"<span data-tooltip=Archive><button>{SVG % ''}</button></span>", 'button "Archive"'),
    "sprite": (f"<button class=icon-btn>{SVG % '<use href=#icon-printer />'}</button>", 'button "printer"?'),
    "icon_class": ("<button class='btn icon-only'><i class='pi pi-fw pi-trash'></i></button>", 'button "trash"?'),
    "own_class": (f"<button class=card__bookmark-btn>{SVG % ''}</button>", 'button "bookmark"?'),
    "file_name": ("<button><img src=/i/ic_pencil_24.svg width=16 height=16></button>", 'button "pencil"?'),
    "icon_component": ("<button><x-icon name=gear></x-icon></button>", 'button "gear"?'),
    "nothing": (f"<button class=icon-btn>{SVG % ''}</button>", 'button ""'),
    "picker": (
        "<span id=l>Fruit</span><button aria-haspopup=listbox aria-labelledby='v l'><span id=v>Pear</span></button>",
        'button "Fruit" = "Pear"',
    ),
    "picker_with_a_spoken_label": (
        "<button aria-haspopup=listbox aria-label=Fruit>Pear</button>",
        'button "Fruit" = "Pear"',
    ),
    "picker_without_a_role": (
        "<div><label>Fruit</label><div class=select style=cursor:pointer>Pear</div></div>",
        'clickable "Fruit" = "Pear"',
    ),
}


@pytest.mark.parametrize("case", FIELDS)
def test_a_field_goes_by_its_own_caption(show, case):
    html, names = FIELDS[case]
    assert re.findall(r'e\d+ (?:textbox|combobox|checkbox|radio|switch) "([^"]*)"', view := show(html)) == names, view


@pytest.mark.parametrize("case", BUTTONS)
def test_a_button_is_named_from_what_the_page_offers(show, case):
    html, written = BUTTONS[case]
    assert re.search(rf"e\d+ {re.escape(written)}$", view := show(html), re.MULTILINE), view


def test_a_tag_field_keeps_its_ref_as_chips_come(agent, show):
    view = show(f"""<div>Tags</div><div {FRAME}><input id=t role=combobox {BARE}></div>
    <button onclick="t.insertAdjacentHTML('beforebegin', '<span>red</span>')">Add</button>""")
    agent.click("Add")
    assert ref_of(agent.snapshot(), "Tags") == ref_of(view, "Tags")


def test_a_field_is_still_found_by_its_placeholder_and_its_name(agent, show, site):
    show("<span>Plate</span> <input name=reg placeholder=AA-11 onchange=report(value)>")
    agent.fill({"AA-11": "x"})
    agent.fill({"reg": "y"})
    assert site.reported(2) == ["x", "y"]
