"""The background process's entry point. It tells `launch` once, on standard output, whether it is ready."""

import asyncio
import os
import sys
from typing import cast

from tabyard.core import telemetry
from tabyard.errors import TabyardError
from tabyard.interfaces.cli.background import protocol
from tabyard.interfaces.cli.background.launch import locked
from tabyard.interfaces.cli.background.state_files import StateFiles
from tabyard.interfaces.cli.garbage_collection import collect_less_often
from tabyard.interfaces.cli.output import failure


def _answer(**message: object) -> None:
    sys.stdout.buffer.write(protocol.encode(**message))
    sys.stdout.buffer.flush()
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())


def _main() -> None:
    collect_less_often()
    # Imported only now, since the collector would otherwise run hundreds of times meanwhile.
    from tabyard.interfaces.cli.background.run_with_settings import CommandRunner
    from tabyard.interfaces.cli.background.server import BackgroundServer

    request = cast(protocol.CommandRequest, protocol.decode(sys.stdin.buffer.readline()))
    try:
        state = StateFiles(request["directory"])
        # Staying would keep the working directory from being removed or unmounted.
        os.chdir(state.folder.anchor)
        runner = CommandRunner(request)
        telemetry.log_to_stderr("warning")
        with locked(state.life_lock):
            asyncio.run(BackgroundServer(state, runner).serve(on_ready=lambda: _answer(ready=True)))
    except TabyardError as error:
        _answer(reply=failure(error, request["argv"]))


if __name__ == "__main__":
    _main()
