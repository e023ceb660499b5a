"""The client of the background process: it starts one if need be, and sends it a command exactly once."""

import socket
import sys
from contextlib import closing
from pathlib import Path

from tabyard.errors import Blocked, Crashed, NotFound, OutcomeUnknown, Timeout, Unsupported
from tabyard.interfaces.cli.background import protocol
from tabyard.interfaces.cli.background.state_files import StateFiles
from tabyard.interfaces.cli.output import CommandOutput

_REPLY_TIMEOUT_S = 20
_MAX_GREETING_BYTES = 4096


class _VerifiedConnection:
    """A connection whose other end has proved to be the background process."""

    def __init__(self, state: StateFiles, record: protocol.Message) -> None:
        self._log = state.log
        self._token = record["token"]
        if sys.platform != "win32" and not record["port"]:
            self._socket = socket.socket(socket.AF_UNIX)
        else:
            self._socket = socket.socket()
        self._lines = self._socket.makefile("rb")
        try:
            self._socket.settimeout(_REPLY_TIMEOUT_S)
            self._socket.connect(("127.0.0.1", record["port"]) if record["port"] else str(state.socket))
            challenge = protocol.new_secret()
            self._socket.sendall(protocol.encode(challenge=challenge))
            self.greeting = protocol.decode(self._lines.readline(_MAX_GREETING_BYTES))
            if not protocol.is_proven(self.greeting, self._token, "server", challenge):
                raise ConnectionError("a stranger answered")
        except OSError:
            self.close()
            raise

    def ask(self, **message: object) -> CommandOutput:
        proof = protocol.proof(self._token, "client", self.greeting["challenge"])
        try:
            self._socket.sendall(protocol.encode(proof=proof, **message))
            while "reply" not in (answer := protocol.decode(self._lines.readline())):
                self._socket.settimeout(answer["seconds"] + _REPLY_TIMEOUT_S)
        except OSError as error:
            what = "stopped answering" if isinstance(error, TimeoutError) else "ended"
            raise OutcomeUnknown(
                f"the background process {what} during the command, which may have taken effect. "
                f"Look at the site before repeating it. The log is {self._log}."
            ) from None
        return CommandOutput(*answer["reply"])

    def close(self) -> None:
        self._lines.close()
        self._socket.close()


def run(argv: list[str]) -> CommandOutput:
    if argv[0] == "run":
        from tabyard.interfaces.cli.script_files import with_piped_script

        argv = with_piped_script(argv)
    elif argv[0].replace("_", "-") == "save-flow":
        from tabyard.interfaces.cli.script_files import with_piped_code

        argv = with_piped_code(argv)
    request = protocol.CommandRequest(argv=argv, directory=_directory(), variables=protocol.forwarded_variables())
    state = StateFiles(request["directory"])
    connection = _connect(state)
    if not connection:
        from tabyard.interfaces.cli.background import launch

        with launch.locked(state.start_lock):
            connection = _connect(state)
            if not connection and (refusal := launch.start(state, request)):
                return refusal
            connection = connection or _connect(state)
    if not connection:
        raise Crashed(f"the background process ended as soon as it started. See {state.log}, or run `tabyard doctor`.")
    with closing(connection):
        theirs, ours = connection.greeting["version"], protocol.installed_version()
        if theirs != ours:
            raise Unsupported(
                f"this directory's background process is Tabyard {theirs}, and this command is {ours}. "
                "Run `tabyard stop`, which closes its pages, then try again."
            )
        return connection.ask(request=request)


def stop() -> bool:
    """Ends the background process, and waits for its browser to go. False if nothing was running or parked."""
    state = StateFiles(_directory())
    if connection := _connect(state):
        with closing(connection):
            connection.ask(stop=True)
    return state.forget_parked() or connection is not None


def _directory() -> str:
    try:
        return str(Path.cwd())
    except FileNotFoundError:
        raise NotFound("the working directory no longer exists. Change to one that does.") from None


def _connect(state: StateFiles) -> _VerifiedConnection | None:
    if not (record := state.running_process()):
        return None
    try:
        return _VerifiedConnection(state, record)
    except (ConnectionError, FileNotFoundError):
        return None
    except TimeoutError:
        raise Timeout(
            f"the background process did not answer in {_REPLY_TIMEOUT_S} s, so the command was not sent. "
            f"Try again, or end process {record['pid']}."
        ) from None
    except OSError as error:
        raise Blocked(
            f"cannot reach the background process: {error.strerror}. Allow local connections, or use `tabyard fetch`."
        ) from None
