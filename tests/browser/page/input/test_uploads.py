"""Giving files to a page."""

import re
import shutil
import threading
from pathlib import Path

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


DROP_AREA = (
    SEND
    + """<div><label>Receipts</label><div style="border:2px dashed; padding:30px" ondragover="event.preventDefault()"
    ondrop="event.preventDefault(); send(event.dataTransfer)">Drop files here</div></div><input aria-label=Note>"""
)
CAPTIONED = (
    SEND
    + """<div><label><p>Receipts</p></label><section><input type=file multiple hidden onchange="send(this)">
    <span>Limit 2 MB</span><button>Browse files</button></section></div><input aria-label=Note>"""
)
OPEN_PICKER = (
    SEND
    + """<button onclick="showOpenFilePicker({multiple: true}).then(async (handles) =>
    send({files: await Promise.all(handles.map((handle) => handle.getFile()))}))">Receipts</button>"""
)


@pytest.mark.parametrize("html", [DROP_AREA, CAPTIONED, OPEN_PICKER], ids=["drop", "caption", "picker"])
@pytest.mark.parametrize("value", ["a.txt, sub/é b.txt", "a.txt\nsub/é b.txt"], ids=["comma", "lines"])
def test_several_files_are_given_to_a_widget(agent, site, show, html, value):
    show(html)
    agent.do("upload", "Receipts", value)
    assert site.reported() == ["a.txt:one,é b.txt:two"]


@pytest.mark.parametrize("html", [DROP_AREA, CAPTIONED, OPEN_PICKER], ids=["drop", "caption", "picker"])
def test_a_form_gives_a_list_of_files_to_a_widget(agent, site, show, html):
    show(html)
    agent.fill({"Receipts": ["a.txt", "sub/é b.txt"]})
    assert site.reported() == ["a.txt:one,é b.txt:two"]


@pytest.mark.parametrize("html", [DROP_AREA, CAPTIONED, OPEN_PICKER], ids=["drop", "caption", "picker"])
def test_a_form_gives_a_file_by_the_widgets_label(agent, site, show, html):
    show(html)
    agent.fill({"Receipts": "a.txt"})
    assert site.reported() == ["a.txt:one"]


def test_a_drop_area_in_a_frame_of_another_site(agent, site, show):
    show(f'<iframe src="{site.page(DROP_AREA, other_site=True)}"></iframe>')
    agent.do("upload", "Drop files here", "a.txt")
    assert site.reported() == ["a.txt:one"]


def test_a_line_break_after_the_last_name_is_no_part_of_it(agent, site, show):
    show(INPUT)
    agent.do("upload", "Attach", "a.txt\n")
    assert site.reported() == ["a.txt:one"]


def test_a_name_with_a_comma_is_one_file(agent, site, show):
    (agent.uploads / "Lovelace, Ada.txt").write_text("cv")
    show(INPUT)
    agent.do("upload", "Attach", "Lovelace, Ada.txt")
    assert site.reported() == ["Lovelace, Ada.txt:cv"]


def test_a_page_that_only_cancels_drops_is_not_said_to_have_the_file(agent, show):
    show("<p>Receipts</p><script>ondragover = ondrop = (event) => event.preventDefault()</script>")
    assert "takes no dropped file" in agent.error("interact", action="upload", selector="Receipts", value="a.txt")


def test_an_empty_value_clears_an_input_but_not_a_widgets_own_list(agent, site, show):
    show(INPUT + CAPTIONED.removeprefix(SEND))
    agent.fill({"Attach": "a.txt"})
    agent.fill({"Attach": ""})
    assert site.reported(2) == ["a.txt:one", ""]
    assert "removes each one" in agent.error("fill_form", fields={"Receipts": []})


def test_a_file_that_is_saved_through_a_picker_is_a_download(agent, show):
    show("""<button onclick="save()">Save</button><script>async function save() {
        const handle = await showSaveFilePicker({suggestedName: '../plan', types: [{accept: {'text/csv': ['.csv']}}]});
        const out = await handle.createWritable();
        await out.write('one two'); await out.write({type: 'write', position: 0, data: new Blob(['ONE'])});
        await out.truncate(5); await out.close(); document.body.append('Saved') }</script>""")
    path = Path(re.search(r"Downloaded (.+) \(5 bytes", agent.click("Save"))[1])
    assert (path.parent, path.read_text()) == (agent.downloads, "ONE t")


def test_between_calls_the_pickers_are_the_browsers_own(agent, site, show):
    answered = threading.Event()
    site.routes["/go"] = lambda request: answered.wait(30) and request.reply(b"")
    show("""<button>Wake</button><script>new EventSource('/go').onerror = (event) => { event.target.close();
        showSaveFilePicker().then(() => report('replaced'),
          (error) => report(`${navigator.userActivation.isActive} ${error.name}`)) }</script>""")
    agent.click("Wake")
    answered.set()
    assert site.reported() == ["true AbortError"]
