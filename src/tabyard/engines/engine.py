"""Where the pool's browsers come from."""

from typing import TYPE_CHECKING, Protocol

from tabyard.engines.browser import Browser
from tabyard.network.egress import Route

if TYPE_CHECKING:
    from tabyard.engines.profiles import Profile


class Engine(Protocol):
    """Made from the settings alone."""

    # Whether a browser serves one session and then ends.
    is_single_use: bool
    # Whether a browser may be started before a call needs it.
    may_wait_warm: bool

    async def launch(self, route: Route | None = None, profile: "Profile | None" = None) -> Browser:
        """`route` is given if the browser will serve only one session. Raises BrowserUnavailable."""
