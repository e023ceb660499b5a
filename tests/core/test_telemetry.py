"""Logs, metrics and traces, as docs/operating/running.md describes them."""

import os
import re
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.agent import TABYARD
from tests.support.paths import ROOT
from tests.support.probes import eventually, kill, main_process_of, renderers_of
from tests.support.site import Site
from tests.support.watched_server import (
    PATIENCE_S,
    BareServer,
    environment_in,
    metrics_of,
    metrics_text,
    open_home,
    watched,
)

pytestmark = pytest.mark.long

INSTRUMENT = str(Path(sys.executable).with_name("opentelemetry-instrument"))
# In every argument and on every page, and to be seen in no log, metric or span.
PRIVATE = "hushhush"
FAILED = 2


class Collector(Site):
    def __init__(self):
        super().__init__()
        self.routes["/v1/traces"] = (b"", 200, {"Content-Type": "application/x-protobuf"})
        self.environment = {
            "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
            "OTEL_EXPORTER_OTLP_ENDPOINT": self.url,
            "OTEL_METRICS_EXPORTER": "none",
            "OTEL_LOGS_EXPORTER": "none",
        }

    def spans(self):
        exports = [ExportTraceServiceRequest.FromString(request.body) for request in self.hits("/v1/traces")]
        spans = [s for e in exports for r in e.resource_spans for scope in r.scope_spans for s in scope.spans]
        return sorted(spans, key=lambda span: span.start_time_unix_nano)


def facts_of(span):
    ours = [attribute for attribute in span.attributes if attribute.key.startswith("tabyard.")]
    return {a.key.removeprefix("tabyard."): getattr(a.value, a.value.WhichOneof("value")) for a in ours}


@pytest.fixture
def home():
    with open_home() as home:
        yield home


@pytest.fixture(scope="module")
def shared_server():
    flags = ["--log-level", "debug", "--metrics-port", "0", "--tools", "+debug", "--max-sessions", "2"]
    with open_home() as home, watched(home, *flags, "--queue-wait", "60", "--timeout", "90") as agent:
        yield agent


def logged_calls(agent):
    """All so far, since a line may trail its reply."""
    made = sum(count for name, count in metrics_of(agent).items() if name.startswith("calls_total"))
    eventually(lambda: len(agent.log.events("call")) >= made)
    return agent.log.events("call")


def growth(agent, before):
    return {name: value - before.get(name, 0) for name, value in metrics_of(agent).items()}


def settles_at(agent, wanted):
    eventually(lambda: wanted.items() <= metrics_of(agent).items(), PATIENCE_S)
    now = metrics_of(agent)
    assert {name: now.get(name) for name in wanted} == wanted


@pytest.mark.smoke
def test_each_call_is_one_json_line(agent, site):
    earlier = len(logged_calls(agent))
    view = agent.open(site.page("<p>" + "Some words. " * 50), session="work")
    agent.error("click", session="work")
    agent.close_page(all=True, session="work")
    calls = logged_calls(agent)[earlier:]
    assert [(call["tool"], call["outcome"], call["caller"]) for call in calls] == [
        ("open_page", "ok", "local"),
        ("click", "invalid_argument", "local"),
        ("close_page", "ok", "local"),
    ]
    assert (calls[0]["session"], calls[0]["level"]) == ("work", "INFO")
    assert len(view) / 8 < calls[0]["tokens"] < len(view) / 2
    assert calls[0]["ms"] > 0
    assert datetime.fromisoformat(calls[0]["time"]).tzinfo


