"""`tabyard pair`: pairs the browser extension or a web app."""

import shutil
from importlib.resources import as_file, files
from pathlib import Path

import click

from tabyard.browser.engines.user_browser import pairing
from tabyard.core.settings import Settings
from tabyard.core.storage.private_files import make_folder, remedy, restrict
from tabyard.errors import StorageFailed, Timeout
from tabyard.interfaces.cli.in_process import run_cancellably
from tabyard.interfaces.cli.output import CommandOutput, say
from tabyard.interfaces.cli.setting_flags import SettingsCommand, caller_option
from tabyard.interfaces.console.access_tokens import PAGE_TOKEN_HOURS, ConsoleTokens
from tabyard.interfaces.console.discovery import running_servers

_MINUTES = 10
_STEPS = """1. Open chrome://extensions, turn on Developer mode, choose Load unpacked, and pick this folder:
   {folder}
   If it is loaded already, choose its reload button. Pin it, to see when an agent acts.
2. Open Tabyard from the browser's extensions menu (or press Alt+Shift+Y), and enter this code:
   {code}
It works once. If the popup asks for no code, choose Unpair this browser first. Waiting up to {minutes} minutes."""
_PAIRED = "Paired. Share a tab with the same button, and start Tabyard with --engine user."


@click.command(cls=SettingsCommand)
@click.option("--page", metavar="ORIGIN", help="In place of the extension: print the script tag for your web app.")
@click.option("--hours", type=float, default=PAGE_TOKEN_HOURS, show_default=True, help="How long that tag holds.")
@click.option("--forget", is_flag=True, help="Withdraw the extension's pairing and every script tag.")
@caller_option
def pair(settings: Settings, page: str | None, hours: float, forget: bool, caller: str) -> CommandOutput:
    """Set up the browser extension with a one-time code, or let a page take tasks."""
    if page is not None and forget:
        raise click.UsageError("--forget withdraws every tag, and takes no --page.")
    if forget:
        pairing.unpair(settings, caller)
        ConsoleTokens(settings).revoke_page_tokens(caller)
        return CommandOutput(
            "No browser or page can connect anew. To end a running session, stop sharing in the browser."
        )
    if page is not None:
        urls = [server.url for server in running_servers(settings) if server.has_bridge]
        url = urls[0] if urls else f"http://127.0.0.1:{settings.console_port}"
        hint = "" if urls else "No Tabyard that takes tasks is running. Start one with --browser-tasks."
        return CommandOutput(ConsoleTokens(settings).create_script_tag(url, caller, page, hours), hint)
    code = pairing.new_pairing_code(settings)
    folder = _unpack(settings)

    async def wait() -> CommandOutput:
        steps = _STEPS.format(folder=folder, code=code, minutes=_MINUTES)
        if not await pairing.await_pairing(settings, code, _MINUTES * 60, lambda: say(steps)):
            raise Timeout(f"no browser gave the code within {_MINUTES} minutes. Run `tabyard pair` again.")
        return CommandOutput(_PAIRED)

    return run_cancellably(wait)


def _unpack(settings: Settings) -> Path:
    """Copies the extension to a fixed folder. The browser knows it by its path, and the package's may move."""
    folder = settings.data_dir / "extension"
    try:
        with as_file(files("tabyard.interfaces") / "browser_extension") as shipped:
            make_folder(folder)
            shutil.copytree(shipped, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
        for path in (folder, *folder.rglob("*")):
            restrict(path)
    except OSError as error:
        raise StorageFailed(f"cannot write {folder}: {error}. {remedy(error)} or change --data-dir.") from None
    # The Microsoft Store's Python writes AppData to a folder of its own, and the browser needs that one's path.
    return folder.resolve()
