"""Shows how far a long command has come."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from tabyard.interfaces.cli.output import note

_ERASE_LINE = "\r\x1b[K"


@contextmanager
def progress(total: int, done: int) -> Iterator[Callable[[str, bool], None]]:
    """Yields a function to call with each item's line, and whether the item failed.

    A terminal gets a bar with the failures above it; anything else gets every line.
    """
    counts = (f"{number}/{total}" for number in range(done + 1, total + 1))
    if not sys.stderr.isatty():
        yield lambda line, _: note(f"[{next(counts)}] {line}")
        return
    # The bar spans only what is left, so that an earlier run's items do not shorten the estimate.
    with click.progressbar(range(done, total), label=f"{done}/{total}", file=sys.stderr) as bar:

        def advance(line: str, is_failure: bool) -> None:
            if is_failure:
                click.echo(_ERASE_LINE + line, err=True)
            bar.label = next(counts)
            bar.update(1)

        yield advance


@contextmanager
def growing_progress() -> Iterator[Callable[[str, bool, int, int], None]]:
    """As `progress`, for work whose total grows. The function also takes how many items are done, and of how many."""
    if not sys.stderr.isatty():
        yield lambda line, _, done, total: note(f"[{done}/{total}] {line}")
        return
    with click.progressbar(length=1, show_eta=False, show_pos=True, file=sys.stderr) as bar:

        def advance(line: str, is_failure: bool, done: int, total: int) -> None:
            if is_failure:
                click.echo(_ERASE_LINE + line, err=True)
            bar.length, bar.pos = total, done
            bar.render_progress()

        yield advance