@pytest.mark.smoke
def test_nothing_that_was_sent_or_seen_is_logged_or_counted(agent, site):
    html = f"""<title>{PRIVATE}</title><input aria-label=Note><button onclick="alert('{PRIVATE}')">Go</button>
        <script>console.error('{PRIVATE}'); document.cookie = 'id={PRIVATE}'</script>"""
    agent.open(site.page(html, f"/{PRIVATE}") + f"?key={PRIVATE}")
    agent.type("Note", PRIVATE)
    agent.fill({"Note": PRIVATE * 2}, "Go")
    agent.do("accept_dialog")
    agent.error("evaluate", code=f"throw Error('{PRIVATE}')")
    agent.error("click", selector=[PRIVATE])
    agent.error("open_page", url=f"{PRIVATE}://{PRIVATE}")
    agent.error(PRIVATE)
    assert logged_calls(agent)[-1]["tool"] == "unknown"
    assert not re.search(f"{PRIVATE}|:{site.server_port}", agent.log.text + " ".join(metrics_of(agent)))


@pytest.mark.smoke
def test_calls_tokens_and_traffic_are_counted(agent, site):
    before = metrics_of(agent)
    agent.open(site.page(f"<p>Text</p><!--{'x' * 300_000}-->"))
    agent.snapshot()
    agent.snapshot()
    agent.error("snapshot", session="none")
    grown = growth(agent, before)
    assert (grown["calls_total ok snapshot"], grown["calls_total no_page snapshot"]) == (2, 1)
    assert grown["call_seconds_count snapshot"] == 3
    assert grown["tokens_returned_total snapshot"] == sum(call["tokens"] for call in logged_calls(agent)[-3:]) > 0
    assert eventually(lambda: 300_000 < growth(agent, before)["traffic_bytes_total"] < 320_000)


def test_the_pool_and_the_queue_are_measured(agent, site):
    page = site.page("<p>Text</p>")
    settles_at(agent, {"sessions": 0, "spare_sessions": 1, "browsers ready": 1, "browsers starting": 0})
    before = metrics_of(agent)
    assert before["browser_memory_bytes"] > 2**20 < before["process_resident_memory_bytes"]
    agent.open(page)
    agent.open(page, session="second")
    waiting = agent.portal.start_task_soon(agent.client.call_tool, "open_page", {"url": page, "session": "third"})
    settles_at(agent, {"sessions": 2, "queue_length": 1})
    agent.close_page(all=True, session="second")
    assert not waiting.result().is_error
    agent.close_page(all=True, session="third")
    settles_at(agent, {"sessions": 1, "queue_length": 0})
    assert growth(agent, before)["queue_seconds_sum"] > 0


@pytest.mark.parametrize("kind", ["page_crash", "browser_crash"])
def test_a_crash_is_counted_and_logged_once(agent, site, kind):
    # With every slot taken, there is no spare session to die too.
    for session in ("default", "second"):
        agent.open(site.page("<p>Text</p>"), session=session)
    before, earlier = metrics_of(agent), len(agent.log.events("crash"))
    kill(renderers_of(agent) if kind == "page_crash" else [main_process_of(agent)])
    lost = 2 if kind == "page_crash" else 1
    agent.log.awaited("crash", after=earlier + lost - 1)
    for session in ("default", "second"):
        assert "Text" in agent.snapshot(session=session)
    agent.close_page(all=True, session="second")
    assert [event["kind"] for event in agent.log.events("crash")[earlier:]] == [kind] * lost
    assert growth(agent, before)[f"crashes_total {kind}"] == lost


@pytest.mark.smoke
def test_every_metric_in_the_docs_is_served_and_no_other(agent):
    table = (ROOT / "docs/operating/running.md").read_text(encoding="utf-8").partition("| Metric")[2]
    documented = {name for cell in re.findall(r"^\| (`.*?) \|", table, re.MULTILINE) for name in cell.split(", ")}
    served = set(re.findall(r"^# TYPE tabyard_(\w+)", metrics_text(agent), re.MULTILINE))
    assert {f"`{name}`" for name in served if not name.endswith("_created")} == documented


