"""IndexedDB and sessionStorage in saved logins and after a crash, and data that a crash has changed."""

import asyncio
import json
import subprocess

import pytest
from playwright.sync_api import sync_playwright

from tabyard import Tabyard
from tabyard.browser.engines.local.find_browser import find_browser
from tabyard.core.settings import Settings
from tabyard.errors import Crashed
from tests.support.agent import TABYARD, clean_environment
from tests.support.probes import kill, value_of
from tests.support.runtime import Callers, watched
from tests.support.stored_login import HOLDING_ALL, app

WITH_STORE = """(async () => {{
  const opening = indexedDB.open({name!r});
  opening.onupgradeneeded = () => opening.result.createObjectStore('items');
  await new Promise((resolve) => (opening.onsuccess = resolve));
  const use = (ask) => new Promise((resolve) => {{
    const transaction = opening.result.transaction('items', 'readwrite');
    const request = ask(transaction.objectStore('items'));
    transaction.oncomplete = () => resolve(request.result);
  }});
  {code}
}})()"""
ORDERS = """<label><input type=checkbox onchange="$('paid').hidden = checked">
Unpaid only</label><table><tr><th>Order<th>State<tr id=paid><td>A-1<td>Paid<tr><td>A-2<td>Unpaid</table>"""


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with watched(tmp_path_factory.mktemp("kept"), "--tools", "+debug,intent") as server:
        yield server


@pytest.fixture
def server(shared):
    yield shared
    shared.end_sessions()


def with_store(server, code, name="things", **arguments):
    return value_of(server, WITH_STORE.format(name=name, code=code), **arguments)


def logins(server, *argv):
    command = [TABYARD, "logins", *map(str, argv)]
    return subprocess.run(
        command, env=clean_environment(server.data.parent), capture_output=True, check=True, text=True
    )


@pytest.mark.long
@pytest.mark.parametrize("place", ["indexedDB", "sessionStorage"])
@pytest.mark.parametrize("is_open", [False, True], ids=["new session", "open page"])
def test_a_saved_login_has_every_kind_of_storage(server, site, place, is_open):
    server.open(url := app(site, [place]))
    server.click("Sign in")
    assert "the storage of 1 origin" in server.session_state(operation="save", name="app")
    server.close_page()
    if is_open:
        assert "Holding nothing" in server.open(url)
    server.session_state(operation="load", name="app")
    assert f"Holding {place}" in server.open(url)
    server.click("Sign out")
    assert "Holding nothing" in server.open(url, new_tab=True)


def test_an_empty_save_replaces_nothing(server, site):
    server.open(url := app(site))
    server.click("Sign in")
    server.session_state(operation="save", name="good")
    server.click("Sign out")
    assert "nothing was saved or replaced" in server.error("session_state", operation="save", name="good")
    server.session_state(operation="load", name="good", session="later")
    assert HOLDING_ALL in server.open(url, session="later")


def test_a_crash_keeps_an_indexed_db_login_and_a_logout(server, site):
    server.open(app(site))
    server.click("Sign in")
    server.wait_for(selector=HOLDING_ALL)
    server.kill_browser()
    view = server.snapshot()
    assert "with cookies and storage as they were;" in view
    assert HOLDING_ALL in view
    server.click("Sign out")
    server.wait_for(selector="Holding nothing")
    server.kill_browser()
    assert "Holding nothing" in server.snapshot()


def test_values_that_json_cannot_hold_come_back(server, site):
    server.open(url := site.page("<p>Page</p>"))
    value = """{when: new Date(5), bytes: new Uint16Array([1, 999]), map: new Map([[{a: 1}, new Set([2n])]]),
      no: undefined, nan: NaN, file: new File(['héllo'], 'a.txt'), list: ['Date', 1], pattern: /a/gi,
      key: await crypto.subtle.generateKey({name: 'AES-GCM', length: 128}, true, ['encrypt'])}"""
    with_store(server, f"const v = {value}; v.self = v; await use((store) => store.put(v, [new Date(7), 'k']))")
    with_store(server, "await use((store) => { for (let i = 0; i < 449; i++) store.put(i, i); return store.count() })")
    server.session_state(operation="save", name="odd")
    server.close_page()
    server.session_state(operation="load", name="odd")
    server.open(url)
    read = """const v = await use((store) => store.get([new Date(7), 'k']));
      return [+v.when, v.bytes[1], String([...[...v.map][0][1]][0]), 'no' in v, isNaN(v.nan), await v.file.text(),
        v.file.name, v.list, v.pattern.flags, v.key.usages, v.self === v, await use((store) => store.count())]"""
    expected = [5, 999, "2", True, True, "héllo", "a.txt", ["Date", 1], "gi", ["encrypt"], True, 450]
    assert with_store(server, read) == expected


