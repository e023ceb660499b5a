"""One log line, one span and the metrics for each call."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from opentelemetry import trace

from tabyard.core import telemetry
from tabyard.core.token_estimate import estimate
from tabyard.errors import TabyardError

logger = logging.getLogger(__name__)
_tracer = trace.get_tracer("tabyard")


@dataclass
class CallRecord:
    """What the log line says of a call besides its tool and outcome. `text` is the reply or the error."""

    session: str = ""
    text: str = ""
    # Callers choose these names, so the metrics count them all as one.
    flow: str = ""


@contextmanager
def observe(
    tool: str, caller: str, record: CallRecord, has_span: bool, on_end: Callable[[dict[str, Any]], None]
) -> Iterator[None]:
    """Times a call and logs how it ends. With `has_span`, the interface has started its span, as the MCP SDK does."""
    outcome, began = "ok", time.monotonic()
    with (
        nullcontext(trace.get_current_span())
        if has_span
        else _tracer.start_as_current_span(f"tools/call {tool}", record_exception=False, set_status_on_exception=False)
    ) as span:
        try:
            yield
        except TabyardError as error:
            outcome, record.text = error.code, str(error)
            raise
        except asyncio.CancelledError:
            outcome = "cancelled"
            raise
        except Exception:
            outcome = TabyardError.code
            raise
        finally:
            seconds, tokens = time.monotonic() - began, round(estimate(record.text))
            tool = "flow" if record.flow else tool
            telemetry.CALLS.labels(tool, outcome).inc()
            telemetry.CALL_SECONDS.labels(tool).observe(seconds)
            telemetry.TOKENS.labels(tool).inc(tokens)
            facts: dict[str, str | int] = {"tool": tool, "caller": caller, "session": record.session}
            facts |= {"outcome": outcome, "tokens": tokens}
            facts |= {"flow": record.flow} if record.flow else {}
            span.set_attributes({f"tabyard.{name}": value for name, value in facts.items()})
            if outcome != "ok":
                span.set_status(trace.StatusCode.ERROR, outcome)
            if (context := span.get_span_context()).is_valid:
                facts["trace_id"] = trace.format_trace_id(context.trace_id)
            facts["ms"] = round(seconds * 1000)
            logger.info("call", extra=facts)
            on_end(facts)
