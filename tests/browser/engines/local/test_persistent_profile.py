"""`--profile` keeps what a saved login cannot, from one server to the next."""

import psutil
import pytest

from tests.support.network import soon
from tests.support.site import Site
from tests.support.watched_server import BareServer, open_home

pytestmark = pytest.mark.long

# With ?VALUE it stores that everywhere first. It reports what it finds.
KEEPER = """<p>Notes</p><script>const value = location.search.slice(1), opening = indexedDB.open('notes');
if (value) {
    localStorage.note = value; document.cookie = `brief=${value}`; document.cookie = `long=${value}; max-age=9999` }
opening.onupgradeneeded = () => opening.result.createObjectStore('notes');
opening.onsuccess = () => {
    const change = opening.result.transaction('notes', 'readwrite'), notes = change.objectStore('notes');
    if (value) notes.put(value, 'note');
    const found = notes.get('note');
    change.oncomplete = () => {
        opening.result.close();
        report([found.result, localStorage.note, document.cookie.split('; ').sort()]) } }</script>"""
NOTHING = ",,"


def everywhere(value):
    return f"{value},{value},brief={value},long={value}"


def started(home):
    return BareServer(home, "--profile", "work", "--no-warm", "--timeout", "90")


def visit(server, site, value="", **arguments):
    site.reports.clear()
    reply = server.call("open_page", url=f"{site.page(KEEPER, '/notes')}?{value}", **arguments)
    assert "Notes" in reply, reply
    return soon(lambda: site.reports)[0]


@pytest.fixture(scope="module")
def notes():
    with Site() as site:
        yield site


@pytest.fixture(scope="module")
def used_home(notes):
    """Its profile holds `first-run`, saved by a server that was stopped with the page still open."""
    with open_home() as home:
        with started(home) as server:
            assert visit(server.greet(), notes, "first-run") == everywhere("first-run")
            server.end("SIGTERM")
            server.wait()
            assert server.log.errors() == []
        yield home


def test_a_profile_is_sealed(used_home):
    (file,) = used_home.rglob("work.json")
    assert file.stat().st_mode & 0o077 == 0
    assert [path for path in used_home.rglob("*") if path.is_file() and b"first-run" in path.read_bytes()] == [
        used_home / "data/audit/audit.jsonl"
    ]


def test_a_profile_passes_from_server_to_server_until_it_is_cleared(used_home, notes):
    with started(used_home) as holder, started(used_home) as heir:
        assert visit(holder.greet(), notes) == everywhere("first-run")
        refused = heir.greet().begin("open_page", url=notes.url)
        assert visit(holder, notes, session="other") == NOTHING
        assert visit(holder, notes, "never-saved") == everywhere("never-saved")
        assert heir.reply(refused).startswith("blocked: the profile work is in use")

        holder.end("SIGKILL")
        assert visit(heir, notes) == everywhere("first-run")

        assert "profile is saved" in heir.call("close_page")
        heir.call("open_page", url=notes.page("<p>Elsewhere</p>", other_site=True))
        assert heir.call("session_state", operation="clear").startswith("Cleared")
        heir.call("close_page")
        assert visit(heir, notes) == NOTHING
        assert heir.log.errors() == []


def test_a_crash_does_not_bring_back_the_cookies_of_the_saved_profile(notes):
    with open_home() as home, started(home) as server:
        visit(server.greet(), notes, "saved")
        server.call("close_page")
        visit(server, notes)
        server.call("session_state", operation="clear", scope="cookies")
        for process in psutil.Process(server.process.pid).children():
            if "bwrap" in process.name():
                process.kill()
        assert soon(lambda: server.log.events("crash"))
        assert "cookie " not in server.call("session_state", scope="cookies")
