"""A line that drops, 50 ms from a browser that others use too."""

import pytest

from tests.support.probes import eventually

pytestmark = pytest.mark.long


def test_the_session_comes_back_logged_in(agent, site, relay, browser):
    login = site.page(
        "<script>localStorage.cart = 'two hats'</script><a href=/account>Account</a>",
        headers={"Set-Cookie": "user=ada; HttpOnly"},
    )
    site.page("<p id=cart></p><script>$('cart').textContent = localStorage.cart</script>", "/account")
    agent.open(login)
    agent.click("Account")
    contexts = browser.contexts()
    relay.drop()
    view = agent.snapshot()
    assert "Restored" in view
    assert "two hats" in view
    assert [request.headers["Cookie"] for request in site.hits("/account")] == ["user=ada"] * 2
    assert contexts
    assert eventually(lambda: not contexts & browser.contexts())


@pytest.mark.smoke
def test_a_click_whose_reply_is_lost_is_not_sent_again(agent, site, relay, show):
    # The request is synchronous, so it has arrived by the time that the browser answers the click.
    pay = "const x = new XMLHttpRequest(); x.open('POST', '/pay', false); x.send()"
    show(f'<button onclick="{pay}">Pay</button>')
    before = len(relay.commands)
    relay.drop_after(lambda command: command["params"].get("type") == "mouseReleased")
    assert agent.error("click", selector="Pay").startswith("outcome_unknown: ")
    assert "Restored" in agent.snapshot()
    assert len(site.hits("/pay")) == 1
    assert [command["params"].get("type") for command in relay.commands[before:]].count("mousePressed") == 1


def test_a_read_whose_reply_is_lost_is_run_again(agent, relay, show):
    show("<p>Shelves</p>")
    relay.drop_after(lambda command: "readPage" in str(command["params"])[:300])
    view = agent.snapshot()
    assert "Restored" in view
    assert "Shelves" in view


def test_a_line_that_goes_silent_is_given_up(agent, relay, show):
    show("<p>Shelves</p>")
    relay.freeze()
    view = agent.snapshot()
    assert "Restored after the browser hung" in view
    assert "Shelves" in view


def test_pages_of_others_are_left_alone(agent, site, browser, show):
    show("<p>Ours</p>", headers={"Set-Cookie": "ours=1"})
    theirs = site.page("<title>Theirs</title><script>report(document.cookie)</script>")
    target = browser.send("Target.createTarget", url=theirs)["targetId"]
    assert site.reported() == [""]
    assert "Theirs" not in agent.snapshot()
    agent.close_page(all=True)
    assert eventually(lambda: not browser.contexts())
    assert "Theirs" in browser.titles()
    browser.send("Target.closeTarget", targetId=target)


def test_the_relay_counts_round_trips(agent, relay, show):
    show("<button>Go</button>")
    relay.count_afresh()
    before = len(relay.commands)
    agent.click("Go")
    sent = [command["method"] for command in relay.commands[before:]]
    assert "Input.dispatchMouseEvent" in sent
    assert 1 < len(relay.round_trips) < len(sent)
