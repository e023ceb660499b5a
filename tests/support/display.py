"""A virtual screen for headed browsers."""

import subprocess
from contextlib import contextmanager


@contextmanager
def display():
    """The name of a new virtual screen."""
    # Or it would start afresh, and refuse a browser, whenever another program leaves.
    command = ["Xvfb", "-displayfd", "1", "-noreset", "-nolisten", "tcp", "-screen", "0", "1280x800x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield ":" + server.stdout.readline().strip()
        finally:
            server.terminate()
