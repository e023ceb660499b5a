"""Kinds of resource that a session does not load."""

import pytest

from tests.support.agent import serving

PAGE = """<style>@font-face {font-family: own; src: url(/font)} p {font-family: own}</style>
<body onload="document.fonts.ready.then(() => report('loaded'))"><p>Text</p><script src=/script></script>
<img src=/image alt=Teapot width=40 height=40><video src=/media preload=auto></video>"""


@pytest.mark.parametrize("blocked", ["images,fonts,media", "fonts"])
def test_what_is_blocked_is_never_asked_for(tmp_path, site, blocked):
    with serving(tmp_path, "--block", blocked) as agent:
        assert "![Teapot]" in agent.open(site.page(PAGE))
        assert site.reported() == ["loaded"]
    asked = {kind for kind in ("font", "image", "media", "script") if site.hits(f"/{kind}")}
    assert asked == ({"script", "image", "media"} if blocked == "fonts" else {"script"})
