"""Other browsers, transports and identities."""

import pytest

from tests.support.agent import serving
from tests.support.display import display
from tests.support.probes import (
    RED,
    attachment,
    browser_of,
    full_chromium,
    main_process_of,
    pdf_saying,
    pictures,
    point_at,
    running,
    value_of,
)

pytestmark = [pytest.mark.long, pytest.mark.needs("display")]

IDENTITY = """[navigator.userAgent, navigator.language, (1234.5).toLocaleString(),
    Intl.DateTimeFormat().resolvedOptions().timeZone].join('|')"""


@pytest.fixture(scope="module")
def screen():
    with display() as name:
        yield name


@pytest.fixture(scope="module", params=["websocket", "full", "headed"])
def variant(request, tmp_path_factory):
    home = tmp_path_factory.mktemp(request.param)
    flags = ["--cdp-transport", "websocket"] if request.param == "websocket" else ["--browser", full_chromium(home)]
    environment = {"DISPLAY": request.getfixturevalue("screen")} if request.param == "headed" else {}
    with serving(home, "--tools", "+debug", *flags, *["--headed"] * bool(environment), **environment) as agent:
        yield request.param, agent


@pytest.fixture
def other(variant):
    yield variant[1]
    variant[1].close_page(all=True)


def test_the_browser_is_started_as_asked(variant, other, site):
    other.open(site.page("<p>Text</p>"))
    flags = " ".join(main_process_of(other).cmdline())
    assert ("--headless" not in flags) == (variant[0] == "headed")
    assert ("--remote-debugging-port" in flags) == (variant[0] == "websocket")


def test_a_form_in_a_frame_with_a_dialog(other, site):
    frame = site.page(
        """<input id=n aria-label=Name><select id=s aria-label=Size><option>S<option>L</select>
        <button onclick="confirm('Sure?') && report($('n').value + $('s').value)">Send</button>""",
        other_site=True,
    )
    other.open(site.page(f'<iframe src="{frame}"></iframe>'))
    assert "Sure?" in other.fill({"Name": "Ada", "Size": "L"}, "Send")
    other.do("accept_dialog")
    assert site.reported() == ["AdaL"]


def test_popups_and_downloads(other, site):
    popup = site.page(f'<a href="{attachment(site, "/file", "report.csv")}" target=_blank>Get</a>')
    other.open(site.page(f'<p>Opener</p><a target=_blank href="{popup}">Open</a>'))
    other.click("Open")
    assert "Downloaded" in other.click("Get")
    assert (other.downloads / "report.csv").read_bytes() == b"content"
    assert "Opener" in other.close_page()


def test_a_picture_and_a_click_on_it(other, site):
    other.open(site.page("""<p style="margin:600px; width:30px; height:30px; background:red" onclick="report(1)">"""))
    _, (image,) = pictures(other, format="png")
    assert image.size == (1280, 720)
    other.click(point_at(image, RED))
    assert site.reported() == ["1"]


def test_a_context_menu_does_not_block_the_next_click(other, site):
    other.open(site.page("""<p>Text</p><button onclick="report('hit')">Go</button>"""))
    other.do("right_click", "Text")
    other.click("Go")
    assert site.reported() == ["hit"]


def test_a_pdf_url_is_read(other, site):
    assert "Quarterly" in other.open(site.file("/q.pdf", pdf_saying("Quarterly"), "application/pdf"))


def test_a_page_is_printed(other, site):
    other.open(site.page("<title>Invoice</title><p>Total</p>"))
    other.screenshot(format="pdf")
    assert (other.downloads / "Invoice.pdf").read_bytes().startswith(b"%PDF")


def test_error_pages_are_told_as_such(other, site, refusing_url):
    assert "CONNECTION_REFUSED" in other.error("open_page", url=refusing_url)
    site.routes["/empty"] = (b"", 404, {})
    view = other.open(site.url + "/empty")
    assert "/empty · 404" in view
    assert "button" not in view


def test_storage_is_listed(other, site):
    other.open(site.page("<script>localStorage.basket = 'tea'</script>"))
    assert '"basket"' in other.session_state()
    assert value_of(other, "localStorage.basket") == "tea"


def test_agent_locale_and_timezone_reach_frames_popups_and_workers(tmp_path, site):
    site.file("/worker.js", f"postMessage({IDENTITY})".encode(), "text/javascript")

    def telling(who):
        return f"<script>report('{who} ' + {IDENTITY})</script>"

    frame, popup = site.page(telling("frame"), other_site=True), site.page(telling("popup"), other_site=True)
    page = site.page(f"""{telling("page")}<iframe src="{frame}"></iframe><a target=_blank href="{popup}">Open</a>
        <script>new Worker('/worker.js').onmessage = (event) => report('worker ' + event.data)</script>""")
    with serving(tmp_path, "--user-agent", "Shopper/1.0", "--locale", "de-DE", "--timezone", "Asia/Tokyo") as agent:
        agent.open(page)
        agent.click("Open")
        assert sorted(site.reported(4)) == [
            f"{who} Shopper/1.0|de-DE|1.234,5|Asia/Tokyo" for who in ["frame", "page", "popup", "worker"]
        ]
    assert {request.headers["User-Agent"] for request in site.requests} == {"Shopper/1.0"}
    assert {request.headers["Accept-Language"][:5] for request in site.requests} == {"de-DE"}


def test_headed_without_a_display_is_explained(tmp_path, site):
    with serving(tmp_path, "--headed", "--browser", full_chromium(tmp_path), DISPLAY="", WAYLAND_DISPLAY="") as agent:
        error = agent.error("open_page", url=site.url)
    assert error.startswith("browser_unavailable")
    assert "--headed" in error


def test_a_missing_or_broken_browser_is_explained(tmp_path, site):
    program = tmp_path / "browser"
    with serving(tmp_path, "--browser", str(program)) as agent:
        assert "Correct --browser" in agent.error("open_page", url=site.url)
        program.write_text("#!/bin/sh\necho 'out of order' >&2\nexit 1\n")
        program.chmod(0o755)
        error = agent.error("open_page", url=site.url)
    assert error.startswith("browser_unavailable")
    assert "out of order" in error


WEBGL_PIXEL = """<canvas id="c"></canvas><p id="out">No WebGL</p><script>
const gl = $("c").getContext("webgl2"), pixel = new Uint8Array(4);
if (gl) {
  gl.clearColor(1, 0, 1, 1);
  gl.clear(gl.COLOR_BUFFER_BIT);
  gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, pixel);
  $("out").textContent = "Drew " + pixel;
}
</script>"""


def test_webgl_draws_outside_the_browsers_main_process(agent, show):
    assert "Drew 255,0,255,255" in show(WEBGL_PIXEL)
    assert any("--type=gpu-process" in " ".join(process.cmdline()) for process in running(browser_of(agent)))


@pytest.mark.parametrize(
    ("flags", "shown"),
    [("--webgl off", "No WebGL"), ("--sandbox chromium", "No WebGL"), ("--sandbox chromium --webgl on", "Drew")],
)
def test_webgl_is_off_when_told_and_where_nothing_would_confine_it(tmp_path, site, flags, shown):
    with serving(tmp_path, *flags.split()) as agent:
        assert shown in agent.open(site.page(WEBGL_PIXEL))
