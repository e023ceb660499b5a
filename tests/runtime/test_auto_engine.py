"""When a session on auto moves to Chromium, and what goes with it."""

import pytest

from tests.support.agent import ref_of
from tests.support.engines import browsers_seen, server_fixture
from tests.support.runtime import watched

pytestmark = pytest.mark.long

server = server_fixture("--engine", "auto")
ON_LITE = "Read on the lite engine"
PROSE = "<p>" + "Tea is best made with water that has just boiled. " * 40 + "</p>"
BUY = "<button onclick=\"report('bought')\">Buy</button>"
SUSPECT = {
    "an empty shell": "<div id=root></div><script src=/app.js></script>",
    "a script that fails": f"{PROSE}<script>/Lightpanda/.test(navigator.userAgent) && missing()</script>",
    "a container query": "<style>body{container-type:inline-size} @container (width > 9px){.a{display:none}}</style>"
    f"<div class=a>{PROSE}</div><p>Left</p>",
    "a virtual list": f"{PROSE}<div style='height:200px;overflow:auto'><p>Row 1</p><div style='height:9000px'></div>",
    "an imported sheet": f"<style>@import '/more.css';</style>{PROSE}",
    "text cut off": f"<p>Start</p><div style='height:20px;overflow:hidden'>{PROSE}</div>",
    "text that may blend in": f"{PROSE}<div style='background:#000;height:80px'></div>"
    "<p style='margin-top:-60px;color:#fff'>Sale</p>",
    "a calculated media query": "<style>.a{display:none} @media (min-width: calc(9em + 1px)){.a{display:block}}</style>"
    f"<div class=a>{PROSE}</div><p>Left</p>",
    "a dialog": f"{PROSE}<script>alert('Hello')</script>",
}


@pytest.mark.smoke
def test_reading_starts_no_chromium_and_says_so(tmp_path, site):
    url = site.page(f"{PROSE}<table><tr><th>Tea<th>Price<tr><td>Green<td>4</table>", "/tea")
    with watched(tmp_path, "--engine", "auto") as agent:
        for reply in (agent.open(url), agent.snapshot(), agent.get_text(), agent.extract_table()):
            assert reply.startswith(ON_LITE)
            assert "Green" in reply
        assert agent.browsers() == set()
        assert "Moved to Chromium for screenshot" in agent.screenshot()
        assert len(agent.browsers()) == 1
        assert ON_LITE not in agent.snapshot()
    assert browsers_seen(site, "/tea") == ["lite", "chromium"]


@pytest.mark.smoke
def test_the_first_write_happens_once_on_chromium_with_cookies_and_storage(agent, site):
    setting = "<script>localStorage.a = 'kept'; sessionStorage.b = 'too'; document.cookie = 'c=3'</script>"
    agent.open(site.page(PROSE + setting, headers={"Set-Cookie": "login=ada; HttpOnly"}))
    form = "<form method=post action=/order onsubmit='this.held.value = localStorage.a + sessionStorage.b'>"
    site.page("<p>Ordered</p>", "/order")
    view = agent.open(site.page(f"{PROSE}{form}<input type=hidden name=held><button>Order</button></form>"))
    assert view.startswith(ON_LITE)
    reply = agent.click(ref_of(view, "Order"))
    assert reply.startswith("Moved to Chromium to act; the URL was loaded again.")
    assert "Ordered" in reply
    (order,) = site.hits("/order")
    assert order.body == b"held=kepttoo"
    assert sorted(order.headers["Cookie"].split("; ")) == ["c=3", "login=ada"]
    assert browsers_seen(site, "/order") == ["chromium"]


def test_a_ref_follows_its_row_when_the_rows_change_places(agent, site):
    def listing(request):
        names = ["Green", "Black"][:: -1 if len(site.hits("/list")) > 1 else 1]
        rows = "".join(f"<tr><td>{n}<td><button onclick=\"fetch('/report?value={n}')\">Delete</button>" for n in names)
        request.reply(f"{PROSE}<table><tr><th>Tea<th>Action{rows}</table>".encode())

    site.routes["/list"] = listing
    reply = agent.raw("click", selector=ref_of(agent.open(site.url + "/list"), "Delete"))
    assert not reply.is_error, reply
    assert site.reported() == ["Green"]


def test_refs_of_twins_go_stale(agent, site):
    view = agent.open(site.page(PROSE + f"<ul><li>{BUY}<li>{BUY}</ul>"))
    assert agent.error("click", selector=ref_of(view, "Buy")).startswith("stale_ref")
    assert site.reports == []


@pytest.mark.smoke
def test_nothing_is_done_on_a_page_that_came_back_different(agent, site):
    url = site.page(PROSE + BUY, "/offer")
    agent.open(url)
    site.page("<p>The price has doubled.</p>" + BUY, "/offer")
    assert "the page is not as you saw it" in agent.error("click", selector="Buy")
    assert site.reports == []
    assert "doubled" in agent.snapshot()


