"""The other side of `starting`: answers once on standard output, either that it is ready or why it will not run."""

import asyncio
import os
import sys
from typing import cast

from tabyard import telemetry
from tabyard.cli.background import protocol
from tabyard.cli.background.place import Place
from tabyard.cli.background.runner import Runner
from tabyard.cli.background.server import Server
from tabyard.cli.background.starting import locked
from tabyard.cli.output import failure
from tabyard.errors import TabyardError


def _answer(**message: object) -> None:
    sys.stdout.buffer.write(protocol.encode(**message))
    sys.stdout.buffer.flush()
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())


def _main() -> None:
    request = cast(protocol.Request, protocol.decode(sys.stdin.buffer.readline()))
    try:
        place = Place(request["directory"])
        # Staying would keep the working directory from being removed or unmounted.
        os.chdir(place.folder.anchor)
        runner = Runner(request)
        telemetry.log_to_stderr("warning")
        with locked(place.life_lock):
            asyncio.run(Server(place, runner).serve(on_ready=lambda: _answer(ready=True)))
    except TabyardError as error:
        _answer(reply=failure(error, request["argv"]))


if __name__ == "__main__":
    _main()
