"""python -m benchmarks.crawl [--manual DIR] [--kills 2] [--hosts 2000] [--open-files 256] [--only manual|hosts]

The manual is Debian's python3-doc unless another folder is named. All runs in a loopback-only network namespace.
The exit status is 1 if a page is missing or was fetched again after it was saved.
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from benchmarks import isolation
from benchmarks.crawl.hosts import read_hosts
from benchmarks.crawl.manual import crawl_with_kills
from benchmarks.errors import SetupError
from benchmarks.processes import ProcessTree, become_subreaper
from tests.support.command_line import Shell, shell_in


def _measure(name: str, job: Callable[[Shell], Any]) -> Any:
    with tempfile.TemporaryDirectory() as home, shell_in(Path(home)) as shell, ProcessTree() as tree:
        began = time.monotonic()
        result = job(shell)
        print(name, json.dumps(asdict(result), indent=1), flush=True)
        print(f"{time.monotonic() - began:.0f} s, {tree.cpu_seconds():.0f} CPU s", flush=True)
    return result


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.crawl", description=__doc__)
    parser.add_argument("--manual", type=Path, default=Path("/usr/share/doc/python3-doc/html"), metavar="DIR")
    parser.add_argument("--only", choices=["manual", "hosts"])
    parser.add_argument("--engine", default="chromium")
    for name, default in {"kills": 2, "hosts": 2000, "open-files": 256}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    try:
        if options.only != "hosts" and not (options.manual / "index.html").is_file():
            raise SetupError(f"{options.manual} has no index.html. Install python3-doc, or pass a folder as --manual.")
        isolation.enter("benchmarks.crawl")
    except SetupError as error:
        print(error, file=sys.stderr)
        return 2
    become_subreaper()
    # The manual's largest pages are slow on a busy machine.
    flags = ("--engine", options.engine, "--timeout", "180")
    has_failed = False
    if options.only != "hosts":
        manual = _measure("Manual", lambda shell: crawl_with_kills(shell, options.manual, options.kills, *flags))
        has_failed |= bool(manual.missing or manual.fetched_after_saved)
    if options.only != "manual":
        hosts = _measure("Hosts", lambda shell: read_hosts(shell, options.hosts, options.open_files, *flags))
        has_failed |= hosts.saved < hosts.hosts
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
