"""Prometheus metrics, and logs as JSON lines. Neither holds page text, URLs or arguments."""

import logging
import os
import queue
import threading
from contextlib import suppress

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_MAX_QUEUED_LINES = 5000
_FLUSH_S = 1

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)

CALLS = Counter("tabyard_calls", "Calls, by tool and by ok or error code.", ["tool", "outcome"], registry=REGISTRY)
CALL_SECONDS = Histogram(
    "tabyard_call_seconds",
    "How long calls took, waiting included.",
    ["tool"],
    buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60),
    registry=REGISTRY,
)
TOKENS = Counter("tabyard_tokens_returned", "Estimated tokens of the replies' text.", ["tool"], registry=REGISTRY)
MODEL_TOKENS = Counter("tabyard_model_tokens", "Tokens that the model read and wrote.", registry=REGISTRY)
SESSIONS = Gauge("tabyard_sessions", "Session slots in use.", registry=REGISTRY)
PARKED = Gauge("tabyard_parked_sessions", "Idle sessions that are kept without a browser.", registry=REGISTRY)
EXPIRED = Counter("tabyard_sessions_expired", "Sessions that ended by age, or for lack of room.", registry=REGISTRY)
QUEUE = Gauge("tabyard_queue_length", "New sessions that wait for a slot.", registry=REGISTRY)
QUEUE_SECONDS = Histogram("tabyard_queue_seconds", "How long new sessions waited for a slot.", registry=REGISTRY)
BROWSERS = Gauge("tabyard_browsers", "Browser processes: starting, ready or draining.", ["state"], registry=REGISTRY)
BROWSER_MEMORY = Gauge("tabyard_browser_memory_bytes", "Private memory of all browsers.", registry=REGISTRY)
SPARES = Gauge("tabyard_spare_sessions", "Sessions that are ready to be claimed.", registry=REGISTRY)
_CRASHES = Counter(
    "tabyard_crashes",
    "Pages and browsers lost: page_crash, page_hang, page_memory, page_cpu, browser_crash or browser_hang.",
    ["kind"],
    registry=REGISTRY,
)
TRAFFIC = Counter("tabyard_traffic_bytes", "Bytes that the egress proxy carried.", registry=REGISTRY)
TASKS = Gauge("tabyard_tasks", "The event loop's tasks. Steady growth would be a leak.", registry=REGISTRY)

# A program that uses the Python API decides for itself where records go.
logging.getLogger("tabyard").addHandler(logging.NullHandler())


def count_crash(kind: str) -> None:
    _CRASHES.labels(kind).inc()
    logging.getLogger(__name__).warning("crash", extra={"kind": kind})


class _StderrHandler(logging.Handler):
    """A log handler that drops lines rather than block, since an MCP client need not read standard error."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: queue.Queue[bytes] = queue.Queue(_MAX_QUEUED_LINES)
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(queue.Full):
            self._lines.put_nowait(f"{self.format(record)}\n".encode())

    def close(self) -> None:
        with suppress(queue.Full):
            self._lines.put_nowait(b"")
        self._writer.join(_FLUSH_S)
        super().close()

    def _write(self) -> None:
        with suppress(OSError):
            while line := self._lines.get():
                while line:
                    line = line[os.write(2, line) :]


def log_to_stderr(level: str) -> None:
    from pythonjsonlogger.json import JsonFormatter

    handler = _StderrHandler()
    names = {"levelname": "level", "name": "logger", "message": "event"}
    handler.setFormatter(JsonFormatter(list(names), rename_fields=names, timestamp="time"))
    # Other libraries' debug lines would hold whole messages, with whatever was typed.
    logging.getLogger().addHandler(handler)
    logging.getLogger().setLevel(logging.ERROR if level == "error" else logging.WARNING)
    logging.getLogger("tabyard").setLevel(level.upper())
    logging.captureWarnings(True)
