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
from benchmarks.corpus.catalog import PAGES
from benchmarks.errors import SetupError
from benchmarks.install import install_vocabulary
from benchmarks.measures.bench import Load
from benchmarks.peers import PEERS, Tabyard
from benchmarks.run import PARTS, Plan, run

_HEADLESS_SHELLS = ("chromium-headless-shell", "chrome-headless-shell", "headless_shell")


def main() -> int:
    options = _parser().parse_args()
    try:
        plan = _plan(options)
        if not isolation.has_reexecuted():
            _install(plan)
            if plan.reaches_out:
                isolation.reexecute("benchmarks")
        if plan.reaches_out:
            isolation.require_loopback_only()
        context = report.describe_run(plan)
        results = run(plan)
    except SetupError as error:
        print(error, file=sys.stderr)
        return 2
    if options.json:
        everything = {"context": context, "figures": results.figures, **vars(results)}
        options.json.write_text(json.dumps(everything, indent=1, default=asdict) + "\n")
    print(report.markdown(plan, results, context))
    return 1 if any(report.failures(results)) else 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks", description=benchmarks.__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("--pages", type=Path, metavar="DIR", help="the folder of saved pages, for the parts that load them")
    add("--only", type=_some_of(PEERS), default=list(PEERS), metavar="NAME,...", help=", ".join(PEERS))
    usual = [name for name, part in PARTS.items() if part.is_default]
    parts = f"{', '.join(usual)}; and only if named: {', '.join(name for name in PARTS if name not in usual)}"
    add("--parts", type=_some_of(PARTS), default=usual, metavar="PART,...", help=parts)
    repeated = ", ".join(name for name, part in PARTS.items() if part.is_repeated)
    add("--rounds", type=_positive, default=3, metavar="N", help=f"of {repeated} (%(default)s)")
    add("--corpus", type=_some_of(PAGES), default=list(PAGES), metavar="PAGE,...", help=", ".join(PAGES))
    add("--limit", type=_positive, metavar="N", help="use only the first N saved pages")
    add("--seed", type=int, default=Load.seed, metavar="N", help="of chaos (default: %(default)s)")
    add("--sessions", type=_positive, default=Load.sessions, metavar="N", help="in chaos and recovery (%(default)s)")
    add("--calls", type=_positive, default=Load.calls, metavar="N", help="in chaos, at least (%(default)s)")
    add("--loads", type=_positive, default=Load.loads, metavar="N", help="in soak and churn (%(default)s)")
    add("--elements", type=_positive, default=Load.elements, metavar="N", help="on change's large page (%(default)s)")
    add("--idle", type=_positive, default=Load.idle_seconds, metavar="S", help="seconds a period of idle (%(default)s)")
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


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number, at least 1")
    return int(text)


def _saved_pages(options: argparse.Namespace) -> list[Path]:
    if not (needy := [name for name in options.parts if PARTS[name].needs_pages]):
        return []
    if not options.pages:
        raise SetupError(f"The {needy[0]} part loads saved pages. Pass a folder of them as --pages.")
    if not (pages := sorted(options.pages.glob("*.html"))):
        raise SetupError(f"{options.pages} holds no .html files. Pass a folder of saved pages as --pages.")
    return pages


def _plan(options: argparse.Namespace) -> Plan:
    pages = _saved_pages(options)
    if options.json and (options.json.is_dir() or not options.json.parent.is_dir()):
        raise SetupError(f"Cannot write {options.json}. Pass a file in an existing folder as --json.")
    browser = next(filter(None, map(shutil.which, [options.browser] if options.browser else _HEADLESS_SHELLS)), None)
    if not browser:
        raise SetupError("No headless shell was found. Install chromium-headless-shell, or pass one as --browser.")
    peers = options.only
    if all(PARTS[name].is_tabyard_only for name in options.parts):
        if Tabyard.name not in peers:
            raise SetupError(f"The {options.parts[0]} part measures only Tabyard. Add {Tabyard.name} to --only.")
        peers = [Tabyard.name]
    return Plan(
        peers=peers,
        parts=options.parts,
        pages=pages[: options.limit],
        reference_page=_reference_page(pages) if pages else None,
        browser=Path(browser).absolute(),
        tabyard=Path(options.tabyard or Path(sys.executable).with_name("tabyard")).absolute(),
        load=Load(options.seed, options.sessions, options.calls, options.loads, options.elements, options.idle),
        corpus_pages=options.corpus if any(PARTS[name].needs_corpus for name in options.parts) else [],
        rounds=options.rounds,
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
