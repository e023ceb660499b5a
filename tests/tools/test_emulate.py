"""`emulate`: what pages, frames and workers see, for how long, and in which session."""

import json

import pytest

SEEN = """const seen = () => [navigator.language, (1234.5).toLocaleString(),
  Intl.DateTimeFormat().resolvedOptions().timeZone].join(" ");"""
MEDIA = """const media = () => ["color-scheme: dark", "reduced-motion: reduce"].map(
  (query) => matchMedia(`(prefers-${query})`).matches).join(" ");"""
PROBE = f"<script>{SEEN}{MEDIA} window.state = () => `${{seen()}} ${{media()}}`; report(state())</script>"
GERMAN = {"color_scheme": "dark", "reduced_motion": True, "locale": "de_de", "timezone": "asia/tokyo"}
IN_GERMAN = "de-DE 1.234,5 Asia/Tokyo"
POSITION = """new Promise((done) => navigator.geolocation.getCurrentPosition(
  ({coords}) => done([coords.latitude, coords.longitude]), (error) => done(error.code)))"""
FETCH = "fetch('/report?value=x').then((response) => response.status, () => 'failed')"
ASK = (
    "window.ask = (port, from) => new Promise((done) => { from.onmessage = (e) => done(e.data); port.postMessage(1) })"
)


def value(agent, code, **arguments):
    return json.loads(agent.evaluate(code=code, **arguments).split("<untrusted>\n")[1].split("\n</untrusted>")[0])


def test_it_holds_from_the_first_page_in_frames_workers_and_popups(agent, site):
    assert agent.emulate(**GERMAN) == "Emulating: color_scheme dark; reduced_motion; locale de-DE; timezone Asia/Tokyo."
    site.file("/worker.js", f"{SEEN} fetch('/report?value=' + seen())".encode(), "text/javascript")
    frame, popup = site.page(PROBE, other_site=True), site.page(PROBE)
    agent.open(
        site.page(
            f"""{PROBE}<iframe src="{frame}"></iframe><button onclick="window.open('{popup}')">Pop</button>
            <script>new Worker("/worker.js"); navigator.serviceWorker.register("/worker.js")</script>"""
        )
    )
    agent.click("Pop")
    assert sorted(site.reported(5)) == [IN_GERMAN] * 2 + [f"{IN_GERMAN} true true"] * 3
    languages = {(hit.path, hit.headers["Accept-Language"][:5]) for hit in site.requests if "worker.js" not in hit.path}
    assert {language for _, language in languages} == {"de-DE"}, languages

    # The popup shares the process in which its opener had set the locale.
    agent.do("switch_tab", value="1")
    agent.close_page()
    agent.do("reload")
    assert site.reported(6)[-1] == f"{IN_GERMAN} true true"


def test_an_open_page_changes_and_is_put_back_and_no_other_session_does(agent, site):
    url = site.page(PROBE)
    agent.open(url)
    plain = value(agent, "state()")
    agent.emulate(**GERMAN)
    assert value(agent, "state()") == f"{IN_GERMAN} true true"
    agent.open(url, session="other")
    assert value(agent, "state()", session="other") == plain
    assert agent.emulate(session="other") == "Nothing is emulated."
    agent.close_page(session="other")

    agent.emulate(locale="fr-FR", color_scheme="default")
    assert agent.emulate() == "Emulating: reduced_motion; locale fr-FR; timezone Asia/Tokyo."
    assert value(agent, "state()") == "fr-FR 1\u202f234,5 Asia/Tokyo false true"
    assert agent.emulate(locale="default", timezone="", reduced_motion=False).startswith("Nothing is emulated.")
    assert value(agent, "state()") == plain


def test_position_and_permissions(agent, show):
    state = "navigator.permissions.query({name: '%s'}).then((status) => status.state)"
    agent.emulate(geolocation="52.52, 13.4", permissions=["notifications", "camera=denied"])
    show("Map")
    assert value(agent, POSITION) == [52.52, 13.4]
    assert [value(agent, state % name) for name in ("notifications", "camera")] == ["granted", "denied"]
    agent.emulate(permissions=["geolocation=denied"])
    assert value(agent, POSITION) == 1
    assert value(agent, state % "notifications") != "granted"
    agent.emulate(geolocation="default", permissions=["geolocation"])
    assert value(agent, POSITION) == 2


def test_offline_reaches_running_workers_and_lasts_over_navigations(agent, site, show):
    site.file(
        "/w.js", f"onmessage = async (e) => (e.source ?? self).postMessage(await {FETCH})".encode(), "text/javascript"
    )
    show(f"""<script>{ASK}; const worker = new Worker("/w.js"), workers = navigator.serviceWorker;
      workers.register("/w.js");
      const all = async () => [navigator.onLine, await {FETCH}, await ask(worker, worker),
        await ask((await workers.ready).active, workers)]</script>""")
    assert value(agent, "all()") == [True, 200, 200, 200]
    agent.emulate(offline=True)
    assert value(agent, "all()") == [False, "failed", "failed", "failed"]
    agent.emulate(offline=False)
    assert value(agent, "all()") == [True, 200, 200, 200]

    agent.emulate(offline=True)
    assert "the session emulates that" in agent.error("open_page", url=site.other_url)
    agent.mock(url="/cached", body="<script>document.write(`online: ${navigator.onLine}`)</script>")
    assert "online: false" in agent.open(site.other_url + "/cached")


def test_pages_are_online_whatever_network_the_sandbox_has(agent, site):
    path = site.page("<script>report(navigator.onLine)</script>").removeprefix(site.url)
    for origin in (site.url, site.other_url, site.url):
        agent.open(origin + path)
    assert site.reported(3) == ["true"] * 3


def test_a_slow_network_adds_its_latency(agent, show):
    show("Slow")
    agent.emulate(network="Slow 4G")
    # Only a lower bound, which no load on the machine can break.
    assert value(agent, f"const began = performance.now(); await {FETCH}; return performance.now() - began") > 500


@pytest.mark.parametrize(
    ("wrong", "advice"),
    [
        ({"color_scheme": "black"}, "dark, light or default"),
        ({"locale": "German"}, "de-DE"),
        ({"timezone": "New York"}, "America/New_York"),
        ({"geolocation": "91,0"}, "-90 to 90"),
        ({"geolocation": "nan,0"}, "-90 to 90"),
        ({"network": "5g"}, "slow-4g"),
        ({"permissions": ["everything"]}, "notifications"),
        ({"permissions": ["clipboard-read"]}, "this machine's own"),
    ],
)
def test_a_wrong_value_changes_nothing(agent, wrong, advice):
    error = agent.error("emulate", offline=True, **wrong)
    assert error.startswith("invalid_argument") and advice in error
    assert agent.emulate() == "Nothing is emulated."
