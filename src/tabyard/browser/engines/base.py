"""The interface that every browser engine implements."""

import asyncio
from typing import Any, Protocol

from tabyard.browser.engines.browser import Browser
from tabyard.browser.engines.local.persistent_profile import Profile
from tabyard.browser.network.egress_proxy import Route


class Engine(Protocol):
    """Starts or connects to browsers of one kind, for the pool. Its constructor takes only the settings."""

    # Whether a browser serves one session and then ends.
    is_single_use: bool
    # Whether a browser may be started before a call needs it.
    can_prewarm: bool

    async def launch(self, route: Route | None = None, profile: Profile | None = None) -> Browser:
        """Return a ready browser, or raise BrowserUnavailable. `route` is given if it will serve only one session."""

    async def wait_for_install(self, launching: asyncio.Task[Any], is_patient: bool) -> None:
        """Keeps the running call informed while the task of a `launch` must first install a browser.

        Raises BrowserUnavailable if that outlasts the call, unless `is_patient` has the call wait to the end.
        """
        return None
