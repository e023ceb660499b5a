"""Pages and browsers that die or hang, under a short deadline. tests/runtime/sessions has what a session keeps."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.probes import arrived, browser_of, eventually, kill, never_answer, renderers_of, running

pytestmark = pytest.mark.long


@pytest.mark.smoke
def test_a_crash_while_a_click_settles_is_told(hasty, site):
    never_answer(site)
    hasty.open(site.page("""<button onclick="fetch('/never')">Go</button>"""))
    with ThreadPoolExecutor() as pool:
        call = pool.submit(hasty.error, "click", selector="Go")
        assert arrived(site, "/never")
        kill(renderers_of(hasty))
        assert call.result().startswith("outcome_unknown")
    assert hasty.snapshot().startswith("Restored after the page crashed")
    assert len(site.hits("/never")) == 1


@pytest.mark.smoke
def test_a_crashed_page_is_restored_and_can_be_reloaded(hasty, site):
    hasty.open(site.page("<p>Alive</p>"))
    kill(renderers_of(hasty))
    assert hasty.snapshot().startswith("Restored after the page crashed")
    assert "Reloaded" in hasty.do("reload")


@pytest.mark.smoke
def test_a_crashed_frame_leaves_its_page_usable(hasty, site):
    hasty.open(site.page("""<button onclick="this.after('Done')">Go</button><iframe id=f></iframe>"""))
    own = set(renderers_of(hasty))
    hasty.evaluate(code=f"$('f').src = '{site.page('<p>Advert</p>', other_site=True)}'")
    hasty.wait_for(selector="Advert", condition="text")
    kill(set(renderers_of(hasty)) - own)
    assert "Done" in hasty.click("Go")


def test_a_frozen_browser_times_out_and_works_once_thawed(hasty, site):
    hasty.open(site.page("<p>Alive</p>"))
    browser = browser_of(hasty)
    for process in browser:
        process.suspend()
    try:
        assert hasty.error("snapshot").startswith("timeout")
    finally:
        for process in browser:
            process.resume()
    assert "Alive" in hasty.snapshot()


def test_a_click_that_spins_forever_and_then_another_page(hasty, site):
    hasty.open(site.page("""<button onclick="for (;;);">Spin</button>"""))
    assert hasty.error("click", selector="Spin").startswith("outcome_unknown")
    spinning = max(renderers_of(hasty), key=lambda process: process.cpu_times().user)
    assert "Alive" in hasty.open(site.page("<p>Alive</p>"))
    assert eventually(lambda: not running([spinning]))


def test_a_click_that_spins_forever_is_not_repeated_on_the_restored_page(hasty, site):
    hasty.open(site.page("""<button onclick="report('clicked'); setTimeout(() => { for (;;); })">Spin</button>"""))
    assert hasty.error("click", selector="Spin").startswith("outcome_unknown")
    assert hasty.snapshot().startswith("Restored after the page hung")
    assert site.reported() == ["clicked"]


def test_a_slow_site_is_asked_once(hasty, site):
    hasty.open(site.page("<p>Alive</p>"))
    assert hasty.error("open_page", url=never_answer(site)).startswith("timeout")
    hasty.do("back")
    assert hasty.snapshot().startswith("<untrusted>")
    assert len(site.hits("/never")) == 1


def test_a_page_that_spins_while_it_loads_and_then_another_page(hasty, site):
    assert hasty.error("open_page", url=site.page("<script>for (;;);</script>")).startswith("timeout")
    assert "Alive" in hasty.open(site.page("<p>Alive</p>"))


def test_a_page_that_spins_as_it_is_left_does_not_trap_the_tab(hasty, site):
    hasty.open(site.page("<p>Trap</p><script>onpagehide = () => { for (;;); }</script>"))
    url = site.page("<p>Alive</p>")
    hasty.raw("open_page", url=url)
    assert "Alive" in hasty.open(url)


@pytest.mark.smoke
def test_deep_markup_and_half_a_character_do_not_break_replies(agent, show):
    view = show("""<body><script>let at = document.body; document.title = 'Half \\ud83d';
        for (let i = 0; i < 1000; i++) at = at.appendChild(document.createElement('div'));
        at.innerHTML = `<button onclick="alert('a \\udc00 b')">Deep \\ud83d</button>`;
        console.log('\\ud83d')</script>""")
    assert "Deep" in view
    assert "log:" in agent.page_log()
    assert "a \ufffd b" in agent.click("css=button")
