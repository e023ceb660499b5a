"""The project's targets, each with its figure. Speed or brevity counts only when the work was done."""

from collections.abc import Iterator
from statistics import mean, median

from benchmarks.measures.actions import CLICKS, Actions
from benchmarks.measures.command_line import CommandLine
from benchmarks.measures.django_admin import DjangoTask
from benchmarks.measures.start import Start
from benchmarks.measures.views import Views
from benchmarks.peers import Playwright, Tabyard
from benchmarks.processes import Memory
from benchmarks.report import endurance_targets, engines, lead, script_targets
from benchmarks.report.table import table, yes_no
from benchmarks.report.target import AnyTarget, Target, Verdict, at_most_times
from benchmarks.run import Results

_COMPLETE = 0.99  # not 100%, because the census also counts some text that a person cannot see


def blocks(results: Results) -> Iterator[str]:
    yield "## Targets"
    taken = [target for target in _TARGETS if results.attempted(target.measurement)]
    yield table(["target", "figure", "result"], ([target.wording, *_outcome(target, results)] for target in taken))


def _outcome(target: AnyTarget, results: Results) -> tuple[str, str]:
    if target.ours in results.failures.get(target.measurement, {}):
        return "failed", "missed"
    if not (verdict := target.verdict(results)):
        return "", "not measured"
    figure, met = verdict
    rounds = results.by_round(target.measurement, target.ours).values()
    if failed_pages := {page for figures in rounds for page in getattr(figures, "failures", ())}:
        return f"{figure}; pages that failed: {len(failed_pages)}", "missed"
    return figure, "met" if met else "missed"


def _at_most(value: float, limit: int) -> Verdict:
    return f"{value:,.0f}", value <= limit


def _tool_list(start: Start) -> Verdict:
    return _at_most(start.tool_list_tokens, 1800)


def _default_view(views: Views) -> Verdict:
    return _at_most(max(page.default_tokens for page in views.pages.values()), 2200)


def _lead(views: Views) -> Verdict:
    held = [main.holds_lead for main in views.main_contents().values()]
    return (f"{sum(held)} of {len(held)}", 10 * sum(held) >= 9 * len(held)) if held else None


def _whole_page(views: Views) -> Verdict:
    return _at_most(median(page.whole_tokens for page in views.pages.values()), 4800)


def _completeness(views: Views) -> Verdict:
    complete = [min(page.word_share, page.control_share) >= _COMPLETE for page in views.pages.values()]
    return f"{sum(complete)} of {len(complete)} pages", all(complete)


def _main_text(views: Views) -> Verdict:
    scores = [main.f1 for main in views.main_contents().values()]
    return (f"{mean(scores):.3f}", mean(scores) >= 0.95) if scores else None


def _click_reply(actions: Actions) -> Verdict:
    figure = f"{actions.click.max_tokens}; {actions.clicks_visible}/{CLICKS} visible"
    return figure, actions.click.max_tokens <= 40 and actions.clicks_visible == CLICKS


def _session_memory(ours: Memory, theirs: Memory) -> Verdict:
    return at_most_times(0.75, ours.pss_mib, theirs.pss_mib, "MiB")


def _django(task: DjangoTask) -> Verdict:
    done = task.saw_success and task.in_database and task.rows_read == task.rows
    figure = f"{task.calls} calls, {task.tokens:,} tokens; done and seen: {yes_no(done)}"
    return figure, done and task.calls <= 7 and task.tokens <= 4500


def _command_line(command: CommandLine) -> Verdict:
    figure = f"{command.ms:.0f} ms; {command.clicks_visible}/{CLICKS} visible"
    return figure, command.ms <= 150 and command.clicks_visible == CLICKS


_TARGETS: list[AnyTarget] = [
    Target("The core tool list is at most 1,800 tokens", "start", _tool_list),
    Target("No default view is above 2,200 tokens", "views", _default_view),
    Target("The default view holds the main content's first 150 words on 90% of the pages", "views", _lead),
    Target("The whole page by cursor has a median of at most 4,800 tokens", "views", _whole_page),
    Target("The whole page has all visible text and controls (99% of each, on every page)", "views", _completeness),
    Target("`get_text` has a mean word F1 of at least 0.95", "views", _main_text),
    Target("The reply to a click on a counter is at most 40 tokens", "actions", _click_reply),
    Target("The Django task takes at most 7 calls and 4,500 tokens, with the success message seen", "django", _django),
    Target("A command-line call to a running background process takes at most 150 ms", "command_line", _command_line),
    Target(
        "Ten sessions take at most 0.75 of Playwright MCP's memory",
        "sessions",
        _session_memory,
        (Tabyard.name, Playwright.name),
    ),
    *lead.TARGETS,
    *script_targets.TARGETS,
    *engines.TARGETS,
    *endurance_targets.TARGETS,
]
