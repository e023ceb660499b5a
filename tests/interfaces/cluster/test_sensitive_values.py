"""What a worker types is kept from the gateway's audit log and from the store."""

import json

from tabyard.core.redaction.redactor import MASK
from tests.support.checkout import ORDINARY, SENSITIVE, TOKEN, checkout_on, last_payment, leaks_in


def test_a_checkout_reaches_the_site_and_no_record(release, agents, site, storage):
    one, other = agents
    one.open(f"{checkout_on(site)}?token={TOKEN}")
    assert "You have %BANK%, %OTHER%. " in other.error("fill_form", fields={"Keyword": "x", "Password": "%NONE%"})
    error = other.error("act", action=f'type "{SENSITIVE["Password"]}" into Passcode')
    one.fill(SENSITIVE | ORDINARY)
    other.click("Pay")
    assert last_payment(site)["b"] == SENSITIVE["Prüfnummer"]
    one.save_flow(name="checkout")
    one.close_page(all=True)

    records = release.audited()
    assert any(record["arguments"].get("fields") == dict.fromkeys(SENSITIVE, MASK) | ORDINARY for record in records)
    logs = [log.read_text() for node in release.nodes.values() for log in node.folder.rglob("stderr")]
    flow = storage.read("flows/checkout.yaml").decode()
    assert "{{card_number}}" in flow
    assert leaks_in("\n".join([error, json.dumps(records, ensure_ascii=False), flow, *logs])) == []
