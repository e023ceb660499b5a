"""A small process that removes each parked session's file when that session's lifetime ends.

Its one argument is a JSON object of paths and Unix times. It exits once the files are gone, whoever removed them.
"""

import json
import sys
import time
from pathlib import Path

# It checks this often, since a sleep does not count the time for which a laptop is suspended.
_POLL_S = 5


def remove_in_time(ends: dict[Path, float]) -> None:
    while ends := {path: end for path, end in ends.items() if path.exists()}:
        time.sleep(min(max(min(ends.values()) - time.time(), 0), _POLL_S))
        for path, end in ends.items():
            if end <= time.time():
                path.unlink(missing_ok=True)


if __name__ == "__main__":
    remove_in_time({Path(name): end for name, end in json.loads(sys.argv[1]).items()})
