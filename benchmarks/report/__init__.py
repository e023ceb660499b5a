"""The results as Markdown."""

import json
import os
import platform
import subprocess
from collections.abc import Iterator

import psutil

from benchmarks.install import HERE
from benchmarks.peers import PEERS
from benchmarks.report import comparison, endurance, engines, lead, targets, views
from benchmarks.run import Plan, Results


def describe_run(plan: Plan) -> dict[str, str]:
    """What the figures were measured on."""
    browser = subprocess.run([plan.browser, "--version"], capture_output=True, text=True, check=False).stdout
    pins = json.loads((HERE / "package.json").read_text())["dependencies"]
    pins |= dict(line.split("==") for line in (HERE / "requirements.txt").read_text().split())
    memory_gib = psutil.virtual_memory().total / 2**30
    return {
        "Machine": f"{len(os.sched_getaffinity(0))} cores ({platform.machine()}), {memory_gib:.0f} GiB",
        "Browser": browser.strip() or plan.browser.name,
        "Peers": ", ".join(f"{name} {version}" for name, version in pins.items()),
        "Pages": f"{len(plan.corpus_pages)} of the corpus, {len(plan.pages)} saved",
        "Rounds": str(plan.rounds),
    }


def markdown(plan: Plan, results: Results, context: dict[str, str]) -> str:
    blocks = [
        "# Benchmark",
        "\n".join([*(f"- {key}: {value}" for key, value in context.items()), f"- Run time: {results.seconds:.0f} s"]),
        "A figure such as 2.0x is the ratio to Tabyard's in the same round. A repeated figure is the median of the "
        "rounds, with the lowest and the highest in brackets. Tokens are o200k_base. CPU time and memory cover each "
        "server's whole process tree. Times compare only within one run.",
        "\n".join(f"- **{name}**: {PEERS[name].note}" for name in plan.peers),
        *comparison.blocks(plan, results),
        *views.blocks(results),
        *engines.blocks(results),
        *lead.blocks(results),
        *endurance.blocks(results),
    ]
    if failed := list(failures(results)):
        blocks += ["## Failures", "\n".join(f"- {line}" for line in failed)]
    return "\n\n".join([*blocks, *targets.blocks(results)])


def failures(results: Results) -> Iterator[str]:
    for measurement, errors in results.failures.items():
        for peer, error in errors.items():
            yield f"{peer}, {measurement}: {error}"
    for measurement in ("pages", "views", "soak", "churn"):
        for peer, rounds in results.rounds.get(measurement, {}).items():
            for figures in rounds.values():
                for page, error in figures.failures.items():
                    yield f"{peer}, {measurement}, {page}: {error}"
