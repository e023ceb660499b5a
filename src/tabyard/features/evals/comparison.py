"""Runs every task for each model and engine, and sets the results side by side."""

import asyncio
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tabyard.core.call_context import LOCAL_CALLER
from tabyard.core.settings import Settings
from tabyard.features.evals.tasks import EvalTask
from tabyard.features.evals.trials import Trial, TrialResult
from tabyard.runtime.dispatch.dispatcher import Dispatcher


@dataclass
class Contender:
    """One model on one engine, with its results. Its fields are the keys of `tabyard eval --json`."""

    model: str | None
    engine: str
    verdicts: list[TrialResult]
    tokens: int
    # In US dollars; None if the model's price is not known.
    cost: float | None

    @property
    def label(self) -> str:
        return f"{self.model or 'no model'}, {self.engine}"


async def run_trials(
    settings: Settings, tasks: list[EvalTask], folder: Path, parallel: int, report: Callable[[TrialResult], None]
) -> Contender:
    dispatcher = Dispatcher(settings)
    queue = iter(enumerate(tasks))
    verdicts: dict[int, TrialResult] = {}

    async def work(session: str) -> None:
        for number, task in queue:
            verdicts[number] = await Trial(dispatcher, task, session, folder).run()
            report(verdicts[number])

    workers = [asyncio.create_task(work(f"trial-{n + 1}")) for n in range(min(parallel, settings.max_sessions))]
    try:
        await asyncio.gather(*workers)
        usage = dispatcher.sessions.account(LOCAL_CALLER).usage
    finally:
        for worker in workers:
            worker.cancel()
        await asyncio.wait(workers)
        await dispatcher.close()
    ordered = [verdicts[number] for number in sorted(verdicts)]
    return Contender(settings.model, settings.engine, ordered, usage.tokens, usage.cost if usage.is_priced else None)


def side_by_side(contenders: list[Contender]) -> str:
    """The results as a Markdown table, with a column for each contender."""

    def score(verdicts: list[TrialResult]) -> str:
        return f"{sum(verdict.passed for verdict in verdicts)}/{len(verdicts)}"

    def row(name: str, cell: Callable[[Contender], str]) -> list[str]:
        return [name, *map(cell, contenders)]

    names = dict.fromkeys(verdict.task for verdict in contenders[0].verdicts)
    rows = [
        row("Task", lambda each: each.label),
        *([name, *(score([v for v in each.verdicts if v.task == name]) for each in contenders)] for name in names),
        row("Passed", lambda each: f"{score(each.verdicts)} ({statistics.mean(v.passed for v in each.verdicts):.1%})"),
        row("Median seconds", lambda each: f"{statistics.median(v.seconds for v in each.verdicts):.2f}"),
        row("Model tokens", lambda each: f"{each.tokens:,}"),
        row("Cost", lambda each: "unknown" if each.cost is None else f"${each.cost:.4f}"),
    ]
    rows = [[" ".join(cell.split()).replace("|", "\\|") for cell in cells] for cells in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, cells, widths)) + " |" for cells in rows)
