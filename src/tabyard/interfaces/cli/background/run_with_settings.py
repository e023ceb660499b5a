"""Runs forwarded commands on one dispatcher, and decides which settings it has."""

import asyncio
import contextlib
import os
from collections.abc import Callable, Iterator
from typing import Any

from pydantic_core import to_jsonable_python

from tabyard.core.approval_requests import PERSON_S
from tabyard.core.call_context import LOCAL_CALLER
from tabyard.core.settings import Settings, load_settings
from tabyard.errors import BrowserUnavailable, InvalidSettings
from tabyard.interfaces.cli.background import parked_files
from tabyard.interfaces.cli.background.parked_files import SavedSessions
from tabyard.interfaces.cli.background.protocol import CommandRequest, forwarded_variables
from tabyard.interfaces.cli.background.state_files import StateFiles
from tabyard.interfaces.cli.print_result import present
from tabyard.interfaces.cli.setting_flags import absolute_browser
from tabyard.interfaces.cli.tool_commands import parse
from tabyard.interfaces.console.local_server import LocalConsoleServer
from tabyard.runtime.dispatch.dispatcher import Dispatcher
from tabyard.runtime.dispatch.tool_registry import Arguments, Trait
from tabyard.runtime.sessions.idle_parking import ParkedSession

# A parked session can go on with other settings, unless these differ: they say whose browser and cookies it has.
_BINDING_SETTINGS = frozenset({"engine", "profile", "data_dir", "cdp_url", "attach"})