@pytest.mark.parametrize("by_ref", [True, False])
def test_a_control_that_came_back_about_something_else_is_not_used(agent, site, by_ref):
    filler = "".join(f"<p>Line {number}" for number in range(20))
    url = site.page(f"<p>Green tea</p>{BUY}{filler}<p>Black tea", "/next")
    view = agent.open(url)
    site.page(f"<p>Black tea</p>{BUY}{filler}<p>Green tea", "/next")
    assert agent.error("click", selector=ref_of(view, "Buy") if by_ref else "Buy").startswith("stale_ref")
    assert site.reports == []
    agent.snapshot()
    agent.click("Buy")
    assert site.reported() == ["bought"]


def test_a_new_price_stops_a_click_and_a_clock_does_not(agent, site):
    agent.open(site.page(f"{PROSE}<p>Total 100</p>{BUY}", "/total"))
    site.page(f"{PROSE}<p>Total 200</p>{BUY}", "/total")
    assert agent.error("click", selector="Buy").startswith("stale_ref")
    agent.close_page(all=True)
    clock = "<script>const tick = () => now.textContent = 'Time ' + Date.now(); tick(); setInterval(tick, 700)</script>"
    assert ON_LITE in agent.open(site.page(f"{PROSE}<p id=now></p>{BUY}{clock}"))
    agent.click("Buy")
    assert site.reported() == ["bought"]


def test_a_form_that_a_page_sends_into_a_frame_is_not_sent_again(agent, site):
    site.page("<p>Paid</p>", "/pay")
    posting = "<iframe name=sink></iframe><form method=post target=sink action=/pay></form>"
    agent.open(site.page(f"{PROSE}{BUY}{posting}<script>document.forms[0].submit()</script>"))
    assert agent.error("click", selector="Buy").startswith("unsupported: the session moved to Chromium")
    assert "was not loaded again" in agent.error("snapshot")
    assert len(site.hits("/pay")) == 1


def test_what_only_chromium_would_follow_or_decode_is_read_there(agent, site):
    landing = site.page("<p>Landed</p>", other_site=True)
    assert "Landed" in agent.open(site.page(PROSE, headers={"Refresh": f"0;url={landing}"}, other_site=True))
    assert "café crème" in agent.open(site.file("/old", "<p>Un café crème</p>".encode("cp1252"), "text/html"))


def test_the_answer_to_a_form_is_not_asked_for_again(agent, site):
    site.page(f"<p>Signed in</p>{PROSE}{BUY}", "/signed")
    posting = "<form method=post action=/signed></form><script>document.forms[0].submit()</script>"
    assert "Signed in" in agent.open(site.page(posting))
    assert "was not loaded again" in agent.error("click", selector="Buy")
    assert len(site.hits("/signed")) == 1


@pytest.mark.parametrize("html", SUSPECT.values(), ids=SUSPECT)
def test_a_suspect_page_is_read_on_chromium_from_then_on(agent, site, html):
    site.file("/app.js", b"if (!/Lightpanda/.test(navigator.userAgent)) root.append('Started')", "text/javascript")
    url = site.page(html, "/suspect")
    view = agent.open(url)
    assert view.startswith("Moved to Chromium because ")
    assert ON_LITE not in view
    agent.close_page(all=True)
    assert "Moved" not in agent.open(url)
    assert browsers_seen(site, "/suspect") == ["lite", "chromium", "chromium"]


def test_a_site_that_refuses_lite_is_remembered_and_others_are_not_affected(agent, site):
    def picky(request):
        request.reply(*((b"No", 403) if "Lightpanda" in request.headers["User-Agent"] else (PROSE.encode(), 200)))

    site.routes["/one"] = site.routes["/two"] = picky
    assert "status 403" in agent.open(site.url + "/one")
    assert "just boiled" in agent.open(site.url + "/two")
    assert browsers_seen(site, "/two") == ["chromium"]
    assert ON_LITE in agent.open(site.page(PROSE, other_site=True))


def test_a_session_that_has_acted_stays_on_chromium(agent, site):
    agent.open(site.page(PROSE + BUY))
    agent.click("Buy")
    assert ON_LITE not in agent.open(site.page(PROSE))
    assert site.reported() == ["bought"]


def test_a_file_and_a_second_tab_go_to_chromium(agent, site):
    agent.open(site.file("/prices.zip", b"PK", "application/zip"))
    assert [path.read_bytes() for path in agent.downloads.iterdir()] == [b"PK"]
    agent.close_page(all=True)
    agent.open(site.page(f"<title>First</title>{PROSE}", other_site=True))
    assert ON_LITE not in agent.open(site.page("<p>Second</p>", other_site=True), new_tab=True)
    assert "just boiled" in agent.do("switch_tab", value="1")


def test_an_engine_that_is_asked_for_is_kept(agent, site):
    assert ON_LITE not in agent.open(site.page(PROSE), engine="chromium")
    assert ON_LITE not in agent.open(site.page(PROSE))
    assert ON_LITE in agent.open(site.page(PROSE), engine="lite")
    assert agent.error("screenshot").startswith("unsupported: the lite engine cannot take screenshots")
