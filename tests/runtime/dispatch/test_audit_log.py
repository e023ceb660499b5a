"""What the audit log holds, what it never holds, and how it is read."""

import asyncio
import json
import resource
from datetime import UTC, datetime

import psutil
import pytest

from tabyard import Tabyard
from tabyard.core.call_context import CallLog
from tabyard.core.redaction.redactor import MASK, Redactor
from tabyard.errors import InvalidArgument
from tabyard.runtime.dispatch.listeners.audit_log import loggable
from tests.support.network import audit_of
from tests.support.watched_server import BareServer, open_home

FORM = """<label>Name <input></label><label>Password <input type=password></label>
    <label>Old <input type=password disabled></label><button onclick="prompt('PIN?')">Ask</button>"""


@pytest.fixture
def home():
    with open_home() as home:
        yield home


def last_record(agent):
    return json.loads((agent.data / "audit/audit.jsonl").read_text().splitlines()[-1])


def test_a_call_is_logged_with_every_field(agent, site):
    url = site.page(FORM)
    agent.open(url)
    began = datetime.now(UTC).replace(microsecond=0)
    agent.fill({"Name": "Ada", "Password": "swordfish"})
    record = last_record(agent)
    assert began <= datetime.fromisoformat(record.pop("time")) <= datetime.now(UTC)
    assert min(record.pop("ms"), record.pop("tokens")) > 0
    assert record == {
        "version": 1,
        "caller": "local",
        "session": "default",
        "tool": "fill_form",
        "arguments": {"fields": {"Name": "Ada", "Password": MASK}, "submit_button": ""},
        "url": url,
        "outcome": "ok",
        "blocked": [],
        "approvals": [],
    }
    assert (agent.data / "audit/audit.jsonl").stat().st_mode & 0o077 == 0


@pytest.mark.unit
def test_a_flows_variables_are_masked_and_its_session_is_not():
    logged = loggable("add_order", {"customer": "Ada", "session": "rows-1"}, CallLog(), Redactor())
    assert logged == {"customer": MASK, "session": "rows-1"}


# Plain words, which are not masked on sight as a distinctive password is once it has been typed.
WITH_A_PASSWORD = {
    "typed": ("type_text", {"selector": "Password", "text": "marlin"}),
    "as-a-number": ("fill_form", {"fields": {"Password": 73914}}),
    "bad-selector": ("type_text", {"selector": "css=[", "text": "marlin"}),
    "after-a-failed-field": ("fill_form", {"fields": {"css=[": "Ada", "Password": "marlin"}}),
    "no-session": ("type_text", {"selector": "Password", "text": "marlin", "session": "unopened"}),
    "fields-as-a-list": ("fill_form", {"fields": [{"name": "Password", "value": "marlin"}]}),
    "fields-as-text": ("fill_form", {"fields": '{"Password": "marlin"}'}),
    "wrong-argument": ("type_text", {"selector": "Password", "value": "marlin"}),
    "wrong-tool": ("type", {"selector": "Password", "text": "marlin"}),
    "prompt": ("interact", {"action": "accept_dialog", "value": "marlin"}),
    "in-a-url": ("open_page", {"url": "http://ada:marlin@HOST/form"}),
    "with-an-at-sign-in-a-url": ("open_page", {"url": "http://ada:big@marlin@HOST/form"}),
}


@pytest.mark.parametrize("case", WITH_A_PASSWORD)
def test_a_password_is_not_logged(shared_server, form_host, case):
    tool, arguments = WITH_A_PASSWORD[case]
    shared_server.raw(tool, **json.loads(json.dumps(arguments).replace("HOST", form_host)))
    record = last_record(shared_server)
    assert record["arguments"].keys() == arguments.keys()
    shown = str([record["arguments"], record["url"]])
    assert "marlin" not in shown
    assert "73914" not in shown


@pytest.fixture
def form_host(agent, site):
    agent.open(site.page(FORM, "/form"))
    return site.url.removeprefix("http://")


