"""Lets a person sign in, in a real window, and saves the result."""

import asyncio
import os
import sys
import time
from functools import partial

import click

from tabyard.core.settings import Settings
from tabyard.errors import Timeout, Unsupported
from tabyard.interfaces.cli.in_process import run_with_dispatcher, typed_line
from tabyard.interfaces.cli.output import CommandOutput, note
from tabyard.interfaces.cli.setting_flags import SettingsCommand, caller_option
from tabyard.runtime.dispatch.dispatcher import Dispatcher
from tabyard.runtime.sessions.callers.saved_logins import checked_name

_SIGN_IN_TIMEOUT_S = 1800
# A person is slow, may stay on a busy page, and signs in through whatever the site embeds.
_FOR_A_PERSON = {"headed": True, "session_idle": 0, "page_cpu": 0, "privacy": False}


@click.command(cls=SettingsCommand)
@click.argument("name")
@click.argument("url")
@caller_option
def login(settings: Settings, name: str, url: str, caller: str) -> CommandOutput:
    """Open URL in a window for you to sign in, then save the login as NAME."""
    name = checked_name(name)
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise Unsupported(
            "there is no display to open a window on. Sign in on a machine that has one, "
            "and bring the login here with `tabyard logins export` and `tabyard logins import`."
        )
    return run_with_dispatcher(settings.model_copy(update=_FOR_A_PERSON), partial(_sign_in, name, url, caller))


async def _sign_in(name: str, url: str, caller: str, dispatcher: Dispatcher) -> CommandOutput:
    await dispatcher.call("open_page", {"url": url}, caller)
    session = dispatcher.sessions.get(caller, "default")
    note("Sign in, then press Enter here or close the window. Ctrl-C saves nothing.")
    typing = asyncio.create_task(typed_line())
    typing.add_done_callback(lambda _: session.shared.signal.notify())

    def is_done() -> bool:
        # With no terminal the input ends at once, and only closing the window counts.
        return bool(typing.done() and typing.result()) or all(tab.crashed for tab in session.tabs)

    if not await session.shared.signal.until(is_done, time.monotonic() + _SIGN_IN_TIMEOUT_S):
        raise Timeout(f"no one finished in {_SIGN_IN_TIMEOUT_S // 60} minutes, so nothing was saved. Run it again.")
    saved = await dispatcher.call("session_state", {"operation": "save", "name": name}, caller)
    await dispatcher.call("close_page", {"all": True}, caller)
    return CommandOutput(f"{saved.text.splitlines()[-1]} An agent loads it with session_state.")
