import asyncio

import click

from tabyard.cli.group import json_flag
from tabyard.cli.options import caller_option, with_hidden_settings
from tabyard.cli.output import Reply, note, say, to_json
from tabyard.console.finding import running_servers
from tabyard.console.passes import LINK_MINUTES, Passes
from tabyard.engines.programs import open_in_default_browser
from tabyard.settings import Settings

_NONE_RUNS = (
    "No Tabyard with its console on is running, so this one has only finished sessions. To watch an agent, start its "
    "server with --console, and run this again. Ctrl-C ends this."
)


@click.command(params=[json_flag()])
@click.option("--open/--no-open", "opens", default=True, help="Open the link in your browser, or only print it.")
@caller_option
@with_hidden_settings
def console(settings: Settings, opens: bool, caller: str, as_json: bool) -> Reply:
    """Open the console: watch sessions, answer approvals and take over."""

    def offer(urls: list[str]) -> None:
        links = [Passes(settings).link(url, caller) for url in urls]
        say(to_json({"links": links}) if as_json else "\n".join(links))
        several = "One link for each running server, the newest first. " * (len(links) > 1)
        note("" if as_json else f"{several}A link works once, within {LINK_MINUTES} minutes.")
        if opens:
            open_in_default_browser(links[0])

    if urls := [server.url for server in running_servers(settings) if server.has_console]:
        offer(urls)
        return Reply()
    from tabyard.cli.running import run_alone
    from tabyard.console.hosting import Hosting
    from tabyard.dispatch.dispatcher import Dispatcher

    async def serve_traces(dispatcher: Dispatcher) -> Reply:
        hosting = Hosting(dispatcher)
        hosting.start(is_announced=False)
        try:
            note(_NONE_RUNS)
            await asyncio.to_thread(offer, [hosting.url])
            return await asyncio.Future[Reply]()
        finally:
            await hosting.close()

    # The usual port is left for the agent's server.
    port = settings.console_port if "console_port" in settings.model_fields_set else 0
    return run_alone(
        settings.model_copy(update={"console": True, "browser_tasks": False, "console_port": port}), serve_traces
    )
