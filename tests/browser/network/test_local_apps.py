"""The user's own app: untrusted certificates on loopback, and the files of the folder that --local-files names."""

import asyncio
import os
import re
import threading

import pytest
from websockets.sync.server import serve

from tabyard import Tabyard
from tabyard.browser.network.local_files import LocalFiles, from_working_directory
from tabyard.browser.page.loading.navigation import navigation_error
from tabyard.core.settings import Settings
from tabyard.errors import Blocked, InvalidArgument, NavigationFailed, NotFound
from tabyard.runtime.dispatch.dispatcher import Dispatcher
from tests.support.agent import serving
from tests.support.command_line import shell_in
from tests.support.network import Authority, Upstream, Watched, soon
from tests.support.probes import value_of

INDEX = """<!doctype html><title>Menu</title><link rel=stylesheet href=/style.css>
<h1>Café</h1><p class=draft>Draft</p><p id=dish></p><a href=more>More</a><script type=module src=js/main.js></script>"""
FILES = {
    "index.html": INDEX,
    "style.css": ".draft { display: none }",
    "js/main.js": "import {load} from './load.mjs'; dish.textContent = await load()",
    "js/load.mjs": "export const load = async () => (await (await fetch('data/a%20dish.json')).json()).name",
    "data/a dish.json": '{"name": "Soup"}',
    "more/index.html": "<p>Desserts</p>",
    "#1 50%.html": "<p>Offer</p>",
    ".env": "private words",
    ".git/config": "private words",
    "tabyard.toml": "# private words",
    "home/data/token": "private words",
    "../outside.html": "private words",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project") / "site"
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    (folder / "out.html").symlink_to("../outside.html")
    (folder / "up").symlink_to("..")
    (folder / "env.html").symlink_to(".env")
    (folder / "inside.html").symlink_to("more/index.html")
    os.mkfifo(folder / "pipe.html")
    return folder


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"), "shop.example").tls


@pytest.fixture(scope="module")
def shared_server(folder, tls):
    with Upstream(tls) as proxy:
        flags = ["--tools", "+debug", "--local-files", str(folder), "--proxy", proxy.url]
        with serving(folder / "home", *flags) as agent:
            yield agent


def test_a_page_its_requests_and_its_socket_load_with_untrusted_certificates(agent, tls):
    with (
        Watched(tls) as app,
        Watched(tls) as api,
        serve(lambda socket: socket.send("pushed"), "127.0.0.1", 0, ssl=tls) as sockets,
    ):
        threading.Thread(target=sockets.serve_forever, daemon=True).start()
        api.file("/name", b"fetched", "text/plain", Access_Control_Allow_Origin="*")
        socket_server = f"localhost:{sockets.socket.getsockname()[1]}"
        app.page(
            f"""<button onclick="fetch('https://127.0.0.1:{api.server_port}/name')
            .then((got) => got.text()).then(report);
            new WebSocket('wss://{socket_server}').onmessage = (event) => report(event.data)">Connect</button>""",
            "/",
        )
        url = f"https://app.localhost:{app.server_port}/"
        assert f'Accepted the untrusted certificate of "app.localhost:{app.server_port}"' in agent.open(url)
        replies = agent.click("Connect")
        assert soon(lambda: sorted(app.reports) == ["fetched", "pushed"])
        replies += agent.open(url)
    assert f'certificate of "127.0.0.1:{api.server_port}"' in replies
    assert f'WebSocket at "{socket_server}" is not checked' in replies
    assert 'certificate of "app.localhost' not in replies


@pytest.mark.parametrize("host", ["shop.example", "localhost.shop.example"])
def test_no_other_host_is_trusted(agent, host):
    """The proxy on loopback plays these sites itself."""
    error = agent.error("open_page", url=f"https://{host}/")
    assert re.match(r"navigation_failed: .*ERR_CERT_AUTHORITY_INVALID.*--ca-certificates FILE\.pem\.$", error)


@pytest.mark.unit
@pytest.mark.parametrize(
    ("reason", "remedy"),
    [("CERT_COMMON_NAME_INVALID", "subjectAltName"), ("CERT_DATE_INVALID", "renewed"), ("CERT_REVOKED", "replace it")],
)
def test_each_certificate_error_has_its_remedy(reason, remedy):
    assert remedy in navigation_error("https://shop.example/", f"net::ERR_{reason}").message


def test_lite_names_the_error_and_auto_moves_to_chromium(data, tls):
    """Without a warm spare, the failed load is the first of its tab."""

    async def call(url):
        async with Tabyard(warm=False) as yard:
            with pytest.raises(NavigationFailed, match=r"ERR_CERT_AUTHORITY_INVALID.*Only Tabyard's own Chromium"):
                await yard.open_page(url, engine="lite")
            return await yard.open_page(url, engine="auto")

    with Watched(tls) as app:
        app.page("<h1>Orders</h1>", "/")
        view = asyncio.run(call(f"https://localhost:{app.server_port}/"))
    assert view.engine == "chromium"
    assert "# Orders" in view.text


def test_remote_callers_get_neither(data, folder, tls):
    async def call(app):
        settings = Settings(local_files=folder, allow_hosts=(f"localhost:{app.server_port}",), warm=False)
        dispatcher = Dispatcher(settings, is_remote=True)
        try:
            with pytest.raises(InvalidArgument, match="without --http"):
                await dispatcher.call("open_page", {"url": "./index.html"})
            with pytest.raises(NavigationFailed, match=r"ERR_CERT_AUTHORITY_INVALID.*not with --http"):
                await dispatcher.call("open_page", {"url": f"https://localhost:{app.server_port}/"})
        finally:
            await dispatcher.close()

    with Watched(tls) as app:
        asyncio.run(call(app))
        assert app.requests == []


def test_a_file_opens_with_its_styles_modules_and_data(agent, folder):
    agent.open((folder / "index.html").as_uri())
    agent.wait_for(selector="text=Soup")
    view = agent.snapshot()
    assert "Café" in view
    assert "Draft" not in view
    assert "Desserts" in agent.click("More")
    assert "Café" in agent.do("back")
    (folder / "more/index.html").write_text("<p>Desserts and cheese</p>")
    assert "and cheese" in agent.open("more/index.html")
    assert "Offer" in agent.open("./#1 50%.html")
    part = "fetch('/style.css', {headers: {Range: 'bytes=1-5'}}).then(async (got) => [got.status, await got.text()])"
    assert value_of(agent, part) == [206, "draft"]


def test_a_page_reads_nothing_else(agent, folder):
    agent.open("index.html")
    statuses = {
        "/inside.html": 200,
        "/../outside.html": 404,
        "/..%2Foutside.html": 403,
        "/%2e%2e%2foutside.html": 403,
        f"/%2F{str(folder.parent).replace('/', '%2F')}%2Foutside.html": 404,
        "/out.html": 403,
        "/up/outside.html": 403,
        "/.env": 403,
        "/%2Eenv": 403,
        "/env.html": 403,
        "/.git/config": 403,
        "/tabyard.toml": 403,
        "/home/data/token": 403,
        "/js/": 404,
        "/pipe.html": 404,
        "/a%00b": 404,
    }
    code = f"Promise.all({list(statuses)}.map((path) => fetch(path).then((got) => got.status)))"
    assert dict(zip(statuses, value_of(agent, code), strict=True)) == statuses
    assert value_of(agent, "fetch('/style.css', {method: 'PUT', body: 'x'}).then((got) => got.status)") == 405


def test_another_site_cannot_load_the_files_though_it_knows_their_address(agent, site):
    agent.open("./index.html")
    origin = value_of(agent, "origin")
    agent.open(
        site.page(f"""<link rel=stylesheet href={origin}/style.css
        onload="report('loaded')" onerror="report('refused')">
        <script>fetch('{origin}/index.html').then(() => report('loaded'), () => report('refused'))</script>
        <a href={origin}/index.html>Go</a>""")
    )
    assert site.reported(2) == ["refused", "refused"]
    assert "Another site may not load local files" in agent.click("Go")


def test_lite_refuses_files_by_name(agent):
    assert "lite engine cannot open local files" in agent.error("open_page", url="./index.html", engine="lite")
    assert "Café" in agent.open("./index.html", engine="auto")


@pytest.fixture
def files(data, folder):
    return LocalFiles(folder, Settings())


@pytest.mark.unit
@pytest.mark.posix
@pytest.mark.parametrize(
    ("typed", "path"),
    [
        (".", "/index.html"),
        ("./more/../index.html?a=1#b", "/index.html?a=1#b"),
        ("{folder}/more", "/more/index.html"),
        ("file://localhost{folder}/%231%2050%25.html#top", "/%231%2050%25.html#top"),
    ],
)
def test_the_ways_to_name_a_file(files, typed, path):
    assert files.url_for(typed.format(folder=files.folder)) == f"http://{files.host}{path}"


@pytest.mark.unit
@pytest.mark.posix
@pytest.mark.parametrize(
    ("typed", "error"),
    [
        ("../outside.html", Blocked),
        ("../missing.html", Blocked),
        ("file://{folder}/%2e%2e/outside.html", Blocked),
        ("./out.html", Blocked),
        ("./up/outside.html", Blocked),
        ("./.env", Blocked),
        ("./env.html", Blocked),
        ("./missing.html", NotFound),
        ("./js", NotFound),
        ("file://server.example/index.html", InvalidArgument),
        ("./a\0b.html", InvalidArgument),
    ],
)
def test_the_paths_that_do_not_open(files, typed, error):
    with pytest.raises(error):
        files.url_for(typed.format(folder=files.folder))


@pytest.mark.unit
@pytest.mark.posix
def test_a_folder_that_is_named_like_a_site_does_not_hide_the_site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("dist", "shop.example"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "index.html").touch()
    assert from_working_directory("dist/index.html#/cart") == f"{tmp_path}/dist/index.html#/cart"
    assert from_working_directory("shop.example/index.html") == "shop.example/index.html"


@pytest.mark.unit
@pytest.mark.posix
def test_the_host_lasts_and_cannot_be_worked_out_by_another_user(files, tmp_path):
    assert LocalFiles(files.folder, Settings()).serves(files.host, 80)
    assert not files.serves(LocalFiles(files.folder, Settings(data_dir=tmp_path / "other")).host, 80)


@pytest.mark.parametrize("typed", ["./static.html", "static.html", "~/static.html", "file:///static.html"])
def test_a_path_with_no_folder_says_what_to_do(data, typed):
    async def call():
        async with Tabyard(warm=False) as yard:
            await yard.open_page(typed)

    with pytest.raises((Blocked, InvalidArgument), match="--local-files FOLDER"):
        asyncio.run(call())


@pytest.mark.long
def test_the_command_line_reads_a_path_from_its_own_directory(tmp_path, folder):
    with shell_in(tmp_path) as shell:
        assert "Desserts" in shell.ok("open-page", "./index.html", "--local-files", "..", cwd=folder / "more")
