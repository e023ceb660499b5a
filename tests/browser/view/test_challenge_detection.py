"""A bot challenge is named as one, and a page that only resembles one is not."""

import pytest

pytestmark = pytest.mark.usefixtures("same_tab")

CHALLENGES = {
    "interstitial": (403, "<title>Just a moment...</title><h1>shop.test</h1><p>Performing security verification</p>"),
    "press_and_hold": (200, "<title>Shop</title><p>Press &amp; Hold to confirm you are a human (and not a bot).</p>"),
    "characters": (200, "<h4>Enter the characters you see below</h4><input><button>Continue shopping</button>"),
    "only_a_frame": (403, "<iframe src='/_Incapsula_Resource?x=1' width=600 height=400></iframe>"),
    "traffic": (429, "<p>Our systems have detected unusual traffic from your computer network.</p>"),
    "translated": (403, "<title>Un instant…</title><p>Vérification en cours.</p>", {"cf-mitigated": "challenge"}),
}
LOOK_ALIKES = {
    "article": (200, "<title>Are you a robot?</title>" + "<p>Sites ask you to verify you are human, and why.</p>" * 50),
    "forbidden": (403, "<title>Forbidden</title><p>You do not have permission to view this order.</p>"),
    "maintenance": (503, "<title>Maintenance</title><p>Back at noon.</p>"),
    "sign_up": (200, "<input aria-label=Name><input aria-label=Email><p>Confirm you are not a robot</p>"),
    "newsletter": (200, "<h1>Newsletter</h1><input aria-label=Email><p>Confirm you are not a robot</p><button>Join"),
    "progress": (200, "<title>Just a moment</title><p>We are preparing your export.</p>"),
    "billing": (200, "<title>Attention required: unpaid invoice</title><p>Pay by Friday.</p><button>Pay</button>"),
}


def view_of(show, status, html, headers=None):
    return show(html, status=status, headers=headers)


@pytest.mark.parametrize("case", CHALLENGES)
def test_a_challenge_is_named_with_the_next_step(agent, show, case):
    for reply in (view_of(show, *CHALLENGES[case]), agent.get_text()):
        assert "bot challenge" in reply and "--headed" in reply


@pytest.mark.parametrize("case", LOOK_ALIKES)
def test_a_look_alike_is_an_ordinary_page(show, case):
    assert "bot challenge" not in view_of(show, *LOOK_ALIKES[case])
