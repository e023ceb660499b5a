"""The tables that set the servers side by side."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from statistics import median
from typing import Any

from benchmarks.measures.actions import CLICKS, FORMS
from benchmarks.measures.apps import LOADS
from benchmarks.measures.reference import SCREENSHOTS
from benchmarks.measures.start import STARTS
from benchmarks.peers import Tabyard
from benchmarks.peers.base import SESSIONS
from benchmarks.report.spread import with_spread
from benchmarks.report.table import table, yes_no
from benchmarks.run import Plan, Results


@dataclass(frozen=True)
class Row:
    label: str
    measurement: str
    figure: Callable[[Any], float | str]  # a number gets a ratio; text is shown as it is
    decimals: int = 0


def blocks(plan: Plan, results: Results) -> Iterator[str]:
    sections = {
        "The corpus": _corpus_rows(),
        "The corpus: ms to a view of the main content": [_visit_row(name, "ms", 0) for name in plan.corpus_pages],
        "The corpus: CPU s until loaded whole": [_visit_row(name, "cpu_seconds", 2) for name in plan.corpus_pages],
        "Fixed costs and actions": _fixed_rows(plan),
        "Open a saved page and observe it": _page_rows(plan),
        "Open a script-heavy app (React with MUI) and observe it": [
            Row(f"ms (median of {LOADS})", "apps", lambda r: r.ms),
            Row("CPU ms", "apps", lambda r: r.cpu_ms),
            Row("PSS, MiB", "apps", lambda r: r.memory.pss_mib),
        ],
        "Django admin: log in, add an order, filter, read the rows": _django_rows(),
    }
    for title, rows in sections.items():
        if taken := [row for row in rows if results.attempted(row.measurement)]:
            yield f"## {title}"
            peers = [peer for peer in plan.peers if any(_cell(row, peer, results) for row in taken)]
            yield table(["", *peers], ([row.label, *(_cell(row, peer, results) for peer in peers)] for row in taken))


def _cell(row: Row, peer: str, results: Results) -> str:
    values, ours = (
        {number: row.figure(figures) for number, figures in results.by_round(row.measurement, name).items()}
        for name in (peer, Tabyard.name)
    )
    if not values:
        return "failed" if peer in results.failures.get(row.measurement, {}) else ""
    if any(isinstance(value, str) for value in values.values()):
        return ", ".join(dict.fromkeys(values.values()))
    spec = f",.{row.decimals}f"
    ratios = [value / ours[number] for number, value in values.items() if ours.get(number)]
    if peer == Tabyard.name or not ratios:
        return with_spread(values.values(), spec)
    return f"{median(values.values()):{spec}} ({with_spread(ratios, '.2f', 'x')})"


def _corpus_rows() -> list[Row]:
    return [
        Row("CPU total, s", "corpus", lambda r: r.cpu_seconds, 1),
        Row("PSS, mean of the pages, MiB", "corpus", lambda r: r.mean_pss_mib),
        Row("PSS, highest, MiB", "corpus", lambda r: max(visit.pss_mib for visit in r.pages.values())),
        Row("processes, most", "corpus", lambda r: str(max(visit.processes for visit in r.pages.values()))),
        Row("open and view, ms p50", "corpus", lambda r: r.median_ms),
        Row("open and view, ms total", "corpus", lambda r: sum(visit.ms for visit in r.pages.values())),
        Row("first views without the main content", "corpus", lambda r: str(r.early_views)),
        Row("tokens p50", "corpus", lambda r: median(visit.tokens for visit in r.pages.values())),
        Row("load average", "corpus", lambda r: f"{r.load_average:.1f}"),
    ]


def _visit_row(page: str, figure: str, decimals: int) -> Row:
    return Row(page, "corpus", lambda r: getattr(r.pages[page], figure), decimals)


def _fixed_rows(plan: Plan) -> list[Row]:
    page = plan.reference_page and plan.reference_page.stem
    return [
        Row("tools", "start", lambda r: str(r.tools)),
        Row("tool list, tokens", "start", lambda r: r.tool_list_tokens),
        Row("server instructions, tokens", "start", lambda r: f"{r.instruction_tokens:,}"),
        Row(f"spawn to first observation, ms (median of {STARTS})", "start", lambda r: r.ms),
        Row("spawn to first observation, CPU ms", "start", lambda r: r.cpu_ms),
        Row(f"PSS with {page} open, MiB", "reference", lambda r: r.memory.pss_mib),
        Row("of which anonymous and shared", "reference", lambda r: r.memory.anonymous_mib),
        Row(f"click + observation, ms (p50 of {CLICKS})", "actions", lambda r: r.click.ms, 1),
        Row("click + observation, CPU ms", "actions", lambda r: r.click.cpu_ms, 1),
        Row("click + observation, tokens", "actions", lambda r: r.click.tokens),
        Row("click + observation, calls", "actions", lambda r: f"{r.click.calls:.2g}"),
        Row("clicks whose result was visible", "actions", lambda r: f"{r.clicks_visible}/{CLICKS}"),
        Row(f"6 fields + submit, ms (median of {FORMS})", "actions", lambda r: r.form.ms),
        Row("6 fields + submit, CPU ms", "actions", lambda r: r.form.cpu_ms),
        Row("6 fields + submit, tokens", "actions", lambda r: r.form.tokens),
        Row("6 fields + submit, calls", "actions", lambda r: f"{r.form.calls:.2g}"),
        Row("forms that the server received", "actions", lambda r: f"{r.forms_received}/{FORMS}"),
        Row(f"screenshot of {page}, ms (median of {SCREENSHOTS})", "reference", lambda r: r.screenshot.ms),
        Row("load average during actions", "actions", lambda r: f"{r.load_average:.1f}"),
        Row(f"{SESSIONS} sessions, PSS MiB", "sessions", lambda r: r.pss_mib),
        Row("of which anonymous and shared", "sessions", lambda r: r.anonymous_mib),
        Row(f"{SESSIONS} sessions, processes", "sessions", lambda r: str(r.processes)),
    ]


def _page_rows(plan: Plan) -> list[Row]:
    return [
        Row("pages ok", "pages", lambda r: f"{len(r.tokens)}/{len(plan.pages)}"),
        Row("tokens p50", "pages", lambda r: median(r.tokens.values())),
        Row("tokens p90", "pages", lambda r: _p90(r.tokens.values())),
        Row("tokens max", "pages", lambda r: max(r.tokens.values())),
        Row("tokens total", "pages", lambda r: sum(r.tokens.values())),
        Row("pages over 25,000 tokens", "pages", lambda r: str(sum(n > 25_000 for n in r.tokens.values()))),
        Row("ms p50", "pages", lambda r: median(r.ms.values())),
        Row("pages a second, one after another", "pages", lambda r: 1000 * len(r.ms) / sum(r.ms.values()), 1),
        Row("CPU total, s", "pages", lambda r: r.cpu_seconds, 1),
        Row("PSS after the pages, MiB", "pages", lambda r: r.memory.pss_mib),
        Row("of which anonymous and shared", "pages", lambda r: r.memory.anonymous_mib),
        Row("load average", "pages", lambda r: f"{r.load_average:.1f}"),
    ]


def _django_rows() -> list[Row]:
    return [
        Row("calls", "django", lambda r: r.calls),
        Row("tokens", "django", lambda r: r.tokens),
        Row("of which to fill and save (100-row list)", "django", lambda r: r.save_tokens),
        Row("of which to filter and read", "django", lambda r: r.filter_tokens),
        Row("ms, with the browser's launch", "django", lambda r: r.ms),
        Row('saw "added successfully"', "django", lambda r: yes_no(r.saw_success)),
        Row("order is in the database", "django", lambda r: yes_no(r.in_database)),
        Row("rows read", "django", lambda r: f"{r.rows_read}/{r.rows}"),
    ]


def _p90(values: Iterable[int]) -> int:
    ordered = sorted(values)
    return ordered[math.ceil(0.9 * len(ordered)) - 1]
