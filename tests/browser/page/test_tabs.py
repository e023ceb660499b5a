"""Opening, switching and closing tabs."""

import asyncio

import pytest

from tabyard import Tabyard
from tabyard.runtime.sessions.session import Session
from tests.support.agent import ref_of
from tests.support.probes import value_of

OPENERS = {
    "link": '<a target=_blank href="{url}">Open</a>',
    "script": """<button onclick="window.open('{url}', 'w', 'width=400,height=400')">Open</button>""",
    "noopener": """<button onclick="window.open('{url}', '', 'noopener')">Open</button>""",
    "form": '<form target=_blank method=post action="{url}"><button>Open</button></form>',
    "blank-first": """<button onclick="const w = window.open();
        fetch('/slow?ms=200').then(() => w.location = '{url}')">Open</button>""",
}


@pytest.mark.parametrize("other_site", [False, True], ids=["same-site", "cross-site"])
@pytest.mark.parametrize("kind", OPENERS)
def test_a_popup_becomes_current_and_closing_it_returns(agent, site, show, kind, other_site):
    url = site.page("<title>Help</title><p>Popup text</p>", other_site=other_site)
    show("<title>Shop</title><p>Opener text</p>" + OPENERS[kind].format(url=url))
    reply = agent.click("Open")
    assert "Popup text" in reply
    assert 'Tabs: 1 "Shop", 2 "Help" (current)' in reply
    assert f"{url} · 200" in reply
    assert "Opener text" in agent.close_page()


def test_a_popup_that_its_opener_writes(agent, show):
    show("""<button onclick="window.open().document.write('<p>Printable</p>')">Print</button>""")
    reply = agent.click("Print")
    assert "Printable" in reply


def test_a_login_popup_hands_back_to_its_opener(agent, site, show):
    url = site.page("""<button onclick="opener.postMessage('Ada', '*'); window.close()">Allow</button>""")
    show(f"""<button onclick="window.open('{url.replace(site.url, site.other_url)}')">Log in</button>
        <script>onmessage = (e) => fetch('/slow?ms=200').then(() => document.body.append('Hello ' + e.data))</script>
        """)
    agent.click("Log in")
    reply = agent.click("Allow")
    assert "closed itself" in reply
    assert "Hello Ada" in reply


def test_a_popup_that_closes_at_once(agent, site, show):
    url = site.page("<script>opener.document.body.append('Signed in'); window.close()</script>")
    show(f"""<button onclick="window.open('{url}')">Log in</button>""")
    assert "Signed in" in agent.click("Log in")
    assert "Tabs:" not in agent.snapshot()


def test_a_popup_is_set_up_before_its_first_script(agent, site, show):
    url = site.page("""<div id=h></div><script>console.log('first words');
        $('h').attachShadow({mode: 'closed'}).innerHTML = 'Shadow text'; alert('Hello')</script>""")
    show(f"""<button onclick="window.open('{url}')">Open</button>""")
    assert '"Hello"' in agent.click("Open")
    assert "Shadow text" in agent.do("accept_dialog")
    assert "first words" in agent.page_log(kind="console")


def test_a_popup_from_a_cross_site_frame(agent, site, show):
    frame = site.page(OPENERS["link"].format(url=site.page("<p>Popup text</p>")), other_site=True)
    show(f'<iframe src="{frame}"></iframe>')
    assert "Popup text" in agent.click("Open")


def test_a_popup_to_a_dead_server_is_explained(agent, show, refusing_url):
    show(OPENERS["link"].format(url=refusing_url))
    assert "CONNECTION_REFUSED" in agent.click("Open")


def test_a_named_popup_that_is_used_again_is_not_called_no_effect(agent, site, show):
    url = site.page("<title>Help</title><p>Popup text</p>")
    show(OPENERS["script"].format(url=url))
    agent.click("Open")
    agent.do("switch_tab", value="1")
    assert "No effect" not in agent.click("Open")


def test_switching_by_number_and_title(agent, site, show):
    first = show("""<title>Orders</title><button onclick="report('hit')">Ship</button>""")
    agent.open(site.page("<title>Order 7</title><p>Seventh</p>"), new_tab=True)
    assert "switch_tab" in agent.error("click", selector=ref_of(first, "Ship"))
    assert agent.error("interact", action="switch_tab", value="order").startswith("ambiguous")
    assert agent.error("interact", action="switch_tab", value="3").startswith("not_found")
    assert "Ship" in agent.do("switch_tab", value="orders")
    agent.click(ref_of(first, "Ship"))
    assert site.reported() == ["hit"]
    assert "Seventh" in agent.do("switch_tab", value="2")


def test_a_background_tab_behaves_as_focused(agent, site, show):
    show("""<script>new BroadcastChannel('c').onmessage = () =>
        requestAnimationFrame(() => report([document.hasFocus(), document.visibilityState]))</script>""")
    agent.open(site.page("<p>Front</p>"), new_tab=True)
    assert value_of(agent, "new BroadcastChannel('c').postMessage(1), document.hasFocus()") is True
    assert site.reported() == ["true,visible"]


def test_a_failed_new_tab_leaves_the_current_one_current(agent, site, show, refusing_url):
    show("<p>First page</p>")
    agent.open(site.page("<p>Second page</p>"), new_tab=True)
    agent.do("switch_tab", value="1")
    agent.error("open_page", url=refusing_url, new_tab=True)
    assert "First page" in agent.snapshot()


def test_a_popup_keeps_the_viewport_of_its_opener(agent, site):
    url = site.page("<meta name=viewport content='width=device-width'><p>Popup text</p>")
    agent.open(site.page(OPENERS["link"].format(url=url)), viewport="mobile")
    agent.click("Open")
    assert value_of(agent, "[innerWidth, /Mobile/.test(navigator.userAgent)]") == [390, True]
    assert "Mobile" in site.hits("/page0")[0].headers["User-Agent"]


def test_a_tab_that_closes_during_a_switch_does_not_shift_it(site, tmp_path, monkeypatch):
    read_titles = Session.titles

    async def close_first_tab_meanwhile(session):
        titles = await read_titles(session)
        monkeypatch.setattr(Session, "titles", read_titles)
        session.close_tab(session.tabs[0])
        return titles

    async def job():
        async with Tabyard(data_dir=tmp_path) as yard:
            for title in ("First", "Second", "Third"):
                await yard.open_page(site.page(f"<title>{title}</title><p>Page"), new_tab=True)
            monkeypatch.setattr(Session, "titles", close_first_tab_meanwhile)
            await yard.interact("switch_tab", value="Second")
            return (await yard.snapshot()).title

    assert asyncio.run(job()) == "Second"
