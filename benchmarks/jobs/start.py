"""Starts an instance in the background, and writes the driving model's command and brief into its folder."""

import shlex
import subprocess
import sys
import time
from pathlib import Path
from string import Template

from benchmarks.errors import SetupError

SCRIPT_TOOLS = {"tabyard": "run", "playwright": "browser_run_code_unsafe", "devtools": "evaluate_script"}
_HERE = Path(__file__).resolve().parent
# The first start of an app installs it.
_READY_SECONDS = 900


def brief(app: str, server: str, job: Path) -> str:
    """The driving model's instructions. An app's own rules.md takes the place of the common one."""
    own_rules = _HERE / "apps" / app / "rules.md"
    rules = (own_rules if own_rules.is_file() else _HERE / "rules.md").read_text(encoding="utf-8")
    text = (_HERE / "brief.md").read_text(encoding="utf-8").replace("$rules\n", rules)
    return Template(text).substitute(job=job, script_tool=SCRIPT_TOOLS[server])


def start(home: Path, app: str, server: str, group: str) -> str:
    if home.exists() and any(home.iterdir()):
        raise SetupError(f"{home} is not empty. Name a new folder.")
    home.mkdir(parents=True, exist_ok=True)
    root, command = _HERE.parents[1], [sys.executable, "-m", "benchmarks.jobs", str(home)]
    job, log = home / "job", home / "serve.log"
    # `report` would tell the model which jobs passed.
    refusal = '[ "$1" = report ] && echo "Not a command for the model." && exit 2'
    job.write_text(f'#!/bin/sh\n{refusal}\ncd {shlex.quote(str(root))} && exec {shlex.join(command)} "$@"\n')
    job.chmod(0o755)
    (home / "brief.md").write_text(brief(app, server, job), encoding="utf-8")
    with log.open("w") as output:
        process = subprocess.Popen(
            [*command, "serve", app, server, group],
            cwd=root,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    deadline = time.monotonic() + _READY_SECONDS
    while "Ready:" not in log.read_text():
        if process.poll() is not None or time.monotonic() > deadline:
            process.terminate()
            raise SetupError(f"The instance did not start. The end of {log}:\n{log.read_text()[-2000:]}")
        time.sleep(0.2)
    return f"{log.read_text().splitlines()[-1]} Process {process.pid}. The model's brief is {home / 'brief.md'}"
