"""Lets a model do jobs through one MCP server, a command at a time, and counts what that takes.

    python -m benchmarks.jobs HOME serve APP tabyard|playwright    # runs until `stop`
    python -m benchmarks.jobs HOME tools | begin JOB | call TOOL [JSON] | end [ANSWER] | stop

HOME/results.jsonl gets a line for each job, and HOME/calls.jsonl one for each call.
"""

import json
import socket
import sys
from pathlib import Path


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    home, words = Path(sys.argv[1]).resolve(), sys.argv[2:]
    if words[0] == "serve":
        from benchmarks.jobs.relay import serve

        serve(home, *words[1:])
        return
    with socket.socket(socket.AF_UNIX) as line:
        line.connect(str(home / "socket"))
        line.sendall(json.dumps(words).encode() + b"\n")
        print(line.makefile(encoding="utf-8").read())


main()