def test_a_taken_metrics_port_is_explained(home, site):
    command = [TABYARD, "serve", "--metrics-port", str(site.server_port)]
    done = subprocess.run(command, env=environment_in(home), input="", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert "Change --metrics-port" in done.stderr


def test_parking_and_expiry_are_logged_and_counted(home, site):
    with watched(home, "--session-idle", "0.5", "--session-lifetime", "8", "--metrics-port", "0") as agent:
        agent.open(site.page("<p>Text</p>"), session="brief")
        assert agent.log.awaited("session parked")["session"] == "brief"
        assert agent.log.awaited("session expired")["session"] == "brief"
        settles_at(agent, {"sessions_expired_total": 1, "sessions": 0})


def test_a_quiet_server_logs_nothing_of_ordinary_work(home, site):
    with watched(home, "--log-level", "warning", "--sandbox", "bubblewrap") as agent:
        assert "Text" in agent.open(site.page("<p>Text</p>"))
    assert agent.log.text == ""


def test_a_log_that_no_one_reads_does_not_stop_the_server(home):
    os.mkfifo(home / "unread")
    with BareServer(home, "--no-warm", through=["/bin/sh", "-c", f'exec "$@" 2<>{home}/unread', "sh"]) as server:
        server.greet()
        # Twice what a pipe holds.
        assert all(server.call("snapshot").startswith("no_page") for _ in range(600))
        server.end("SIGTERM")
        assert server.wait() == 0


def test_each_call_is_one_span_sent_by_the_time_the_server_exits(home, site):
    page = site.page(f"<input aria-label=Note>{PRIVATE}", f"/{PRIVATE}")
    with Collector() as collector, BareServer(home, through=[INSTRUMENT], **collector.environment) as server:
        server.greet().call("open_page", url=page)
        server.call("type_text", selector="Note", text=PRIVATE)
        assert server.call("open_page", url=f"{PRIVATE}://x").startswith(("invalid_argument", "blocked"))
        server.end("SIGTERM")
        assert server.wait() == 0
    calls = server.log.events("call")
    spans = [span for span in collector.spans() if span.name not in ("initialize", "notifications/initialized")]
    assert [span.name for span in spans] == ["tools/call open_page", "tools/call type_text", "tools/call open_page"]
    assert [span.status.code == FAILED for span in spans] == [False, False, True]
    for span, call in zip(spans, calls, strict=True):
        assert span.trace_id.hex() == call["trace_id"]
        assert facts_of(span) == {name: call[name] for name in ("tool", "caller", "session", "outcome", "tokens")}
    assert PRIVATE not in str(collector.spans()) + server.log.text


PROGRAM = """
import asyncio, contextlib, logging, sys
from opentelemetry import trace
from tabyard import Tabyard
from tabyard.errors import TabyardError

async def main():
    with trace.get_tracer("program").start_as_current_span("job"):
        async with Tabyard() as yard:
            await yard.open_page(sys.argv[1])
            with contextlib.suppress(TabyardError):
                await yard.click(sys.argv[1], session="none")

handler = logging.StreamHandler(sys.stdout)
handler.addFilter(lambda record: record.msg == "call")
handler.setFormatter(logging.Formatter("%(tool)s %(outcome)s"))
logging.getLogger("tabyard").addHandler(handler)
logging.getLogger("tabyard").setLevel("INFO")
asyncio.run(main())
"""


def test_each_call_of_the_python_api_is_one_span_under_the_callers_and_one_record(home, site):
    command = [INSTRUMENT, sys.executable, "-c", PROGRAM, site.page("<p>Text</p>", f"/{PRIVATE}")]
    with Collector() as collector:
        done = subprocess.run(
            command, env=environment_in(home, **collector.environment), capture_output=True, text=True
        )
    assert (done.stdout, done.stderr) == ("open_page ok\nclick no_page\n", "")
    job, *spans = collector.spans()
    assert [(span.name, facts_of(span)["outcome"], span.status.code == FAILED) for span in spans] == [
        ("tools/call open_page", "ok", False),
        ("tools/call click", "no_page", True),
    ]
    assert {span.parent_span_id for span in spans} == {job.span_id}
    assert PRIVATE not in str(spans)
