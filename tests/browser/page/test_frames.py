"""Reading and acting inside frames."""

import asyncio
from unittest import mock

import pytest

from tabyard import Tabyard
from tabyard.browser.cdp.connection import CdpSession
from tests.support.agent import ref_of
from tests.support.probes import never_answer

pytestmark = pytest.mark.usefixtures("same_tab")

BUTTON = """<button onclick="report(event.isTrusted); this.after('Done inside')">Inner</button>"""


@pytest.fixture(params=[False, True], ids=["same-site", "cross-site"])
def inner(request, site):
    return site.page(BUTTON, other_site=request.param)


@pytest.mark.parametrize(
    "style",
    [
        "",
        "transform: scale(.4); margin: 90px",
        "zoom: 1.7; margin: 50px",
        "transform: rotate(180deg); margin: 90px",
        "border: 40px solid; padding: 35px",
        "margin-top: 4000px",
    ],
    ids=["plain", "scaled", "zoomed", "rotated", "padded", "offscreen"],
)
def test_a_click_lands_inside_a_frame(agent, site, show, inner, style):
    show(f'<iframe src="{inner}" style="{style}"></iframe>')
    assert "Done inside" in agent.click("Inner")
    assert site.reported() == ["true"]


def test_a_covered_frame_is_not_clicked(agent, site, show, inner):
    show(f"""<iframe src="{inner}"></iframe>
        <div role=dialog aria-label=Cookies style="position:fixed; inset:0" onclick="report('veil')">Hi</div>""")
    error = agent.error("click", selector="Inner")
    assert error.startswith("covered")
    assert "Cookies" in error
    assert site.reports == []


def test_frames_nest_across_sites_and_back(agent, site, show):
    deepest = site.page('<input aria-label=Card oninput="window.last = value" onchange="report(value)">')
    middle = site.page(f'<p>Middle</p><iframe src="{deepest}"></iframe>', other_site=True)
    assert '"Card"' in show(f'<iframe src="{middle}" width=600 height=400></iframe>')
    agent.fill({"Card": "4242"})
    assert site.reported() == ["4242"]


def test_a_frame_survives_process_swaps_both_ways(agent, site, show):
    site.page(f'<p>At home</p><a href="{site.other_url}/away">Leave</a>', "/home")
    site.page(f'<p>Abroad</p><a href="{site.url}/home">Return</a>', "/away")
    old = ref_of(show('<h1>Outer</h1><iframe src="/home"></iframe>'), "Leave")
    for _ in range(4):
        for link, text in [("Leave", "Abroad"), ("Return", "At home")]:
            reply = agent.click(link)
            assert text in reply
            assert "Still loading" not in reply
    assert agent.error("click", selector=old).startswith("stale_ref")


def test_a_frame_added_by_a_click_is_in_the_reply(agent, show, inner):
    show(f"""<button onclick="this.after(Object.assign(document.createElement('iframe'), {{src: '{inner}'}}))">
        Pay</button>""")
    assert '"Inner"' in agent.click("Pay")


def test_a_frame_that_removes_itself_on_a_click(agent, site, show):
    widget = site.page("""<button onclick="parent.postMessage('', '*')">Accept</button>""", other_site=True)
    view = show(f"""<iframe id=f src="{widget}"></iframe>
        <script>onmessage = () => $('f').replaceWith('Consent stored')</script>""")
    assert "Consent stored" in agent.click("Accept")
    assert agent.error("click", selector=ref_of(view, "Accept")).startswith("stale_ref")


def test_a_form_posts_into_a_named_frame(agent, site, show):
    result = site.page("<p>Result in frame</p>", other_site=True)
    show(f'<form method=post target=out action="{result}"><button>Run</button></form><iframe name=out></iframe>')
    assert "Result in frame" in agent.click("Run")


def test_a_frame_navigates_the_whole_tab(agent, site, show):
    end = site.page("<p>Top replaced</p>")
    widget = site.page(f'<a target=_top href="{end}">Finish</a>', other_site=True)
    show(f'<iframe src="{widget}"></iframe>')
    assert "Top replaced" in agent.click("Finish")


@pytest.mark.parametrize("sandbox", ["", "sandbox=allow-scripts"])
def test_srcdoc(agent, show, sandbox):
    show(f"""<iframe {sandbox} srcdoc="<button onclick='this.after(`Done inside`)'>Inner</button>"></iframe>""")
    assert "Done inside" in agent.click("Inner")


@pytest.mark.parametrize("other_site", [False, True])
def test_a_frame_without_scripts_is_read_and_used(agent, site, show, other_site):
    form = site.page('<form action="/sent"><input name=q aria-label=Query></form>', other_site=other_site)
    site.page("<p>Received</p>", "/sent")
    show(f'<iframe sandbox="allow-forms" src="{form}"></iframe>')
    assert "Received" in agent.type("Query", "tea", submit=True)
    assert site.hits("/sent")[0].path == "/sent?q=tea"


