"""Fields and images whose names hide the properties of their form, or of the document."""

import pytest

pytestmark = pytest.mark.usefixtures("same_tab")

# Every property that a form or a document has becomes the name of a field and of an image.
PAGE = """<title>Order</title><h1>New order</h1>
<form id=order onsubmit="report('sent'); return false"><label>Amount <input name=amount></label>
<table><tr><th>Item<th>Price<tr><td>Tea<td>3</table><button>Send</button></form>
<script>
let fields = "", images = "";
for (const name in $("order")) fields += `<input type=hidden name="${name}">`;
for (const name in document) images += `<img name="${name}" width=1 height=1>`;
const { body } = document;
$("order").insertAdjacentHTML("beforeend", fields);
body.insertAdjacentHTML("beforeend", images);
</script>"""


def test_such_a_form_is_read_filled_and_sent(agent, site, show):
    view = show(PAGE)
    assert "Order" in view
    assert 'textbox "Amount"' in view
    assert "Tea" in agent.get_text(selector="css=form")
    assert "Tea" in agent.extract_table()
    agent.screenshot(selector="css=form")
    agent.do("scroll", "css=form", "down")
    agent.fill({"Amount": "15"}, "Send")
    assert site.reported() == ["sent"]
