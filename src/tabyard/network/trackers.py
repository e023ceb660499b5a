"""The short built-in list of hosts that exist only to track visitors or serve ads."""

from urllib.parse import urlsplit

_HOSTS = (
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


def tracker_patterns(page_url: str) -> list[str]:
    """URL patterns to block on a page. A site is never a tracker to itself."""
    site = "." + (urlsplit(page_url).hostname or "")
    hosts = [host for host in _HOSTS if not site.endswith("." + host)]
    return [f"*://{prefix}{host}/*" for host in hosts for prefix in ("", "*.")]
