"""Waiting under a deadline, and for several things at once."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager


def wait_for(check, what, seconds=90, every=0.1):
    """Returns the first true result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(every)
    return result


@contextmanager
def together(*managers):
    """Enters context managers side by side. If one fails, the others are left again."""
    with ExitStack() as stack:
        with ThreadPoolExecutor(len(managers)) as pool:
            entries = [pool.submit(manager.__enter__) for manager in managers]
        for manager, entry in zip(managers, entries, strict=True):
            if not entry.exception():
                stack.push(manager)
        yield [entry.result() for entry in entries]
