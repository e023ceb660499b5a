"""What a click costs when the browser is 50 ms away, and that the haste loses nothing."""

import pytest

from tests.support.agent import ref_of
from tests.support.cue import Cue
from tests.support.probes import eventually

pytestmark = pytest.mark.long

_COUNTER = """<p id=state>Empty</p><script>let hats = 0</script>
<button onclick="$('state').textContent = 'Hats: ' + 'I'.repeat(++hats)">Add</button>
<button onclick="report(hats)">Order</button>"""
_CLICKS = 3


def _has_finished_action(relay):
    """Whether the latest call of the injected script that the relay has heard is the one that ends an action."""
    expressions = [command["params"].get("expression", "") for command in relay.commands]
    calls = [expression for expression in expressions if expression.startswith("tabyard.call(")]
    return calls[-1].startswith('tabyard.call("finishAction"')


def _chain_of_click(agent, relay, selector):
    # A call does not wait for its last command, which would count as a link of the next one's chain.
    assert eventually(lambda: _has_finished_action(relay))
    relay.count_afresh()
    reply = agent.click(selector)
    return reply, relay.round_trips


@pytest.mark.parametrize("by_ref", [True, False], ids=["ref", "name"])
def test_a_click_takes_five_round_trips(agent, site, relay, show, by_ref):
    view = show(_COUNTER)
    chains = []
    for hats in range(1, _CLICKS + 1):
        reply, chain = _chain_of_click(agent, relay, ref_of(view, "Add") if by_ref else "Add")
        assert f"Hats: {'I' * hats}\n" in reply
        assert len(chain) > 1
        chains.append(chain)
    agent.click("Order")
    assert site.reported() == [str(_CLICKS)]
    # The watchdog's own commands can fall between two of a call's, and count as a link.
    assert sorted(map(len, chains))[_CLICKS // 2] <= 5, chains


@pytest.mark.parametrize("delay_ms", [0, 300, 1200])
def test_a_login_that_the_reply_confirms_is_in_the_checkpoint(agent, site, relay, show, delay_ms):
    log_in = "document.cookie = 'user=ada'; $('state').textContent = 'Welcome'"
    show(f'<p id=state>Guest</p><button onclick="setTimeout(() => {{ {log_in} }}, {delay_ms})">Log in</button>')
    assert "Welcome" in agent.click("Log in")
    relay.drop()
    assert "Restored" in agent.open(site.page("<p>Account</p>", "/account"))
    assert [request.headers["Cookie"] for request in site.hits("/account")] == ["user=ada"]


def test_a_name_is_looked_for_in_a_frame_that_came_since_the_last_reply(agent, site, show):
    frame = site.page("<button onclick=\"report('inner')\">Pay</button><script>onload = () => report('came')</script>")
    add_frame = f"document.body.append(Object.assign(document.createElement('iframe'), {{src: '{frame}'}}))"
    cue = Cue(site, add_frame)
    show(f"<button onclick=\"report('outer')\">Pay</button>{cue.html}")
    cue.give()
    assert site.reported() == ["came"]
    assert agent.error("click", selector="Pay").startswith("ambiguous: ")
    assert site.reports == ["came"]


def test_a_click_that_is_covered_as_it_arrives_is_refused(agent, site, show):
    show("""<button onpointerover="$('cover').hidden = false" onclick="report('button')">Pay</button>
    <div id=cover hidden onclick="report('cover')" style="position: fixed; inset: 0; background: white">Offer</div>""")
    assert agent.error("click", selector="Pay").startswith("covered: ")
    assert site.reports == []
