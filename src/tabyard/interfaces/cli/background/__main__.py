"""The other side of `starting`: answers once on standard output, either that it is ready or why it will not run."""

import asyncio
import os
import sys
from typing import cast

from tabyard.core import telemetry
from tabyard.errors import TabyardError
from tabyard.interfaces.cli.background import protocol
from tabyard.interfaces.cli.background.launch import locked
from tabyard.interfaces.cli.background.runner import CommandRunner
from tabyard.interfaces.cli.background.server import BackgroundServer
from tabyard.interfaces.cli.background.state_files import StateFiles
from tabyard.interfaces.cli.output import failure


def _answer(**message: object) -> None:
    sys.stdout.buffer.write(protocol.encode(**message))
    sys.stdout.buffer.flush()
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())


def _main() -> None:
    request = cast(protocol.CommandRequest, protocol.decode(sys.stdin.buffer.readline()))
    try:
        place = StateFiles(request["directory"])
        # Staying would keep the working directory from being removed or unmounted.
        os.chdir(place.folder.anchor)
        runner = CommandRunner(request)
        telemetry.log_to_stderr("warning")
        with locked(place.life_lock):
            asyncio.run(BackgroundServer(place, runner).serve(on_ready=lambda: _answer(ready=True)))
    except TabyardError as error:
        _answer(reply=failure(error, request["argv"]))


if __name__ == "__main__":
    _main()
