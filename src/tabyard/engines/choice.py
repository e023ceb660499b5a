"""Each engine by its name. It is imported on first use."""

from pkgutil import resolve_name

from tabyard.engines.engine import Engine
from tabyard.settings import Settings

_ENGINES = {
    "chromium": "chromium:Launcher",
    "lite": "lite.lightpanda:Lightpanda",
    "remote": "remote.engine:RemoteEngine",
    "user": "user.engine:UserEngine",
}


def engine_for(name: str, settings: Settings) -> Engine:
    engine: Engine = resolve_name(f"{__package__}.{_ENGINES[name]}")(settings)
    return engine


def why_no_lite(settings: Settings) -> str | None:
    from tabyard.engines.lite.lightpanda import unfit_reason

    return unfit_reason(settings)
