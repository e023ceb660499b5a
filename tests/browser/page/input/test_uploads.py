"""Giving files to a page."""

import shutil

import pytest

SEND = """<script>const send = async (input) =>
    report(await Promise.all([...input.files].map(async (file) => file.name + ':' + await file.text())))</script>"""
INPUT = SEND + '<input type=file aria-label=Attach onchange="send(this)">'
CHOOSER = (
    SEND
    + """<button onclick="const i = document.createElement('input');
    i.type = 'file'; i.onchange = () => send(i); i.click()">Attach</button>"""
)
LABEL = SEND + '<label>Attach<input type=file hidden onchange="send(this)"></label>'


@pytest.fixture(autouse=True)
def files(agent):
    (agent.uploads / "a.txt").write_text("one")
    (agent.uploads / "sub").mkdir()
    (agent.uploads / "sub/é b.txt").write_text("two")
    yield
    shutil.rmtree(agent.uploads)
    agent.uploads.mkdir()


@pytest.mark.parametrize("framed", [False, True], ids=["top", "cross-site-frame"])
@pytest.mark.parametrize("html", [INPUT, CHOOSER, LABEL], ids=["input", "chooser", "label"])
def test_the_page_gets_the_file(agent, site, show, html, framed):
    show(f'<iframe src="{site.page(html, other_site=True)}"></iframe>' if framed else html)
    agent.do("upload", "Attach", "a.txt")
    assert site.reported() == ["a.txt:one"]


def test_a_chooser_that_a_click_opened_is_answered_next(agent, site, show):
    show(CHOOSER)
    assert "file chooser" in agent.click("Attach")
    agent.do("upload", value=str(agent.uploads / "a.txt"))
    assert site.reported() == ["a.txt:one"]


def test_several_files_reach_the_server(agent, site, show):
    site.page("<p>Stored</p>", "/store")
    show("""<form method=post action=/store enctype=multipart/form-data>
        <input type=file name=f multiple aria-label=Attach><button>Send</button></form>""")
    assert "Stored" in agent.fill({"Attach": ["a.txt", "sub/é b.txt"]}, "Send")
    body = site.hits("/store")[0].body.decode()
    assert 'filename="a.txt"' in body
    assert 'filename="é b.txt"' in body
    assert "\r\n\r\ntwo\r\n" in body


@pytest.mark.parametrize("way", ["absolute", "dots", "link", "linked-folder"])
def test_a_file_outside_the_folder_is_refused(agent, site, show, tmp_path, way):
    outside = tmp_path / "private.txt"
    outside.write_text("private")
    (agent.uploads / "link.txt").symlink_to(outside)
    (agent.uploads / "folder").symlink_to(tmp_path)
    paths = {"absolute": str(outside), "dots": "../" * 30 + str(outside), "link": "link.txt"}
    path = paths.get(way, "folder/private.txt")
    show(INPUT)
    assert agent.error("interact", action="upload", selector="Attach", value=path).startswith("blocked")
    assert agent.error("fill_form", fields={"Attach": path}).startswith("blocked")
    assert agent.error("type_text", selector="Attach", text=path).startswith("blocked")
    assert site.reports == []


@pytest.mark.parametrize(
    ("value", "code"),
    [
        ("missing.txt", "not_found"),
        ("sub", "not_found"),
        ("a\0.txt", "invalid_argument"),
        (["a.txt", "sub/é b.txt"], "invalid_argument"),
    ],
)
def test_a_bad_choice_is_refused(agent, site, show, value, code):
    show(INPUT)
    assert agent.error("fill_form", fields={"Attach": value}).startswith(code)
    assert site.reports == []


def test_a_control_that_opens_no_chooser_is_clicked_once_and_says_so(agent, site, show):
    show("""<button onclick="report('hit')">Attach</button>""")
    assert "no file chooser" in agent.error("interact", action="upload", selector="Attach", value="a.txt")
    assert site.reported() == ["hit"]
