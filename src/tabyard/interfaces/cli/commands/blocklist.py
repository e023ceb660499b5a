"""Adds hosts to privacy mode's short built-in list."""

from pathlib import Path

import click

from tabyard.browser.network import blocklists
from tabyard.browser.network.service_client import client_options
from tabyard.browser.network.tracker_blocking import blocklist_path
from tabyard.core.decoding import decode_text
from tabyard.core.settings import MIB, Settings
from tabyard.core.storage.user_files import read_limited
from tabyard.core.untrusted_text import count
from tabyard.errors import InvalidArgument, NavigationFailed, TooLarge
from tabyard.interfaces.cli.output import CommandOutput
from tabyard.interfaces.cli.setting_flags import SettingsCommand

_MAX_BYTES = 64 * MIB


@click.group()
def blocklist() -> None:
    """Keep a list of trackers for privacy mode."""


@blocklist.command(cls=SettingsCommand)
@click.argument("sources", nargs=-1, metavar="[PATH_OR_URL]...")
def update(settings: Settings, sources: tuple[str, ...]) -> CommandOutput:
    """Replace the list with the hosts in these hosts files or Adblock lists, or in those of the blocklists setting."""
    if not (sources := sources or settings.blocklists):
        raise click.UsageError("Name a hosts file or a list such as EasyPrivacy, or set blocklists.")
    found = {source: _hosts_of(settings, source) for source in sources}
    hosts = set[str]().union(*found.values())
    path = blocklist_path(settings.data_dir)
    blocklists.save(path, hosts)
    lines = [f"{count(len(each), 'host')} in {source}" for source, each in found.items()]
    return CommandOutput("\n".join([*lines, f"Wrote {count(len(hosts), 'host')} to {path}. New sessions use them."]))


def _hosts_of(settings: Settings, source: str) -> set[str]:
    is_url = source.lower().startswith(("http://", "https://"))
    content = _fetch(settings, source) if is_url else read_limited(Path(source), _MAX_BYTES)
    # Hosts are ASCII, so a bad byte can spoil only a comment.
    if not (hosts := blocklists.parse_hosts(decode_text(content, errors="replace"))):
        raise InvalidArgument(f"{source} has no hosts row and no ||host^ rule. Check it; nothing was changed.")
    return hosts


def _fetch(settings: Settings, url: str) -> bytes:
    import httpx2

    content = bytearray()
    try:
        with httpx2.stream("GET", url, follow_redirects=True, **client_options(settings, url)) as response:
            for chunk in response.raise_for_status().iter_bytes():
                content += chunk
                if len(content) > _MAX_BYTES:
                    raise TooLarge(f"{url} is past the limit of {_MAX_BYTES // MIB} MiB. Nothing was changed.")
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise NavigationFailed(f"{url} did not load ({cause}). Try later; nothing was changed.") from None
    return bytes(content)
