"""Settings of Python's garbage collector, for the processes that are Tabyard's own."""

import atexit
import gc


def collect_less_often() -> None:
    """Call it before the large imports."""
    # Imports and page models are many small objects, and little of them is garbage.
    gc.set_threshold(20_000)
    # Python's last sweeps would take a quarter of a short command's time.
    atexit.register(gc.freeze)
