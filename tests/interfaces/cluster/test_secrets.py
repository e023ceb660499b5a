"""Secrets that a page shows to a worker which was never given them."""

import base64
import io
import json

from PIL import Image

from tests.interfaces.cluster.conftest import OTHER_SECRET
from tests.interfaces.cluster.release import call
from tests.support.probes import pdf_saying

START = OTHER_SECRET[:8]


def in_pieces(gateway, tool, length):
    """What an agent that reads five characters at a time puts together."""
    replies = (call(gateway, tool, max_chars=5, offset=offset) for offset in range(0, length, 5))
    return "".join(reply.partition("<untrusted>")[2].partition("</untrusted>")[0].strip() for reply in replies)


def test_a_secret_cannot_be_paged_searched_or_seen(release, site):
    first, second = release.replicas()
    call(first, "open_page", url=site.page(f"<p style='font-size: 60px'>{OTHER_SECRET}</p><button>Go</button>"))
    read = in_pieces(second, "get_text", 20)
    assert START not in read and "••••" in read
    assert call(first, "snapshot", find=START).count("No visible text has") == 1
    with first.agent() as agent:
        picture = Image.open(io.BytesIO(base64.b64decode(agent.raw("screenshot").content[-1].data))).convert("L")
    assert picture.crop((20, 70, 400, 110)).getextrema()[1] < 50


def test_a_secret_cannot_be_guessed_by_selector(release, site):
    first, _ = release.replicas()
    with first.agent() as agent:
        agent.open(site.page(f"<p title={OTHER_SECRET}>Key {OTHER_SECRET}</p>"))
        for form in ("text=Key GUESS", "css=[title^='GUESS']", "xpath=//p[contains(., 'GUESS')]"):
            for guess in ("never", "other"):
                selector = form.replace("GUESS", guess)
                assert agent.error("wait_for", selector=selector, timeout_ms=0).startswith("timeout"), selector
        assert "is visible" in agent.wait_for(selector="css=p[title]")


def test_a_secret_cannot_be_cut_from_a_file_or_a_log(release, site):
    first, second = release.replicas()
    call(first, "open_page", url=site.file("/key.pdf", pdf_saying(OTHER_SECRET), "application/pdf"))
    read = in_pieces(second, "get_text", 40)
    assert START not in read and "••••" in read
    # The log keeps the first 500 characters of a message.
    message = json.dumps("x" * 484 + OTHER_SECRET)
    call(first, "open_page", url=site.page(f"<script>console.log({message})</script>"), session="log")
    assert START not in call(second, "page_log", session="log")
