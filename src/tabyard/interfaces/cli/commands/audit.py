"""Reads the audit log."""

import json
import re
from collections import deque
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import click

from tabyard.core.settings import Settings
from tabyard.core.untrusted_text import count
from tabyard.interfaces.cli.command_group import json_flag
from tabyard.interfaces.cli.output import note, say
from tabyard.interfaces.cli.setting_flags import SettingsCommand
from tabyard.runtime.dispatch.listeners.audit_log import VERSION, lines_of

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def _moment(text: str) -> datetime:
    if ago := re.fullmatch(r"(\d{1,5})([smhd])", text):
        return datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("write it like 30m, 12h, 7d, 2031-03-04 or 2031-03-04T14:30") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


@click.command(params=[json_flag()], cls=SettingsCommand)
@click.option("--caller", help="Only this caller: local, or ISSUER#SUBJECT.")
@click.option("--session", help="Only this session.")
@click.option("--tool", help="Only this tool.")
@click.option("--outcome", help="Only ok, error for any failure, or one error code.")
@click.option("--url", help="Only calls whose page's URL contains this.")
@click.option("--blocked", is_flag=True, help="Only calls with a blocked request, or that were blocked.")
@click.option("--since", type=_moment, metavar="TIME", help="Such as 30m, 7d or 2031-03-04T14:30 (UTC).")
@click.option("--until", type=_moment, metavar="TIME", help="Likewise.")
@click.option("--last", type=click.IntRange(1), help="Only the last so many.")
def audit(settings: Settings, as_json: bool, last: int | None, **filters: Any) -> None:
    """Show the logged calls, oldest first."""
    matching = (record for record in _records(settings) if _matches(record, **filters))
    shown = 0
    for record in deque(matching, last) if last else matching:
        say(json.dumps(record) if as_json else _line(record))
        shown += 1
    if not shown:
        note("No logged call matches.")


def _records(settings: Settings) -> Iterator[dict[str, Any]]:
    unread = 0
    for line in lines_of(settings):
        try:
            record = json.loads(line)
            is_known = record["version"] == VERSION and _line(record) and datetime.fromisoformat(record["time"])
        except (ValueError, KeyError, TypeError):
            is_known = False
        if is_known:
            yield record
        else:
            unread += 1
    if unread:
        note(f"Left out {count(unread, 'line')}: damaged, or from a newer Tabyard.")


def _matches(record: dict[str, Any], **wanted: Any) -> bool:
    time, outcome = datetime.fromisoformat(record["time"]), record["outcome"]
    return all(
        (
            wanted["caller"] in (None, record["caller"]),
            wanted["session"] in (None, record["session"]),
            wanted["tool"] is None or wanted["tool"].replace("-", "_") == record["tool"],
            wanted["outcome"] in (None, outcome) or (wanted["outcome"] == "error" and outcome != "ok"),
            (wanted["url"] or "") in (record["url"] or ""),
            not wanted["blocked"] or record["blocked"] or outcome == "blocked",
            (wanted["since"] or time) <= time <= (wanted["until"] or time),
        )
    )


def _line(record: dict[str, Any]) -> str:
    """One call as a line. What a caller or a page chose is written as JSON, so that it cannot steer the terminal."""
    caller, session, url, arguments, blocked = (
        json.dumps(record[key]) for key in ("caller", "session", "url", "arguments", "blocked")
    )
    words = [record["time"], caller, session, record["tool"], record["outcome"], f"{record['ms']}ms", url, arguments]
    return " ".join([*words, f"blocked={blocked}"] if record["blocked"] else words)
