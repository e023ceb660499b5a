"""Pages that take more than their share."""

import threading

import pytest

from tabyard.browser.cdp.connection import CdpSession
from tabyard.errors import Crashed
from tests.support.probes import attachment, running, value_of
from tests.support.runtime import PATIENCE, callers, frozen, soon, watched

pytestmark = pytest.mark.long

MIB = 2**20
# It stops far past the budget, to spare the machine if the watchdog fails.
HOARD = "const kept = []; setInterval(() => kept.length < 200 && kept.push(new Uint8Array(10 << 20).fill(1)), 20)"
SPIN = "for (;;);"
# Several, so that they get more than their free share of a busy machine.
WORKERS = "for (let i = 0; i < 6; i++) new Worker(URL.createObjectURL(new Blob(['for (;;);'])))"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    flags = ("--page-memory", 200, "--page-cpu", 1, "--max-download", 1)
    with watched(tmp_path_factory.mktemp("watchdog"), *flags) as server:
        yield server


@pytest.fixture
def server(shared):
    yield shared
    shared.end_sessions()


def on_cue(site, script, path, **options):
    """A page that runs the script once the site has a page at /cue, and so between calls."""
    waiting = "while (!(await fetch('/cue')).ok) await new Promise((done) => setTimeout(done, 100))"
    later = f"setTimeout(async () => {{ {waiting}; {script} }}, 600)"
    return site.page(f"<title>Greedy</title><p>Greedy</p><script>{later}</script>", path, **options)


def test_a_neighbour_of_a_spinning_and_a_hoarding_page_is_unharmed(server, site):
    server.open(on_cue(site, SPIN, "/spin"), session="spin")
    server.open(on_cue(site, HOARD, "/hoard", headers={"Set-Cookie": "login=ada"}), session="hoard")
    server.open(site.page("""<button onclick="$('n').textContent++">Add</button><p id=n>0</p>"""))
    before = {kind: server.metric("crashes_total", kind=kind) for kind in ("page_cpu", "page_memory")}
    processes, replies = server.renderers(), []
    site.page("", "/cue")

    def is_ended(kind):
        return server.metric("crashes_total", kind=kind) > before[kind]

    def click_until_the_hoarder_is_ended():
        replies.append(server.click("Add"))
        return len(replies) >= 10 and is_ended("page_memory")

    assert soon(click_until_the_hoarder_is_ended)
    assert soon(lambda: is_ended("page_cpu"))
    replies.append(server.click("Add"))
    assert not [reply for reply in replies if "Restored" in reply]
    assert value_of(server, "+$('n').textContent") == len(replies)
    assert soon(lambda: len(running(processes)) <= len(processes) - 2)
    for name, reason in (("spin", "CPU budget of 1 s"), ("hoard", "memory budget of 200 MiB")):
        for error in (server.error("snapshot", session=name), server.error("click", selector="Greedy", session=name)):
            assert error.startswith("crashed")
            assert reason in error
        assert len(site.hits(f"/{name}")) == 1
    assert "Calm" in server.open(site.page("<p>Calm</p>", "/calm"), session="hoard")
    assert site.hits("/calm")[0].headers["Cookie"] == "login=ada"


def test_spinning_workers_end_their_page(server, site):
    server.open(on_cue(site, WORKERS, "/workers"))
    with server.until_noticed("page_cpu"):
        site.page("", "/cue")
    assert "CPU budget" in soon(lambda: (result := server.raw("snapshot")).is_error and result.content[0].text)
    assert len(site.hits("/workers")) == 1


@pytest.fixture
def commands(monkeypatch):
    """The methods of all commands that this process sends to browsers."""
    sent, send = [], CdpSession.send

    def noting(self, method, **params):
        sent.append(method)
        return send(self, method, **params)

    monkeypatch.setattr(CdpSession, "send", noting)
    return sent


