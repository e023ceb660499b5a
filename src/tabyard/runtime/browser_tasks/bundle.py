"""The scripts that run a task, joined for each place."""

import json
from functools import cache
from importlib.resources import files


def _function(name: str) -> str:
    return (
        (files("tabyard.runtime.browser_tasks") / "scripts" / f"{name}.js")
        .read_text(encoding="utf-8")
        .strip()
        .rstrip(";")
    )


def _runner() -> str:
    """A function from a task's code to the object that runs it."""
    return f"({_function('runner')}\n)({json.dumps(_function('fragment'))})"


@cache
def holder() -> str:
    return f"({_function('holder')}\n)({_runner()})"


@cache
def bridge() -> str:
    return f"({_function('bridge')}\n)({_runner()});\n"
