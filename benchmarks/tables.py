"""python -m benchmarks.tables [--only file|grids|pagers ...] [--rows 5000] [--columns 30]

Reads large tables with `extract_table`, and compares each with its source data. `grids` needs `make widget-zoo`, and
`pagers` installs Gitea and Datasette. The exit status is 1 if a table differs or a target is missed.
"""

import argparse
import json
import re
import sqlite3
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from benchmarks import isolation
from benchmarks.errors import SetupError
from benchmarks.install import HERE
from benchmarks.jobs.apps import datasette, gitea
from benchmarks.processes import ProcessTree, become_subreaper
from tests.apps.widget_zoo import Zoo
from tests.support.agent import Agent, serving
from tests.support.site import Site

_LIBRARIES = ("ag", "mui", "antd", "handsontable", "tanstack", "window")
_APPS = {"gitea": gitea, "datasette": datasette}
_MAX_SHARE_OF_OPENING = 2
_MAX_GROWTH = 12

# A line of the report, and whether it is as it should be.
Finding = tuple[str, bool]


def _read_whole(agent: Agent, **arguments: object) -> tuple[list[dict[str, str]], dict[str, Any], int]:
    """The rows of the current page's table, the last reply, and the number of calls."""
    calls = 0
    while True:
        reply = json.loads(agent.extract_table(file="rows.json", format="json", **arguments))
        calls += 1
        if reply["next_offset"] is None:
            return json.loads(Path(reply["path"]).read_text(encoding="utf-8")), reply, calls


def _cells(rows: int, columns: int) -> list[list[str]]:
    return [[f"r{row}c{column}" for column in range(columns)] for row in range(rows)]


def _to_file(agent: Agent, tree: ProcessTree) -> Iterator[Finding]:
    opening, saving = {}, {}
    with Site() as site:
        for size in (2000, 20_000):
            cells = _cells(size, 8)
            head = "<tr>" + "".join(f"<th>H{column}" for column in range(8))
            url = site.page("<table>" + head + "".join("<tr><td>" + "<td>".join(row) for row in cells))
            agent.open(site.page("<p>Empty"))
            began = tree.cpu_seconds()
            agent.open(url)
            opened = tree.cpu_seconds()
            rows, reply, _ = _read_whole(agent)
            opening[size], saving[size] = opened - began, tree.cpu_seconds() - opened
            is_exact = reply["complete"] and [list(row.values()) for row in rows] == cells
            yield f"{size:,} rows by 8: {opening[size]:.1f} CPU s to open, {saving[size]:.1f} to save", is_exact
    share, growth = saving[20_000] / opening[20_000], saving[20_000] / saving[2000]
    yield f"Saving takes {share:.2f} times the CPU time of opening", share <= _MAX_SHARE_OF_OPENING
    yield f"Ten times the rows cost {growth:.1f} times as much", growth <= _MAX_GROWTH


def _grids(agent: Agent, tree: ProcessTree, home: Path, options: argparse.Namespace) -> Iterator[Finding]:
    with Zoo(home) as zoo:
        for library in options.libraries:
            agent.open(zoo.url("virtual_tables", f"{library}-{options.rows}-{options.columns}"))
            agent.wait_for(selector="r0c0", condition="text")
            began = tree.cpu_seconds()
            # The free edition of MUI's grid always has pages.
            rows, reply, calls = _read_whole(agent, all_pages=library == "mui")
            is_exact = [list(row.values()) for row in rows] == _cells(options.rows, options.columns)
            cost = f"{calls} calls, {tree.cpu_seconds() - began:.0f} CPU s"
            yield f"{library}: {len(rows):,} rows in {cost}; {reply['reason']}", is_exact and reply["complete"]


def _install_apps() -> None:
    for name, app in _APPS.items():
        app.install(HERE / ".peers" / name)


def _pagers(agent: Agent, home: Path) -> Iterator[Finding]:
    (home / "uploads").mkdir(exist_ok=True)
    for name, app in _APPS.items():
        with app.running(HERE / ".peers" / name, home) as jobs:
            origin = re.findall(r"http://[\d.:]+", jobs[0].goal)[0]
            agent.open(origin + ("/keeper/irrigation/issues" if app is gitea else "/birds/sightings"))
            rows, reply, _ = _read_whole(agent, all_pages=True)
        if app is gitea:
            with closing(sqlite3.connect(home / "gitea/data/gitea.db")) as database:
                issues = database.execute("select `index`, name from issue order by id desc").fetchall()
            texts = [" ".join(row.values()) for row in rows]
            is_exact = len(texts) == len(issues) and all(
                title in text and re.search(rf"#{number}\b", text)
                for (number, title), text in zip(issues, texts, strict=True)
            )
        else:
            with closing(sqlite3.connect(home / "birds.db")) as database:
                stored = [list(map(str, row)) for row in database.execute("select * from sightings")]
            is_exact = [list(row.values()) for row in rows] == stored
        yield f"{name}: {len(rows):,} rows; {reply['reason']}", is_exact and reply["complete"]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tables", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=["file", "grids", "pagers"], default=["file", "grids", "pagers"])
    parser.add_argument("--libraries", nargs="+", choices=_LIBRARIES, default=_LIBRARIES)
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--columns", type=int, default=30)
    options = parser.parse_args()
    try:
        isolation.enter("benchmarks.tables", _install_apps if "pagers" in options.only else lambda: None)
    except SetupError as error:
        print(error, file=sys.stderr)
        return 2
    become_subreaper()
    has_failed = False
    with tempfile.TemporaryDirectory() as folder, ProcessTree() as tree:
        home = Path(folder)
        with serving(home, "--log-level", "error") as agent:
            parts = {
                "file": _to_file(agent, tree),
                "grids": _grids(agent, tree, home, options),
                "pagers": _pagers(agent, home),
            }
            for line, is_right in (finding for name in options.only for finding in parts[name]):
                print("ok    " if is_right else "FAILED", line, flush=True)
                has_failed |= not is_right
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