def is_left_alone(commands, pings=2):
    """The watchdog pings a browser that has been silent for two rounds, so each ping takes at least a second."""
    return soon(lambda: commands[-pings:] == ["Browser.getVersion"] * pings)


@pytest.mark.parametrize(("script", "budget"), [(SPIN, "CPU"), (HOARD, "memory")], ids=["spin", "hoard"])
def test_a_quiet_page_is_not_polled_and_is_caught_when_it_turns_greedy(tmp_path, site, commands, script, budget):
    cue = threading.Event()
    site.routes["/cue"] = lambda request: (cue.wait(PATIENCE), request.reply(b""))
    # The wait is the long one of a page that listens for news, and makes no traffic.
    url = site.page(f"<p>Quiet</p><script>new EventSource('/cue').onerror = () => {{ {script} }}</script>")
    with callers(tmp_path, page_cpu=0.3, page_memory=200, warm=False) as server:
        server.call("ada", "open_page", url=url)
        assert is_left_alone(commands)
        processes = server.renderers()
        cue.set()
        assert soon(lambda: len(running(processes)) < len(processes) or "Target.closeTarget" in commands)
        with pytest.raises(Crashed, match=f"{budget} budget"):
            server.call("ada", "wait_for", selector="Never")


def test_a_page_that_hangs_without_using_cpu_while_idle_is_restored_by_the_next_call(tmp_path, site, commands):
    with callers(tmp_path, timeout=10, warm=False) as server:
        server.call("ada", "open_page", url=site.page("<p>Quiet</p>"))
        # Longer than half of the timeout.
        assert is_left_alone(commands, pings=7)
        with frozen(server.renderers()):
            reply = server.call("ada", "snapshot")
        assert reply.startswith("Restored after the page hung")
        assert "Quiet" in reply


def test_work_during_a_call_is_not_counted(server, site):
    server.open(site.page("<p>Sums</p>"))
    assert value_of(server, "for (const ends = Date.now() + 2500; Date.now() < ends;); 7") == 7
    assert server.snapshot().startswith("<untrusted>")


@pytest.mark.smoke
def test_a_page_that_hoards_while_it_loads_is_not_loaded_again(server, site):
    script = "const kept = []; for (;;) kept.length < 100 && kept.push(new Uint8Array(10 << 20).fill(1))"
    error = server.error("open_page", url=site.page(f"<script>{script}</script>", "/hoard"))
    assert error.startswith("crashed")
    assert "--page-memory" in error
    assert len(site.hits("/hoard")) == 1
    assert "Calm" in server.open(site.page("<p>Calm</p>"))


def test_two_pages_that_hoard_at_once_are_both_told_why(server, site):
    for name in "ab":
        server.open(on_cue(site, HOARD, f"/{name}"), session=name)
    before = server.metric("crashes_total", kind="page_memory")
    site.page("", "/cue")
    assert soon(lambda: server.metric("crashes_total", kind="page_memory") == before + 2)
    for name in "ab":
        assert "memory budget" in server.error("wait_for", selector="Never", session=name)
        assert len(site.hits(f"/{name}")) == 1


def test_a_greedy_background_tab_spares_the_current_one(server, site):
    server.open(on_cue(site, HOARD, "/hoard"))
    server.open(site.page("<p>Calm</p>", other_site=True), new_tab=True)
    with server.until_noticed("page_memory"):
        site.page("", "/cue")
    assert "Calm" in server.snapshot()
    assert "memory budget" in server.error("interact", action="switch_tab", value="1")
    assert "Calm" in server.close_page()
    assert len(site.hits("/hoard")) == 1


@pytest.mark.smoke
def test_a_greedy_frame_is_ended_alone(server, site):
    frame = on_cue(site, HOARD, "/advert", other_site=True)
    server.open(site.page(f"<p>Article</p><iframe src={frame}></iframe>", "/article"))
    with server.until_noticed("page_memory"):
        site.page("", "/cue")
    reply = soon(lambda: "A frame in the page was ended" in (view := server.snapshot()) and view)
    assert "Article" in reply
    assert len(site.hits("/article")) == 1