def test_a_database_that_cannot_be_kept_is_named(server, site):
    server.open(url := app(site))
    server.click("Sign in")
    key = "await crypto.subtle.generateKey({name: 'AES-GCM', length: 128}, false, ['encrypt'])"
    with_store(server, f"const key = {key}; await use((store) => store.put(key, 1))", name="device")
    with_store(server, "await use((store) => store.put(new Blob([new Uint8Array(20e6)]), 1))", name="films")
    saved = server.session_state(operation="save", name="part")
    assert '"device" holds a key that the browser does not let out' in saved
    assert '"films" is too large' in saved
    server.kill_browser()
    view = server.open(url)
    assert '"device" holds a key' in view
    assert HOLDING_ALL in view


def test_playwright_reads_and_writes_such_logins(server, site, tmp_path):
    server.open(url := app(site, ["indexedDB"]))
    server.click("Sign in")
    server.session_state(operation="save", name="ours")
    logins(server, "export", "ours", tmp_path / "ours.json")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_browser(Settings()))
        context = browser.new_context(storage_state=tmp_path / "ours.json")
        page = context.new_page()
        page.goto(url)
        page.get_by_text("Holding indexedDB").wait_for()
        context.storage_state(path=tmp_path / "theirs.json", indexed_db=True)
    logins(server, "import", "theirs", tmp_path / "theirs.json")
    server.session_state(operation="load", name="theirs", session="new")
    assert "Holding indexedDB" in server.open(url, session="new")


@pytest.mark.parametrize(
    "read",
    [
        {"tool": "extract_table", "format": "json"},
        {"tool": "extract_table", "format": "csv"},
        {"tool": "extract", "instruction": "the orders"},
    ],
    ids=str,
)
def test_data_of_another_page_state_is_refused(server, site, read):
    server.open(site.page(ORDERS))
    server.click("Unpaid only")
    server.kill_browser()
    error = server.error(**read)
    assert error.startswith("crashed")
    assert "Restored after the browser died" in error
    assert "A-1" not in error
    server.click("Unpaid only")
    assert json.loads(server.extract_table(format="json"))["rows"] == [{"Order": "A-2", "State": "Unpaid"}]


def test_data_of_the_same_page_state_is_given(server, site):
    server.open(site.page(ORDERS))
    server.kill_browser()
    assert json.loads(server.extract_table(format="json"))["row_count"] == 2


def test_a_program_gets_no_text_of_another_page_state(tmp_path, site):
    async def read_after_a_crash():
        async with Tabyard(data_dir=tmp_path, warm=False) as yard:
            watcher = Callers(None, None)
            others = watcher.browsers()
            await yard.open_page(site.page(ORDERS))
            await yard.click("Unpaid only")
            kill(watcher.browsers() - others)
            await yard.get_text()

    with pytest.raises(Crashed, match="nothing was read"):
        asyncio.run(read_after_a_crash())


@pytest.mark.parametrize("way", ["deleteDatabase", "Clear-Site-Data"])
def test_a_crash_does_not_undo_a_logout_that_removed_the_storage(server, site, way):
    server.open(url := app(site, ["indexedDB"] if way == "deleteDatabase" else ["indexedDB", "localStorage"]))
    server.click("Sign in")
    if way == "deleteDatabase":
        server.open(site.page("<script>indexedDB.deleteDatabase('auth')</script>"))
    else:
        server.open(site.page("<p>Signed out</p>", headers={"Clear-Site-Data": '"storage"'}))
    server.open(url)
    server.wait_for(selector="Holding nothing")
    server.kill_browser()
    assert "Holding nothing" in server.snapshot()
