"""Detects a bot check or CAPTCHA that stands in place of a page."""

import re

from tabyard.browser.view.page_model import PageSnapshot

_MAX_CHALLENGE_LENGTH = 1500
_TITLE = re.compile(
    r"^(just a moment|attention required|pardon our interruption|human verification|are you a (robot|human)"
    r"|robot or human|robot check|security checkpoint|bot verification|ddos-guard|making sure you.re not a bot)"
    r"|access to this page has been denied",
    re.IGNORECASE,
)
_DEMAND = re.compile(
    r"(verify|verifying|confirm|prove) (that )?you( are|.re) (a |not a )?(human|robot|bot)|checking your browser"
    r"|checking if the site connection is secure|unusual traffic from your|press (&|and) hold|are you a robot"
    r"|enable javascript and cookies to continue|(solve|complete) (the|this) (captcha|security check)"
    r"|(type|enter) the characters you see",
    re.IGNORECASE,
)
_PROVIDER = re.compile(
    r"challenges\.cloudflare\.com|captcha-delivery\.com|hcaptcha\.com|/recaptcha/|_Incapsula_|awswaf"
)
_REFUSING_STATUSES = (202, 403, 405, 429, 503)


def is_challenge(page: PageSnapshot) -> bool:
    """Whether the page is a bot check. A long article about them is not, nor is a form that includes a CAPTCHA."""
    if len(page.lines) > 40:
        return False
    text = " ".join(line.text() for line in page.lines)
    fields = sum(control.role == "textbox" for line in page.lines for control in line.controls())
    if len(text) > _MAX_CHALLENGE_LENGTH or fields > 1:
        return False
    is_refused = page.status in _REFUSING_STATUSES
    has_widget = any(box.region and _PROVIDER.search(box.region.href) for box in page.boxes)
    has_demand = bool(_DEMAND.search(text))
    is_all_it_says = has_demand and len(text) < 300 and (not fields or "characters" in text)
    has_title = bool(_TITLE.search(page.title))
    return sum((is_refused, has_widget, has_demand, has_title)) >= 2 or is_all_it_says
