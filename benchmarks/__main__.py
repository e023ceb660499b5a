"""The command: check the arguments, install the peers, leave the network, measure and report.

The report goes to stdout and progress to stderr. The exit status is 1 if a measurement failed and 2 if the run could
not start; a missed target is a result, not a failure.
"""

import argparse
import json
import shutil
import sys
from collections.abc import Callable, Collection
from dataclasses import asdict
from pathlib import Path

import benchmarks
from benchmarks import isolation, report
from benchmarks.errors import SetupError
from benchmarks.install import install_vocabulary
from benchmarks.peers import PEERS, Tabyard
from benchmarks.run import PARTS, TABYARD_ONLY, Plan, run

_HEADLESS_SHELLS = ("chromium-headless-shell", "chrome-headless-shell", "headless_shell")


def main() -> int:
    options = _parser().parse_args()
    try:
        plan = _plan(options)
        if not isolation.has_reexecuted():
            _install(plan)
            isolation.reexecute(sys.argv[1:])
        isolation.require_loopback_only()
    except SetupError as error:
        print(error, file=sys.stderr)
        return 2
    context = report.describe_run(plan)
    results = run(plan)
    if options.json:
        options.json.write_text(json.dumps({"context": context, **asdict(results)}, indent=1) + "\n")
    print(report.markdown(plan, results, context))
    return 1 if any(report.failures(results)) else 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks", description=benchmarks.__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("--pages", type=Path, required=True, metavar="DIR", help="the folder of saved pages")
    add("--only", type=_some_of(PEERS), default=list(PEERS), metavar="NAME,...", help=", ".join(PEERS))
    add("--parts", type=_some_of(PARTS), default=list(PARTS), metavar="PART,...", help=", ".join(PARTS))
    add("--limit", type=int, metavar="N", help="use only the first N pages")
    add("--json", type=Path, metavar="FILE", help="also write every figure, page by page, to FILE")
    add("--browser", metavar="PATH", help="the headless shell (default: the one on PATH)")
    add("--tabyard", metavar="PATH", help="the tabyard command (default: the one beside this Python)")
    return parser


def _some_of(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        chosen = text.split(",")
        if unknown := [name for name in chosen if name not in known]:
            raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(known)}")
        return [name for name in known if name in chosen]

    return parse


def _plan(options: argparse.Namespace) -> Plan:
    pages = sorted(options.pages.glob("*.html"))
    if not pages:
        raise SetupError(f"{options.pages} holds no .html files. Pass a folder of saved pages as --pages.")
    if options.limit is not None and options.limit < 1:
        raise SetupError("--limit must be at least 1.")
    if options.json and (options.json.is_dir() or not options.json.parent.is_dir()):
        raise SetupError(f"Cannot write {options.json}. Pass a file in an existing folder as --json.")
    browser = next(filter(None, map(shutil.which, [options.browser] if options.browser else _HEADLESS_SHELLS)), None)
    if not browser:
        raise SetupError("No headless shell was found. Install chromium-headless-shell, or pass one as --browser.")
    peers = options.only
    if options.parts == [TABYARD_ONLY]:
        if Tabyard.name not in peers:
            raise SetupError(f"The {TABYARD_ONLY} part measures only Tabyard. Add {Tabyard.name} to --only.")
        peers = [Tabyard.name]
    return Plan(
        peers=peers,
        parts=options.parts,
        pages=pages[: options.limit],
        reference_page=_reference_page(pages),
        browser=Path(browser).absolute(),
        tabyard=Path(options.tabyard or Path(sys.executable).with_name("tabyard")).absolute(),
    )


def _reference_page(pages: list[Path]) -> Path:
    """wikipedia.html, or else a page that is large without being an outlier."""
    by_size = sorted(pages, key=lambda page: page.stat().st_size)
    return next((page for page in pages if page.stem == "wikipedia"), by_size[len(pages) * 3 // 4])


def _install(plan: Plan) -> None:
    install_vocabulary()
    for name in plan.peers:
        try:
            PEERS[name].install()
        except (SetupError, OSError) as error:
            print(f"{name} is not installed, and will show as failed. {error}", file=sys.stderr)


if __name__ == "__main__":
    sys.exit(main())
