"""A code that is entered key by key is kept out of records as one that is typed at once."""

from tabyard.core.redaction.redactor import MASK
from tests.support.agent import serving
from tests.support.checkout import CVC, checkout_on, every_byte_under, last_payment, leaks_in


def test_a_code_that_is_pressed_key_by_key(tmp_path, site):
    with serving(tmp_path, "--tools", "+flows") as agent:
        agent.open(checkout_on(site))
        agent.do("press", "Quantity", "4")
        agent.click("Prüfnummer")
        for digit in CVC:
            agent.do("press", value=digit)
        assert f'"Prüfnummer" = "{MASK}"' in agent.snapshot()
        agent.click("Pay")
        assert last_payment(site) == {"b": CVC, "quantity": "4"}
        assert "keys(character, character_2, character_3)" in agent.save_flow(name="keys")
        assert leaks_in(every_byte_under(agent.data)) == []
        agent.keys(character="2", character_2="5", character_3="6")
        assert last_payment(site) == {"b": "256", "quantity": "4"}