@pytest.mark.parametrize("policy", ["sandbox", "default-src 'none'; require-trusted-types-for 'script'"])
def test_a_strict_content_security_policy_is_no_obstacle(agent, site, show, policy):
    site.page("<p>Arrived</p>", "/end")
    show('<details><summary>More</summary><a href="/end">Go</a></details>', headers={"Content-Security-Policy": policy})
    assert "[Go]" in agent.click("More")
    assert "Arrived" in agent.click("Go")


def test_a_written_frame(agent, show):
    show("""<iframe id=f></iframe><script>const d = $('f').contentDocument;
        d.write(`<button onclick="setTimeout(() => this.after('Done inside'), 200)">Inner</button>`); d.close()
        </script>""")
    assert "Done inside" in agent.click("Inner")


def test_a_page_that_rewrites_itself(agent, show):
    show("""<button onclick="rewrite()">Rewrite</button><script>function rewrite() {
        document.open();
        document.write(`<button onclick="setTimeout(() => this.after('Done again'), 200)">Second</button>`);
        document.close() }</script>""")
    assert '"Second"' in agent.click("Rewrite")
    assert "Done again" in agent.click("Second")


def test_a_lazy_frame_does_not_hold_the_page_up(site, show):
    view = show(f'<p>Top</p><iframe loading=lazy style="margin-top:20000px" src="{never_answer(site)}"></iframe>')
    assert "Top" in view
    assert "Still loading" not in view


@pytest.mark.long
def test_frames_that_hang_or_fail_leave_the_rest_usable(agent, site, show, refusing_url):
    never_answer(site)
    view = show(f'{BUTTON}<iframe src="{site.other_url}/never"></iframe><iframe src="{refusing_url}"></iframe>')
    assert "Still loading" in view
    assert "Done inside" in agent.click("Inner")


def test_a_spinning_frame_of_another_site_leaves_the_page_readable(hasty, site):
    advert = site.page(
        "<p>Advert</p><script>onmessage = () => { report('spins'); for (;;); }</script>", other_site=True
    )
    hasty.open(site.page(f'<p>Article</p><iframe src="{advert}"></iframe>'))
    hasty.evaluate(code="frames[0].postMessage('', '*')")
    assert site.reported() == ["spins"]
    assert "Article" in hasty.snapshot()


def test_a_frameset(agent, site, inner):
    html = f'<frameset cols="50%,50%"><frame src="{site.page("<p>Menu</p>")}"><frame src="{inner}"></frameset>'
    assert "Menu" in agent.open(site.file("/set", html.encode(), "text/html"))
    assert "Done inside" in agent.click("Inner")


def test_a_hidden_frame_stays_out(show, inner):
    assert "Inner" not in show(f'<p>Outer</p><iframe src="{inner}" style="visibility:hidden"></iframe>')


def test_a_hidden_frame_gets_the_large_script_only_once_it_is_shown(site, tmp_path):
    """It then still knows the closed shadow root that it made before."""
    inner = site.page(
        """<div id="host"><b>Unslotted</b></div><script>
        $("host").attachShadow({mode: "closed"}).innerHTML = "<button>Pay now</button>"; report("loaded")</script>""",
        other_site=True,
    )
    page = f"""<button onclick="$('frame').src = '{inner}'">Load</button>
        <button onclick="$('frame').hidden = false">Show</button><iframe id="frame" hidden></iframe>"""

    def large_scripts():
        return [call for call in send.call_args_list if len(call.kwargs.get("expression", "")) > 100_000]

    async def load_and_show():
        async with Tabyard(data_dir=tmp_path, engine="chromium") as yard:
            await yard.open_page(site.page(page))
            await yard.click("Load")
            assert await asyncio.to_thread(site.reported) == ["loaded"]
            await yard.snapshot()
            assert not large_scripts()
            await yard.click("Show")
            assert 'button "Pay now"' in str(await yard.snapshot())
            assert len(large_scripts()) == 1

    with mock.patch.object(CdpSession, "send", autospec=True, side_effect=CdpSession.send) as send:
        asyncio.run(load_and_show())


@pytest.mark.parametrize("other_site", [False, True], ids=["same-site", "cross-site"])
def test_a_frame_that_was_never_read_cannot_use_the_browsers_clipboard(agent, site, show, other_site):
    """The click lets a frame of the same site copy. The browser itself would answer the read in other words."""
    inner = site.page(
        """<script>onmessage = () => navigator.clipboard.readText().catch((error) => {
        report(document.execCommand("copy") + " " + error.message) }); report("loaded")</script>""",
        other_site=other_site,
    )
    show(f"""<button onclick="frames[0].postMessage('', '*')">Go</button>
        <iframe src="{inner}" allow="clipboard-read; clipboard-write" hidden></iframe>""")
    site.reported()
    agent.click("Go")
    assert site.reported(2)[1] == "false Clipboard permission denied."