class CommandRunner:
    """The background process's dispatcher and console, which are rebuilt when a command brings other settings."""

    def __init__(self, first: CommandRequest) -> None:
        with _as_client(first):
            self._flags = parse(first["argv"]).flags
            self._dispatcher = Dispatcher(_load(self._flags))
        self._console = LocalConsoleServer(self._dispatcher)
        self._directory = first["directory"]
        self._variables = first["variables"]
        self._calls = 0
        self._configuring = asyncio.Lock()

    @property
    def settings(self) -> Settings:
        return self._dispatcher.settings

    @property
    def is_in_use(self) -> bool:
        return bool(self._calls or len(self._dispatcher.sessions))

    @property
    def is_held(self) -> bool:
        """Whether a person has taken over a session."""
        return any(watched.handoff.controller for watched in self._dispatcher.monitor.sessions_of(LOCAL_CALLER))

    @property
    def is_watched(self) -> bool:
        """Whether a person has the console open."""
        return self._dispatcher.monitor.has_recent_viewer(LOCAL_CALLER)

    @property
    def is_transferring(self) -> bool:
        return self._dispatcher.sessions.is_transferring

    async def park(self) -> None:
        await self._dispatcher.sessions.park_all(self.settings.background_idle)

    def save(self, state: StateFiles) -> None:
        parked_files.save(state, self.settings, self._parked())

    async def resume(self, state: StateFiles) -> None:
        """Restores the sessions that the last process parked, with their settings."""
        saved = parked_files.take(state, self.settings)
        try:
            if saved.sessions:
                await self._configure(saved.variables, saved.flags)
        except InvalidSettings:
            saved = SavedSessions(
                expiries=dict.fromkeys(saved.sessions, "while idle, since its settings are not valid")
            )
        self._restore(saved)

    async def run(self, request: CommandRequest, announce: Callable[[float], object]) -> str:
        """Runs a command and returns its output. It first calls `announce` with the seconds that this may take."""
        with _as_client(request):
            command = parse(request["argv"])
        async with self._configuring:
            before = self._variables, self._flags
            if self.is_in_use:
                _refuse(self._differences(request, command.flags))
            else:
                await self._configure_while_idle(request, command.flags)
            self._console.start()
            self._calls += 1
        try:
            # A person at the console may hold the session, and then be asked.
            pauses = self.settings.timeout + PERSON_S if self.settings.console else 0
            # No client gives up on a command, so a script need not be paused.
            private: Arguments = {"to_the_end": True} if command.tool.traits is Trait.RUNS_SCRIPT else {}
            announce(command.tool.seconds(command.arguments | private, self.settings) + pauses)
            result = await self._dispatcher.call(command.tool.name, command.arguments, **private)
            return present(result, self.settings, command.as_json, command.out)
        except BrowserUnavailable:
            # Settings with which no browser starts must not stick to the parked sessions.
            if self._calls == 1 and self._dispatcher.sessions.parked and not len(self._dispatcher.sessions):
                async with self._configuring:
                    await self._configure(*before)
            raise
        finally:
            self._calls -= 1

    async def close(self) -> None:
        await self._dispatcher.close()
        await self._console.close()

    def _parked(self) -> SavedSessions:
        sessions = self._dispatcher.sessions
        return SavedSessions(
            {name: ParkedSession(**parked.as_json()) for (_, name), parked in sessions.parked.items()},
            sessions.expiry_reasons(LOCAL_CALLER),
            to_jsonable_python(self._flags),
            self._variables,
            sessions.account(LOCAL_CALLER).redactor.export(),
        )

    def _restore(self, saved: SavedSessions) -> None:
        sessions = self._dispatcher.sessions
        sessions.account(LOCAL_CALLER).redactor.restore(saved.passwords)
        for name, reason in saved.expiries.items():
            sessions.end(LOCAL_CALLER, name, reason)
        for name, parked in saved.sessions.items():
            sessions.add_parked(LOCAL_CALLER, name, parked)

    async def _configure_while_idle(self, request: CommandRequest, flags: dict[str, Any]) -> None:
        variables = request["variables"]
        if self._dispatcher.sessions.parked:
            if not (differences := self._differences(request, flags)):
                return
            _refuse({name: text for name, text in differences.items() if name in _BINDING_SETTINGS})
            variables, flags = self._variables | variables, self._flags | flags
        await self._configure(variables, flags)

    async def _configure(self, variables: dict[str, str], flags: dict[str, Any]) -> None:
        with _as_client(CommandRequest(argv=[], directory=self._directory, variables=variables)):
            if self.is_watched and "console" not in _load(flags).model_fields_set:
                # An open console stays, whether or not the next command repeats its flags.
                port = {name: value for name, value in self._flags.items() if name == "console_port"}
                flags = {"console": True} | port | flags
            wanted = _load(flags)
        _set_variables(variables)
        if wanted.model_dump() != self.settings.model_dump() or variables != self._variables:
            saved = self._parked()
            await self.close()
            self._dispatcher = Dispatcher(wanted)
            self._console = LocalConsoleServer(self._dispatcher, follows=self._console)
            self._restore(saved)
        self._flags, self._variables = flags, variables

    def _differences(self, request: CommandRequest, flags: dict[str, Any]) -> dict[str, str]:
        """The settings that a command would change. `click` need not repeat the --headed of `open-page`."""
        if not flags and request["variables"] == self._variables:
            return {}
        with _as_client(request):
            wanted = _load(self._flags | flags)
        return {
            name: f"{name} is {getattr(self.settings, name)}, not {getattr(wanted, name)}"
            for name in sorted(wanted.model_fields_set)
            if getattr(wanted, name) != getattr(self.settings, name)
        }


def _refuse(differences: dict[str, str]) -> None:
    if differences:
        raise InvalidSettings(
            f"pages are open here with other settings: {'; '.join(differences.values())}. "
            "Leave that out, or first run `tabyard stop`, which closes them."
        )


def _load(flags: dict[str, Any]) -> Settings:
    settings = load_settings(**flags)
    return settings.model_copy(update={"browser": absolute_browser(settings.browser)}) if settings.browser else settings


@contextlib.contextmanager
def _as_client(request: CommandRequest) -> Iterator[None]:
    """Takes on the client's directory and variables. They belong to the whole process, so nothing inside may await."""
    own = forwarded_variables()
    _set_variables(request["variables"])
    try:
        with contextlib.chdir(request["directory"]):
            yield
    finally:
        _set_variables(own)


def _set_variables(variables: dict[str, str]) -> None:
    for name in forwarded_variables().keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables)
