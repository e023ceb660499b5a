"""`tabyard console`: opens the web console."""

import asyncio

import click

from tabyard.browser.engines.local.find_program import open_in_default_browser
from tabyard.core.settings import Settings
from tabyard.interfaces.cli.command_group import json_flag
from tabyard.interfaces.cli.output import CommandOutput, note, say, to_json
from tabyard.interfaces.cli.setting_flags import SettingsCommand, caller_option
from tabyard.interfaces.console.access_tokens import LINK_MINUTES, ConsoleTokens
from tabyard.interfaces.console.discovery import running_servers

_NONE_RUNS = (
    "No Tabyard with its console on is running, so this one has only finished sessions. To watch an agent, start its "
    "server with --console, and run this again. Ctrl-C ends this."
)


@click.command(params=[json_flag()], cls=SettingsCommand)
@click.option("--open/--no-open", "opens", default=True, help="Open the link in your browser, or only print it.")
@caller_option
def console(settings: Settings, opens: bool, caller: str, as_json: bool) -> CommandOutput:
    """Open the console: watch sessions, answer approvals and take over."""

    def offer(urls: list[str]) -> None:
        links = [ConsoleTokens(settings).create_link(url, caller) for url in urls]
        say(to_json({"links": links}) if as_json else "\n".join(links))
        several = "One link for each running server, the newest first. " if len(links) > 1 else ""
        note("" if as_json else f"{several}A link works once, within {LINK_MINUTES} minutes.")
        if opens:
            open_in_default_browser(links[0])

    if urls := [server.url for server in running_servers(settings) if server.has_console]:
        offer(urls)
        return CommandOutput()
    from tabyard.interfaces.cli.in_process import run_with_dispatcher
    from tabyard.interfaces.console.local_server import LocalConsoleServer
    from tabyard.runtime.dispatch.dispatcher import Dispatcher

    async def serve_traces(dispatcher: Dispatcher) -> CommandOutput:
        local_server = LocalConsoleServer(dispatcher)
        local_server.start(is_announced=False)
        try:
            note(_NONE_RUNS)
            await asyncio.to_thread(offer, [local_server.url])
            return await asyncio.Future[CommandOutput]()
        finally:
            await local_server.close()

    # The usual port is left for the agent's server.
    port = settings.console_port if "console_port" in settings.model_fields_set else 0
    return run_with_dispatcher(
        settings.model_copy(update={"console": True, "browser_tasks": False, "console_port": port}), serve_traces
    )
