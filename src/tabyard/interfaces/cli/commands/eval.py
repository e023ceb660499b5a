"""`tabyard eval`: compares models and engines."""

import dataclasses
import fnmatch
from contextlib import ExitStack
from itertools import product
from pathlib import Path

import click

from tabyard.core.settings import Settings
from tabyard.core.untrusted_text import readable
from tabyard.features.evals import miniwob
from tabyard.features.evals.comparison import run_trials, side_by_side
from tabyard.features.evals.tasks import load_tasks
from tabyard.features.evals.trials import TrialResult
from tabyard.features.intent.llm.model_check import check_model
from tabyard.interfaces.cli.command_group import json_flag
from tabyard.interfaces.cli.in_process import run_cancellably
from tabyard.interfaces.cli.output import CommandOutput, to_json
from tabyard.interfaces.cli.progress import progress
from tabyard.interfaces.cli.setting_flags import SettingsCommand

_ENGINES = ("chromium", "lite", "auto", "remote")


def _words(text: str) -> list[str]:
    return list(dict.fromkeys(word.strip() for word in text.split(",") if word.strip()))


@click.command(params=[json_flag()], cls=SettingsCommand)
@click.argument("source", metavar="TASKS")
@click.option("--models", type=_words, metavar="NAME,...", help="Each as for --model, or none; else that setting.")
@click.option("--engines", type=_words, metavar="NAME,...", help="Each as for --engine; else that setting.")
@click.option("--repeat", "--seeds", type=click.IntRange(1, 1000), default=1, help="Runs of each task.")
@click.option("--only", type=_words, metavar="NAME,...", help="Only the tasks of these names; * stands for any text.")
@click.option("--parallel", type=click.IntRange(1, 64), default=1, help="Tasks at a time, if they share no data.")
def eval(
    settings: Settings,
    source: str,
    models: list[str] | None,
    engines: list[str] | None,
    repeat: int,
    only: list[str] | None,
    parallel: int,
    as_json: bool,
) -> CommandOutput:
    """Compare models and engines on your own tasks: a YAML file, or the word miniwob."""
    if invalid := [name for name in engines or () if name not in _ENGINES]:
        raise click.UsageError(f"{invalid[0]} is no engine. Choose from {', '.join(_ENGINES)}.")
    if invalid := [name for name in models or () if name != "none" and ":" not in name and not settings.model_url]:
        raise click.UsageError(f"{invalid[0]} names no provider. Write it as provider:name, or give --model-url.")
    chosen = [None if name == "none" else name for name in models] if models else [settings.model]
    # A cached answer would give one model, or one run, the credit for another's work.
    variants = [
        settings.model_copy(update={"model": model, "engine": engine, "model_cache": False})
        for model, engine in product(chosen, engines or [settings.engine])
    ]
    with ExitStack() as stack:
        path = Path(source).expanduser().absolute()
        if source == "miniwob":
            tasks = stack.enter_context(miniwob.episodes(repeat))
        else:
            tasks = [task for task in load_tasks(path) for _ in range(repeat)]
        tasks = [task for task in tasks if any(fnmatch.fnmatchcase(task.name, name) for name in only or ["*"])]
        if not tasks:
            raise click.UsageError("--only fits no task.")
        advance = stack.enter_context(progress(len(tasks) * len(variants), 0))

        def report(result: TrialResult) -> None:
            outcome = "passed" if result.passed else f"failed, {result.remark.splitlines()[0]}"
            advance(readable(f"{result.task}: {outcome}"), not result.passed)

        async def run() -> CommandOutput:
            # Found out in its turn, an unusable model would cost the results of those before it.
            for variant in variants:
                await check_model(variant)
            contenders = [await run_trials(variant, tasks, path.parent, parallel, report) for variant in variants]
            return CommandOutput(
                to_json(list(map(dataclasses.asdict, contenders))) if as_json else side_by_side(contenders)
            )

        return run_cancellably(run)
