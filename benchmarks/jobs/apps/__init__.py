"""Real software for a model to work in.

Each module has `install(folder)`, which may use the network and returns at once if there is nothing to do, and the
context manager `running(folder, home)`, which starts a fresh instance on loopback and yields its jobs in order.
`folder` lasts. `home` is empty, and has `uploads` and `downloads`, which the browser uses.
A module may have `TABYARD_OPTIONS`, which are added to `tabyard serve`. A package may have a rules.md of its own.
"""

from collections.abc import Callable
from typing import NamedTuple


class Job(NamedTuple):
    name: str
    # All that the model is told.
    goal: str
    # Given the model's answer, whether the app's own data shows the job done.
    check: Callable[[str], object]
    # A run offers one group. "later" is held back until the faults that "first" showed have been mended.
    group: str = "first"
    # Whether it treats several records alike, or reads across pages.
    has_loop: bool = False
    # Called when the job begins, so that the check can tell what this job changed.
    begin: Callable[[], None] = lambda: None