def close_pages(sessions, **settings):
    """Calls that are logged like any other, and need no browser."""

    async def run():
        async with Tabyard(warm=False, **settings) as one, Tabyard(warm=False, **settings) as other:
            for number, session in enumerate(sessions):
                await (one, other)[number % 2].close_page(session=session)

    asyncio.run(run())


def sessions_in(output):
    return [json.loads(line)["session"] for line in output.splitlines() if line.startswith("{")]


def test_two_writers_rotate_one_log_and_it_reads_in_order(cli, data):
    sessions = [f"s{number}" for number in range(90)]
    close_pages(sessions, audit_size=0.001, audit_files=11)
    files = list((data / "audit").glob("audit.jsonl*"))
    assert len(files) == 12
    assert [path for path in files if path.stat().st_mode & 0o077 or path.stat().st_size > 1500] == []
    kept = sessions_in(cli("audit", "--json"))
    assert 40 < len(kept) < 90
    assert kept == sessions[-len(kept) :]


def test_off_writes_nothing(cli, data):
    close_pages(["one"], audit="off")
    assert not (data / "audit").exists()
    assert cli("audit") == "No logged call matches.\n"


@pytest.fixture
def log(data):
    close_pages(["now"])
    (now,) = audit_of(data)
    others = [
        {"session": "old", "time": "2020-03-04T14:30:00.000+00:00", "tool": "fill_form", "url": "http://shop.test/a"},
        {"session": "bo", "caller": "https://login.test#bo", "outcome": "timeout", "url": "\x1b[2J\n"},
        {"session": "refused", "outcome": "blocked"},
        {"session": "partly", "blocked": ["bad.test:443"]},
    ]
    path = data / "audit/audit.jsonl"
    path.write_text("".join(json.dumps(now | changes) + "\n" for changes in [*others, {}]))
    return path


@pytest.mark.parametrize(
    ("filters", "sessions"),
    [
        ("--caller https://login.test#bo", "bo"),
        ("--session now", "now"),
        ("--tool fill-form", "old"),
        ("--outcome error", "bo refused"),
        ("--outcome timeout", "bo"),
        ("--url shop.test", "old"),
        ("--blocked", "refused partly"),
        ("--since 12h --outcome ok", "partly now"),
        ("--since 2020-03-04 --until 2020-03-04T15:31+01:00", "old"),
        ("--outcome error --last 1", "refused"),
    ],
)
def test_filters(cli, log, filters, sessions):
    assert sessions_in(cli("audit", "--json", *filters.split())) == sessions.split()


def test_a_bad_time_is_explained(cli):
    with pytest.raises(InvalidArgument, match="30m, 12h"):
        cli("audit", "--since", "yesterday")


def test_damaged_lines_are_counted_and_a_page_cannot_steer_the_terminal(cli, log):
    whole = log.read_bytes()
    newer = whole.splitlines()[0].replace(b'"version": 1', b'"version": 2')
    log.write_bytes(b"\n".join([b"\xff\x00", b"[]", whole[:60], newer, whole.replace(b"\n", b"\r\n")]))
    *lines, note = cli("audit").splitlines()
    assert len(lines) == 5
    assert all(line.isprintable() for line in lines)
    assert note.startswith("Left out 4 lines")


def test_a_required_log_stops_calls_while_the_disk_is_full(home, cli):
    path = home / "data/audit/audit.jsonl"
    path.parent.mkdir(parents=True)
    # Longer than any other file that the server writes, so that the limit falls on it alone.
    path.write_text("\n" * 500_000)
    with BareServer(home, "--audit", "required", "--no-warm") as server:

        def outcome(session):
            return server.call("snapshot", session=session).partition(":")[0]

        server.greet()
        usual, process = outcome("before"), psutil.Process(server.process.pid)
        process.rlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 50, resource.RLIM_INFINITY))
        assert [outcome("torn"), outcome("refused")] == [usual, "storage_failed"]
        assert server.log.awaited("the audit log cannot be written")
        process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        assert [outcome("mended"), outcome("after")] == ["storage_failed", usual]
    logged = sessions_in(cli("audit", "--json", "--data-dir", home / "data"))
    assert (logged[0], logged[-2:]) == ("before", ["mended", "after"])
