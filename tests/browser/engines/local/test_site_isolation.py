"""On default settings, each site has a process of its own."""

import pytest

from tests.support.agent import serving
from tests.support.probes import eventually, full_chromium, renderers_of

pytestmark = pytest.mark.needs("display")


@pytest.mark.parametrize("browser", ["shell", "full"])
def test_a_frame_of_another_site_gets_its_own_process(tmp_path, site, browser):
    frame = site.page("<p>Framed text</p>", other_site=True)
    page = site.page(f"""<button onclick="$('f').src = '{frame}'">Load</button><iframe id=f></iframe>""")
    flags = ["--browser", full_chromium(tmp_path)] if browser == "full" else []
    # A warm spare would start renderers of its own meanwhile.
    with serving(tmp_path, "--no-warm", *flags) as agent:
        agent.open(page)
        before = set(renderers_of(agent))
        agent.click("Load")
        agent.wait_for(selector="Framed text")
        assert eventually(lambda: set(renderers_of(agent)) - before, 5)
