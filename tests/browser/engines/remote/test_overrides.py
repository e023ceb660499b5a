"""`emulate` and `mock` on a remote browser, whose request filter uses the Fetch domain too."""

from tests.support.agent import serving

_PAGE = """<script>fetch("/api/user").then((response) => response.text())
  .then((user) => report(`${user} ${matchMedia("(prefers-color-scheme: dark)").matches}`))</script>"""


def test_a_remote_browser_emulates_and_mocks(tmp_path, browser, site):
    with serving(tmp_path, "--cdp-url", browser.url, "--tools", "+debug") as agent:
        agent.emulate(color_scheme="dark")
        agent.mock(url="/api/user", body="Ada")
        agent.open(site.page(_PAGE))
        assert site.reported() == ["Ada true"]
    assert not site.hits("/api/user")
