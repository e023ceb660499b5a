"""Files that a page downloads."""

import threading
from urllib.parse import quote

import pytest

from tests.support.probes import attachment, eventually, pdf_saying, redirect


def saved(agent):
    return {path.name: path.read_bytes() for path in agent.downloads.glob("*")}


@pytest.mark.parametrize(
    "control",
    [
        '<a href="/file">Get</a>',
        '<a href="/file" download>Get</a>',
        '<a href="/file" target=_blank>Get</a>',
        '<a href="/moved">Get</a>',
        """<button onclick="window.open('/file')">Get</button>""",
        """<button onclick="window.open('/thanks')">Get</button>""",
        '<form method=post action="/file"><button>Get</button></form>',
        '<iframe src="{frame}"></iframe>',
        """<button onclick="document.body.insertAdjacentHTML('beforeend', '<iframe hidden src=/file>')">Get</button>""",
        """<button onclick="Object.assign(document.createElement('a'),
            {{href: window.URL.createObjectURL(new Blob(['content'])),
            download: 'report.csv'}}).click()">Get</button>""",
    ],
    ids=["link", "attribute", "new-tab", "redirect", "popup", "popup-page", "post", "frame", "hidden-frame", "blob"],
)
def test_a_download_is_saved_and_reported(agent, site, show, control):
    attachment(site, "/file", "report.csv")
    redirect(site, "/moved", site.other_url + "/file")
    site.page("<script>location.href = '/file'</script>", "/thanks")
    show("<p>Reports</p>" + control.format(frame=site.page('<a href="/file">Get</a>', other_site=True)))
    reply = agent.click("Get")
    assert str(agent.downloads / "report.csv") in reply
    assert saved(agent) == {"report.csv": b"content"}
    if "thanks" not in control:
        assert "new tab" not in reply
        assert "Reports" in agent.snapshot()


def test_a_slow_download_link_is_not_called_no_effect(agent, site, show):
    site.routes["/export.csv"] = lambda request: (request.hold(1), request.reply(b"content"))
    show('<a href="/export.csv" download>Get</a>')
    assert "export.csv" in agent.click("Get")


def test_opening_a_file_downloads_it(agent, site):
    assert str(agent.downloads / "report.csv") in agent.open(attachment(site, "/file", "report.csv"))
    assert saved(agent) == {"report.csv": b"content"}


def test_a_clash_is_numbered_and_overwrites_nothing(agent, site, tmp_path):
    agent.downloads.mkdir()
    (agent.downloads / "data.tar.gz").write_bytes(b"mine")
    (agent.downloads / "data (1).tar.gz").symlink_to(tmp_path / "elsewhere")
    assert "data (2).tar.gz" in agent.open(attachment(site, "/file", "data.tar.gz"))
    assert (agent.downloads / "data.tar.gz").read_bytes() == b"mine"
    assert not (tmp_path / "elsewhere").exists()


@pytest.mark.parametrize(
    "name", ["../../out.txt", "{tmp}/out.txt", "..\\out.txt", "..", ".profile", "NUL.txt", "é" * 200, "a\nb\u202e.txt"]
)
def test_a_hostile_name_stays_in_the_folder(agent, site, tmp_path, name):
    disposition = "attachment; filename*=UTF-8''" + quote(name.format(tmp=tmp_path), safe="")
    reply = agent.open(site.file("/file", b"content", "application/octet-stream", Content_Disposition=disposition))
    ((kept, content),) = saved(agent).items()
    assert content == b"content"
    assert kept.isprintable()
    assert not kept.upper().startswith((".", "NUL"))
    assert str(agent.downloads / kept) in reply
    assert list(tmp_path.iterdir()) == []


def half_sent(site, then):
    def route(request):
        headers = {"Content-Length": 8000, "Content-Type": "application/zip"}
        request.reply(b"a" * 4000, headers=headers | {"Content-Disposition": "attachment; filename=big.zip"})
        then(request)

    site.routes["/big"] = route
    return site.url + "/big"


@pytest.mark.long
def test_an_unfinished_download_is_said_and_later_reported(hasty, site):
    go_on = threading.Event()
    url = half_sent(site, lambda request: go_on.wait(30) and request.wfile.write(b"b" * 4000))
    hasty.open(site.page(f'<a href="{url}">Get</a>'))
    assert "unfinished" in hasty.click("Get")
    assert "big.zip" not in saved(hasty)
    go_on.set()
    assert eventually(lambda: f"Downloaded {hasty.downloads / 'big.zip'} (8000 bytes)" in hasty.snapshot())


def test_a_broken_download_is_said_and_leaves_no_file(agent, site):
    assert "failed" in agent.open(half_sent(site, lambda request: None))
    assert saved(agent) == {}


def test_a_downloads_folder_that_cannot_be_made_is_explained(agent, site):
    agent.downloads.write_text("in the way")
    try:
        assert "--downloads" in agent.open(attachment(site, "/file", "report.csv"))
    finally:
        agent.downloads.unlink()


def test_a_pdf_url_is_read_and_back_returns(agent, site, show):
    show("<p>First page</p>")
    assert "Quarterly figures" in agent.open(site.file("/q.pdf", pdf_saying("Quarterly figures"), "application/pdf"))
    assert "Quarterly figures" in agent.get_text()
    assert "First page" in agent.do("back")


def test_a_link_to_a_pdf_gives_the_file(agent, site, show):
    show(f'<a href="{site.file("/q.pdf", pdf_saying("Quarterly figures"), "application/pdf")}">Get</a>')
    assert str(agent.downloads / "q.pdf") in agent.click("Get")


def test_a_page_cannot_download_without_end(agent, site, show):
    save = "Object.assign(document.createElement('a'), {href: URL.createObjectURL(new Blob(['a'])), download: 'a.txt'})"
    show(
        f"<script>let n = 0; const next = () => ++n > 30 ? report('done') : ({save}.click(), setTimeout(next, 120))"
        "</script><button onclick='setTimeout(next, 2100)'>Go</button>"
    )
    agent.click("Go")
    with site.arrived:
        assert site.arrived.wait_for(lambda: site.reports, 30)
    assert "Downloads past the first 20 were refused" in agent.snapshot()
    assert len(list(agent.downloads.iterdir())) == 20
