"""Hands a command to the background process, once."""

import socket
import sys
from contextlib import closing
from pathlib import Path

from tabyard.errors import Blocked, Crashed, NotFound, OutcomeUnknown, Timeout, Unsupported
from tabyard.interfaces.cli.background import protocol
from tabyard.interfaces.cli.background.state_files import StateFiles
from tabyard.interfaces.cli.output import CommandOutput

_ANSWER_S = 20
_LONGEST_GREETING = 4096


class _VerifiedConnection:
    """A connection whose other end has proved to be the background process."""

    def __init__(self, place: StateFiles, record: protocol.Message) -> None:
        self._log, self._token = place.log, record["token"]
        if sys.platform != "win32" and not record["port"]:
            self._socket = socket.socket(socket.AF_UNIX)
        else:
            self._socket = socket.socket()
        self._lines = self._socket.makefile("rb")
        try:
            self._socket.settimeout(_ANSWER_S)
            self._socket.connect(("127.0.0.1", record["port"]) if record["port"] else str(place.socket))
            challenge = protocol.new_secret()
            self._socket.sendall(protocol.encode(challenge=challenge))
            self.greeting = protocol.decode(self._lines.readline(_LONGEST_GREETING))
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
                self._socket.settimeout(answer["seconds"] + _ANSWER_S)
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
    request = protocol.CommandRequest(argv=argv, directory=_directory(), variables=protocol.forwarded_variables())
    place = StateFiles(request["directory"])
    link = _connect(place)
    if not link:
        from tabyard.interfaces.cli.background import launch

        with launch.locked(place.start_lock):
            link = _connect(place)
            if not link and (refusal := launch.start(place, request)):
                return refusal
            link = link or _connect(place)
    if not link:
        raise Crashed(f"the background process ended as soon as it started. See {place.log}, or run `tabyard doctor`.")
    with closing(link):
        theirs, ours = link.greeting["version"], protocol.installed_version()
        if theirs != ours:
            raise Unsupported(
                f"this directory's background process is Tabyard {theirs}, and this command is {ours}. "
                "Run `tabyard stop`, which closes its pages, then try again."
            )
        return link.ask(request=request)


def stop() -> bool:
    """Returns once the browser is gone. False means that nothing was running or parked."""
    place = StateFiles(_directory())
    if link := _connect(place):
        with closing(link):
            link.ask(stop=True)
    return place.forget_parked() or link is not None


def _directory() -> str:
    try:
        return str(Path.cwd())
    except FileNotFoundError:
        raise NotFound("the working directory no longer exists. Change to one that does.") from None


def _connect(place: StateFiles) -> _VerifiedConnection | None:
    if not (record := place.resident()):
        return None
    try:
        return _VerifiedConnection(place, record)
    except (ConnectionError, FileNotFoundError):
        return None
    except TimeoutError:
        raise Timeout(
            f"the background process did not answer in {_ANSWER_S} s, so the command was not sent. "
            f"Try again, or end process {record['pid']}."
        ) from None
    except OSError as error:
        raise Blocked(
            f"cannot reach the background process: {error.strerror}. Allow local connections, or use `tabyard fetch`."
        ) from None
