"""Runs forwarded commands on one dispatcher, and decides which settings it has."""

import asyncio
import contextlib
import os
from collections.abc import Callable, Iterator
from typing import Any

from tabyard.cli.background.protocol import Request, forwarded_variables
from tabyard.cli.options import absolute_browser
from tabyard.cli.presenting import present
from tabyard.cli.tool_commands import parse
from tabyard.console.hosting import Hosting
from tabyard.dispatch.dispatcher import Dispatcher
from tabyard.errand import LOCAL_CALLER, PERSON_S
from tabyard.errors import InvalidSettings
from tabyard.settings import Settings, load_settings


class Runner:
    def __init__(self, first: Request) -> None:
        with _as_client(first):
            self._flags = parse(first["argv"]).flags
            self._dispatcher = Dispatcher(_load(self._flags))
        self._hosting = Hosting(self._dispatcher)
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
        return any(watched.post.holder for watched in self._dispatcher.desk.of(LOCAL_CALLER))

    async def run(self, request: Request, announce: Callable[[float], object]) -> str:
        """`announce` is told how many seconds the call may take."""
        with _as_client(request):
            command = parse(request["argv"])
        async with self._configuring:
            if self.is_in_use:
                self._refuse_other_settings(request, command.flags)
            else:
                await self._configure(request, command.flags)
            self._hosting.start()
            self._calls += 1
        try:
            # A person at the console may hold the session, and then be asked.
            pauses = (self.settings.timeout + PERSON_S) * self.settings.console
            announce(command.tool.seconds(command.arguments, self.settings) + pauses)
            result = await self._dispatcher.call(command.tool.name, command.arguments)
            return present(result, self.settings, command.as_json, command.out)
        finally:
            self._calls -= 1

    async def close(self) -> None:
        await self._dispatcher.close()
        await self._hosting.close()

    async def _configure(self, request: Request, flags: dict[str, Any]) -> None:
        with _as_client(request):
            wanted = _load(flags)
        _adopt(request["variables"])
        if wanted.model_dump() != self.settings.model_dump() or request["variables"] != self._variables:
            await self.close()
            self._dispatcher = Dispatcher(wanted)
            self._hosting = Hosting(self._dispatcher)
        self._flags, self._variables = flags, request["variables"]

    def _refuse_other_settings(self, request: Request, flags: dict[str, Any]) -> None:
        """What a command leaves out stays as it is: `click` need not repeat the --headed of `open-page`."""
        if not flags and request["variables"] == self._variables:
            return
        with _as_client(request):
            wanted = _load(self._flags | flags)
        differences = [
            f"{name} is {getattr(self.settings, name)}, not {getattr(wanted, name)}"
            for name in sorted(wanted.model_fields_set)
            if getattr(wanted, name) != getattr(self.settings, name)
        ]
        if differences:
            raise InvalidSettings(
                f"pages are open here with other settings: {'; '.join(differences)}. "
                "Leave that out, or first run `tabyard stop`, which closes them."
            )


def _load(flags: dict[str, Any]) -> Settings:
    settings = load_settings(**flags)
    return settings.model_copy(update={"browser": absolute_browser(settings.browser)}) if settings.browser else settings


@contextlib.contextmanager
def _as_client(request: Request) -> Iterator[None]:
    """The directory and the variables belong to the whole process, so nothing inside may await."""
    own = forwarded_variables()
    _adopt(request["variables"])
    try:
        with contextlib.chdir(request["directory"]):
            yield
    finally:
        _adopt(own)


def _adopt(variables: dict[str, str]) -> None:
    for name in forwarded_variables().keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables)