def test_an_ended_page_stays_ended_when_the_browser_dies(server, site):
    server.open(on_cue(site, HOARD, "/hoard"))
    site.page("", "/cue")
    assert "memory budget" in server.error("wait_for", selector="Never", timeout_ms=60_000)
    server.kill_browser()
    error = server.error("snapshot")
    assert "memory budget" in error
    assert len(site.hits("/hoard")) == 1
    reply = server.open(site.page("<p>Calm</p>"))
    assert "Calm" in reply
    assert reply.count("memory budget") <= 1, reply
    assert "the browser died" in error + reply


def reply_about_download(server, site, path):
    server.open(site.page(f"<a href={path}>Get</a>"))
    replies = [server.click("Get")]

    def is_over():
        if "failed" in replies[-1] or "Downloaded" in replies[-1]:
            return replies[-1]
        replies.append(server.snapshot())

    return soon(is_over)


@pytest.mark.smoke
@pytest.mark.parametrize("length", [256 * MIB, None], ids=["announced", "unannounced"])
def test_a_download_past_the_cap_is_cancelled(server, site, length):
    cut = []

    def send(request):
        request.send_response(200)
        request.send_header("Content-Disposition", "attachment; filename=big.bin")
        if length:
            request.send_header("Content-Length", length)
        request.end_headers()
        try:
            for _ in range(256 * 16):
                request.wfile.write(bytes(MIB // 16))
                request.hold(0.005)
        except OSError:
            cut.append(True)

    site.routes["/big"] = send
    assert "past the limit of 1 MiB" in reply_about_download(server, site, "/big")
    assert soon(lambda: cut)
    assert not list(server.downloads.glob("big*"))


def test_the_download_cap_is_exact(server, site):
    attachment(site, "/fits", "fits.bin", bytes(MIB))
    attachment(site, "/over", "over.bin", bytes(MIB + 1))
    assert f"({MIB} bytes)" in reply_about_download(server, site, "/fits")
    assert "past the limit" in reply_about_download(server, site, "/over")
    assert [path.name for path in server.downloads.iterdir()] == ["fits.bin"]


def test_a_download_that_a_dead_browser_took_is_told(server, site):
    def send(request):
        request.reply(
            bytes(4096), headers={"Content-Length": 9000, "Content-Disposition": "attachment; filename=a.bin"}
        )
        request.hold()

    site.routes["/half"] = send
    # An action would wait for it.
    server.open(on_cue(site, "location = '/half'", "/page"))
    site.page("", "/cue")
    assert soon(lambda: "unfinished" in server.snapshot())
    site.page("<p>Done</p>", "/page")
    server.kill_browser()
    assert 'The download of "a.bin" failed' in server.snapshot()
    assert len(site.hits("/half")) == 1


PARTICLES = """<textarea aria-label=Draft></textarea>
<button onclick="report(document.querySelector('textarea').value)">Send</button>
<canvas id=c width=1200 height=600></canvas><script>
document.addEventListener('freeze', () => report('frozen'));
(function draw() {
  const pen = $('c').getContext('2d');
  for (const ends = performance.now() + 12; performance.now() < ends;) pen.fillRect(Math.random() * 1200, 0, 1, 1);
  requestAnimationFrame(draw);
})()</script>"""


def test_a_page_that_only_animates_is_frozen_and_keeps_its_draft(server, site):
    server.open(site.page(PARTICLES, "/particles"))
    server.type("Draft", "Dear Ada")
    ended = server.metric("crashes_total")
    for times in (1, 2):
        assert soon(lambda: site.reports.count("frozen") == times or server.metric("crashes_total") > ended)  # noqa: B023
        assert "paused until now" in server.click("Send")
        assert soon(lambda: site.reports.count("Dear Ada") == times)  # noqa: B023
    assert len(site.hits("/particles")) == 1
