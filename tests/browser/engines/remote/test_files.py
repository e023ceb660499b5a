"""Uploads and downloads, with a browser that cannot see Tabyard's folders."""

import hashlib
import random
from pathlib import Path

import pytest

from tabyard.browser.engines.remote.downloads import FOLDER
from tests.support.probes import attachment, eventually, pictures

pytestmark = pytest.mark.long

# Several parts, and more than the relay takes in one message.
LARGE = random.Random(1).randbytes(2_500_000)
SEND = """<script>const send = async ({files}) => { for (const file of files) {
    const hash = new Uint8Array(await crypto.subtle.digest('SHA-256', await file.arrayBuffer()));
    await report([file.name, file.type, [...hash].map((b) => b.toString(16).padStart(2, 0)).join('')].join(' '));
}}</script>"""
CHOOSER = """<button onclick="const i = document.createElement('input');
    i.type = 'file'; i.onchange = () => send(i); i.click()">Attach</button>"""


@pytest.fixture
def put(agent):
    yield lambda name, content: (agent.uploads / name).write_bytes(content)
    for path in agent.uploads.iterdir():
        path.unlink()


def saved(agent, name):
    """A reply need not wait for the file to cross."""
    path = agent.downloads / name
    assert eventually(lambda: path.exists() and agent.snapshot())
    return path.read_bytes()


def test_a_form_sends_several_files_whole(agent, site, show, browser, put):
    put("é large.bin", LARGE)
    put("empty.txt", b"")
    assert not browser.path(agent.uploads).exists()
    site.page("<p>Stored</p>", "/store")
    show("""<form method=post action=/store enctype=multipart/form-data>
        <input type=file name=f multiple aria-label=Attach><button>Send</button></form>""")
    assert "Stored" in agent.fill({"Attach": ["é large.bin", "empty.txt"]}, "Send")
    body = site.hits("/store")[0].body
    assert 'filename="é large.bin"'.encode() in body
    assert b"\r\n\r\n" + LARGE + b"\r\n--" in body
    assert b'filename="empty.txt"\r\nContent-Type: text/plain\r\n\r\n\r\n--' in body


def test_a_chooser_in_a_cross_site_frame_gets_a_file_within_the_limit(agent, site, show, put):
    put("huge.bin", LARGE * 2)
    put("a.png", b"picture")
    show(f'<iframe src="{site.page(SEND + CHOOSER, other_site=True)}"></iframe>')
    error = agent.error("interact", action="upload", selector="Attach", value="huge.bin")
    assert error.startswith("too_large: ")
    assert "--max-upload" in error
    agent.do("upload", "Attach", "a.png")
    assert site.reported() == [f"a.png image/png {hashlib.sha256(b'picture').hexdigest()}"]


def test_downloads_arrive_whole_and_are_erased_there(agent, site, show, browser):
    attachment(site, "/export", "large.bin", LARGE)
    empty = attachment(site, "/empty", "empty.bin", b"")
    show(f"<form method=post action=/export><button>Export</button></form><a href={empty}>Nothing</a>")
    agent.click("Export")
    assert saved(agent, "large.bin") == LARGE
    assert len(site.hits("/export")) == 1
    agent.click("Nothing")
    assert saved(agent, "empty.bin") == b""
    there = browser.path(FOLDER)
    assert eventually(lambda: {path.stat().st_size for path in there.glob("*-*[0-9a-f]")} == {0})
    assert not Path(FOLDER).exists()


@pytest.mark.smoke
def test_a_download_past_the_limit_is_refused(agent, site, show):
    show(f"<a href={attachment(site, '/huge', 'huge.bin', LARGE * 2)}>Get</a>")
    assert "--max-download" in agent.click("Get")
    assert not list(agent.downloads.glob("*"))


def test_a_download_whose_line_drops_leaves_no_file(agent, site, show, relay):
    show(f"<a href={attachment(site, '/large', 'large.bin', LARGE)}>Get</a>")
    relay.drop_after(lambda command: command["method"] == "IO.read" and command["params"]["offset"] > 0)
    replies = [agent.raw("click", selector="Get").content[0].text]
    assert eventually(lambda: replies.append(agent.snapshot()) or '"large.bin" failed' in "".join(replies)), replies
    assert not list(agent.downloads.glob("*"))


def test_a_screenshot_crosses(agent, show):
    show("<body style='background: #00f'>")
    (image,) = pictures(agent, format="png")[1]
    assert image.convert("RGB").getpixel((600, 300)) == (0, 0, 255)
