"""The engines by name. Each is imported on first use."""

from pkgutil import resolve_name

from tabyard.browser.engines.base import Engine
from tabyard.core.settings import Settings

_ENGINES = {
    "chromium": "local.chromium:ChromiumEngine",
    "lite": "lite.lightpanda:Lightpanda",
    "remote": "remote.failover:RemoteEngine",
    "user": "user_browser.engine:UserEngine",
}


def engine_for(name: str, settings: Settings) -> Engine:
    engine: Engine = resolve_name(f"{__package__}.{_ENGINES[name]}")(settings)
    return engine


def lite_unavailable_reason(settings: Settings) -> str | None:
    """Why the lite engine cannot run with these settings, or None if it can."""
    from tabyard.browser.engines.lite.lightpanda import unavailable_reason

    return unavailable_reason(settings)
