"""Each engine by its name. The lesser-used ones are imported on first use."""

from tabyard.engines.chromium import Launcher
from tabyard.engines.engine import Engine
from tabyard.settings import Settings


def engine_for(name: str, settings: Settings) -> Engine:
    if name == "remote":
        from tabyard.engines.remote.engine import RemoteEngine

        return RemoteEngine(settings)
    return Launcher(settings)
