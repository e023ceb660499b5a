"""The console on one replica, and the agent on the other."""

from playwright.sync_api import expect

from tests.interfaces.cluster.rig import wait_for
from tests.interfaces.console.test_console import spot, take_over
from tests.support.console import PASSWORD, opened, started, text_of, with_login


def test_a_person_signs_in_for_the_agent_and_the_trace_outlives_the_pod(release, window, site):
    first, second = release.replicas()
    link = first.request("POST", "/console/links").json()["link"]
    console = opened(window, f"{second.origin}/console/#{link.partition('#')[2]}")
    expect(console.locator("#health")).to_have_text("Ready")
    with first.agent() as agent:
        agent.open(with_login(site))
        expect(console.locator("#sessions")).to_contain_text("Sign in")
        asking = started(agent, "ask_human", reason="Please sign in")
        expect(console.locator("body")).to_contain_text("Please sign in")
        take_over(console)
        for down, text in ((0.15, "ada"), (0.35, PASSWORD)):
            console.mouse.click(*spot(console, 0.5, down))
            console.keyboard.type(text)
        console.keyboard.press("Enter")
        assert wait_for(lambda: site.hits("/enter"), "the form")
        console.locator("#helped").click()
        assert "Welcome, ada" in (reply := text_of(asking)) and PASSWORD not in reply
        agent.run(code="get_text()")
        agent.close_page()
    expect(console.locator("#traces")).to_contain_text("Home")
    release.await_nothing_left()
    console.reload()
    expect(console.locator(".timeline")).to_contain_text("ask_human")
    expect(console.locator(".timeline")).to_contain_text("get_text")
    assert PASSWORD not in console.content()
    assert {"take_over", "hand_back"} <= {record["tool"] for record in release.audited()}
