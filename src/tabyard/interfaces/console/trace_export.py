"""Exports a trace as one HTML file, with no script in it."""

import json
from datetime import UTC, datetime
from html import escape
from importlib.resources import files

from tabyard.core.json_types import Json
from tabyard.core.untrusted_text import count, readable

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"


def trace_as_html(trace: Json) -> str:
    style = "".join((files(__package__) / "static" / f"{name}.css").read_text("utf-8") for name in ("base", "timeline"))
    began = datetime.fromtimestamp(trace["began"], UTC)
    facts = f"{began:%Y-%m-%d %H:%M} UTC · {count(trace['calls'], 'call')} · about {trace['tokens']:,} tokens"
    return readable(
        f'<!doctype html><html lang="en"><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f'<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(trace['session'])} · Tabyard trace</title><style>{style}</style>"
        f'<body class="trace"><h1>Session {escape(trace["session"])}</h1><p class="muted">{facts}</p>'
        f'<ol class="timeline">{"".join(map(_entry, trace["entries"]))}</ol>\n'
    )


def _entry(entry: Json) -> str:
    """One call's HTML, in the same markup as timeline.js makes."""
    is_person = entry["tool"] == "person"
    outcome = entry["outcome"] or "unfinished"
    # Traces that an earlier version stored have no steps, targets or approvals.
    steps, approvals = entry.get("steps", []), entry.get("approvals", [])
    facts = [f"{datetime.fromtimestamp(entry['began'], UTC):%H:%M:%S}", f"{entry['ms']:,} ms"]
    if not is_person:
        facts.append(count(entry["tokens"], "token"))
    badges = [] if outcome == "ok" else [outcome]
    if entry["blocked"]:
        badges.append(f"{len(entry['blocked'])} blocked")
    picture = f'<img alt="The page after this call" src="data:image/jpeg;base64,{escape(entry["picture"])}">'
    blocked = "".join(f"<li>{escape(each)}</li>" for each in entry["blocked"])
    head = [
        f"<b>{'A person took over' if is_person else escape(entry['tool'])}</b>",
        *(f'<span class="badge">{escape(badge)}</span>' for badge in badges),
        _approval_badge(approvals),
        f'<span class="facts">{" · ".join(facts)}</span>',
        _subject(entry),
    ]
    body = [
        *map(_approval, approvals),
        f'<p class="address">{escape(entry["url"])}</p>' if entry["url"] else "",
        f"<pre>{escape(entry['reply'])}</pre>" if entry["reply"] else "",
        f'<ul class="blocked" aria-label="Blocked requests">{blocked}</ul>' if blocked else "",
        picture if entry["picture"] else "",
    ]
    kind = "person" if is_person else "ok" if outcome == "ok" else "failed"
    details = f"<details open><summary>{''.join(head)}</summary><div>{''.join(body)}</div></details>"
    rows = f'<ol class="steps" aria-label="Steps">{"".join(map(_step, steps))}</ol>' if steps else ""
    return f'<li class="{kind}">{details}{rows}</li>'


def _step(step: Json) -> str:
    badge = "" if step["outcome"] == "ok" else f'<span class="badge bad">{escape(step["outcome"])}</span>'
    head = f"<b>{step['number']}. {escape(step['tool'])}</b>{badge}{_approval_badge(step['approvals'])}"
    return f"<li>{head}{_subject(step)}</li>"


def _subject(row: Json) -> str:
    """What a call or a step acted on, and its arguments."""
    arguments = " ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in row["arguments"].items())
    targets = f'<span class="targets">{escape(", ".join(row.get("targets", [])))}</span>'
    return f'{targets}<span class="arguments">{escape(row.get("label") or arguments)}</span>'


def _approval_badge(approvals: list[Json]) -> str:
    if not approvals:
        return ""
    if all(each["given"] for each in approvals):
        return '<span class="badge good">approved</span>'
    return '<span class="badge bad">not approved</span>'


def _approval(approval: Json) -> str:
    verdict = "A person approved" if approval["given"] else "Not approved"
    return f'<p class="approval">{verdict}: {escape(approval["of"])}</p>'
