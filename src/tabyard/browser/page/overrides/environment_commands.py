"""The DevTools commands that take a page, frame, worker or browser context from one environment to another."""

from collections.abc import Iterator
from typing import Literal

from tabyard.browser.page.overrides.environment import NETWORKS, Environment
from tabyard.core.json_types import Json

Command = tuple[str, Json]
TargetKind = Literal["page", "iframe", "worker", "service_worker"]

_BYTES_PER_KBIT = 125
_ACCURACY_METRES = 10
# It slows nothing down. The browser ignores it unless it has figures, which `navigator.connection` then shows.
REPORT_ONLINE: Command = (
    "Network.overrideNetworkState",
    {"offline": False, "latency": 50, "downloadThroughput": 10_000 * _BYTES_PER_KBIT, "uploadThroughput": -1},
)


def target_commands(kind: TargetKind, old: Environment, new: Environment) -> Iterator[Command]:
    """All but the locale and the time zone, which are part of the session's `BrowserIdentity`."""
    if kind in ("page", "iframe") and (old.color_scheme, old.reduced_motion) != (new.color_scheme, new.reduced_motion):
        features = [
            {"name": "prefers-color-scheme", "value": new.color_scheme},
            {"name": "prefers-reduced-motion", "value": "reduce" if new.reduced_motion else ""},
        ]
        yield "Emulation.setEmulatedMedia", {"features": features}
    if kind == "page" and (position := _position(new)) != _position(old):
        yield position
    if (old.offline, old.network) != (new.offline, new.network):
        yield "Network.emulateNetworkConditions", network_conditions(new)


def network_conditions(environment: Environment) -> Json:
    conditions = {"offline": environment.offline, "latency": 0.0, "downloadThroughput": -1, "uploadThroughput": -1}
    if speed := NETWORKS.get(environment.network):
        conditions["latency"] = speed.latency_ms
        conditions["downloadThroughput"] = speed.download_kbit * _BYTES_PER_KBIT
        conditions["uploadThroughput"] = speed.upload_kbit * _BYTES_PER_KBIT
    return conditions


def context_commands(old: Environment, new: Environment) -> Iterator[Command]:
    if old.permission_states != new.permission_states:
        if old.permission_states:
            yield "Browser.resetPermissions", {}
        for name, state in new.permission_states.items():
            yield "Browser.setPermission", {"permission": {"name": name}, "setting": state}


def _position(environment: Environment) -> Command:
    if environment.geolocation:
        latitude, longitude = map(float, environment.geolocation.split(","))
        position = {"latitude": latitude, "longitude": longitude, "accuracy": _ACCURACY_METRES}
        return "Emulation.setGeolocationOverride", position
    if environment.permission_states.get("geolocation") == "granted":
        # This means "position unavailable". With no override, the page would learn where the machine is.
        return "Emulation.setGeolocationOverride", {}
    return "Emulation.clearGeolocationOverride", {}
