"""Each engine by its name. The lesser-used ones are imported on first use."""

from tabyard.engines.chromium import Launcher
from tabyard.engines.engine import Engine
from tabyard.settings import Settings


def engine_for(name: str, settings: Settings) -> Engine:
    if name == "remote":
        from tabyard.engines.remote.engine import RemoteEngine

        return RemoteEngine(settings)
    if name == "user":
        from tabyard.engines.user.engine import UserEngine

        return UserEngine(settings)
    if name == "lite":
        from tabyard.engines.lite.lightpanda import Lightpanda

        return Lightpanda(settings)
    return Launcher(settings)


def why_no_lite(settings: Settings) -> str | None:
    from tabyard.engines.lite.lightpanda import unfit_reason

    return unfit_reason(settings)
