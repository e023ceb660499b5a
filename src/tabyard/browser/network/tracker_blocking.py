"""Tracker and ad hosts: a short built-in list, and the blocklists that the operator adds."""

from collections.abc import Collection
from pathlib import Path

from tabyard.browser.network import blocklists
from tabyard.core.host_patterns import is_same_site

BUILT_IN = (
    "2mdn.net",
    "adnxs.com",
    "adsrvr.org",
    "amazon-adsystem.com",
    "bat.bing.com",
    "casalemedia.com",
    "chartbeat.com",
    "clarity.ms",
    "criteo.com",
    "criteo.net",
    "demdex.net",
    "doubleclick.net",
    "google-analytics.com",
    "googleadservices.com",
    "googlesyndication.com",
    "googletagservices.com",
    "hotjar.com",
    "moatads.com",
    "openx.net",
    "outbrain.com",
    "pubmatic.com",
    "quantserve.com",
    "rubiconproject.com",
    "scorecardresearch.com",
    "taboola.com",
)


def blocklist_path(data_dir: Path) -> Path:
    return data_dir / "blocklist.txt"


class Trackers:
    def __init__(self, data_dir: Path) -> None:
        self._added = blocklists.load(blocklist_path(data_dir))

    def is_third_party(self, host: str, top_hosts: Collection[str]) -> bool:
        """Whether `host` is a listed tracker that belongs to none of the sites in `top_hosts`."""
        labels = host.split(".")
        parents = (".".join(labels[start:]) for start in range(len(labels) - 1))
        if not any(parent in BUILT_IN or parent in self._added for parent in parents):
            return False
        return not any(is_same_site(host, top) for top in top_hosts)
