"""One browser task: what is to run, and what the page's reports on it mean."""

import json
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from tabyard.core.json_types import Json
from tabyard.core.settings import MIB
from tabyard.core.untrusted_text import quote
from tabyard.errors import Cancelled, InvalidArgument, ScriptError, Timeout, TooLarge
from tabyard.results import Progress

_MAX_BYTES = 4 * MIB
MAX_TIMEOUT_MS = 600_000
Where = Literal["auto", "tab", "bridge", "blank"]

_LIMIT_TEXT = f"the limit of {_MAX_BYTES // MIB} MiB"


class _TaskReport(BaseModel):
    state: Literal["progress", "done", "failed", "cancelled", "too_large"]
    # The result as JSON, an error, or a progress message.
    text: str = ""
    done: float = 0
    total: float | None = None


@dataclass
class BrowserTask:
    """A function or an HTML fragment to run in a page, and its result once it has run."""

    code: str
    # As JSON.
    payload: str
    timeout_ms: int
    label: str = ""
    where: Where = "auto"
    origin: str | None = None
    on_progress: Callable[[Progress], object] = lambda _: None
    # A tool's author wrote the code, and not an agent.
    is_from_tool_code: bool = False
    id: str = field(default_factory=lambda: secrets.token_hex(12))
    # Set once a page may have begun to run it.
    has_started: bool = False
    ran_in: str = ""
    value: Any = None
    ends_at: float = 0

    def __post_init__(self) -> None:
        if not isinstance(self.code, str) or not self.code.strip():
            raise InvalidArgument("there is no code. Give a function such as (payload) => document.title.")
        if not isinstance(self.timeout_ms, int) or not 1 <= self.timeout_ms <= MAX_TIMEOUT_MS:
            raise InvalidArgument(f"timeout_ms is {self.timeout_ms!r}. Give a whole number from 1 to {MAX_TIMEOUT_MS}.")
        for name, text in (("code", self.code), ("payload", self.payload)):
            if len(text.encode(errors="replace")) > _MAX_BYTES:
                raise TooLarge(f"the {name} is past {_LIMIT_TEXT}. Split the work, or let the task fetch its data.")

    @property
    def is_fragment(self) -> bool:
        return self.code.lstrip().startswith("<")

    @property
    def source(self) -> str:
        """The task's function, as a JavaScript expression."""
        return f"({self.code.rstrip().rstrip(';')}\n)"

    def start_clock(self) -> float:
        self.ends_at = time.monotonic() + self.timeout_ms / 1000
        return self.timeout_ms / 1000

    def run_options(self) -> Json:
        """The options with which the script in the page starts the task."""
        left_ms = max(round((self.ends_at - time.monotonic()) * 1000), 1)
        html = self.code if self.is_fragment else None
        return {"payload": self.payload, "html": html, "label": self.label, "ms": left_ms, "most": _MAX_BYTES}

    def handle_report(self, message: object) -> bool:
        """Returns whether the task is done, or raises its failure. The report is untrusted: a page can forge it."""
        try:
            report = _TaskReport.model_validate(message)
            if report.state == "done" and len(report.text) <= _MAX_BYTES:
                self.value = json.loads(report.text)
                return True
        except (ValidationError, ValueError, RecursionError):
            raise ScriptError("the page's answer is not JSON, or is nested too deeply. Return plain data.") from None
        if report.state == "progress":
            self.on_progress(Progress(report.done, report.total, report.text[:500]))
            return False
        if report.state == "failed":
            raise ScriptError(f"the task failed with {quote(report.text, 500)}. Correct it and try again.")
        if report.state == "cancelled":
            raise Cancelled(f"the page cancelled the task, saying {quote(report.text, 500)}. Ask before repeating it.")
        raise TooLarge(f"the task ran, but its result is past {_LIMIT_TEXT}. Return less.")

    def timeout_error(self) -> Timeout:
        if self.has_started:
            return Timeout(f"the task began, and did not end within {self.timeout_ms} ms. Look before repeating it.")
        return Timeout(f"no page took the task within {self.timeout_ms} ms, so it did not run. Raise timeout_ms.")


def payload_as_json(payload: object) -> str:
    try:
        return json.dumps(payload, allow_nan=False, separators=(",", ":"))
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidArgument(f"the payload is not JSON ({error}). Give plain data.") from None
