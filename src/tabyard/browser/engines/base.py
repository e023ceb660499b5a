"""Where the pool's browsers come from."""

from typing import TYPE_CHECKING, Protocol

from tabyard.browser.engines.browser import Browser
from tabyard.browser.network.egress_proxy import Route

if TYPE_CHECKING:
    from tabyard.browser.engines.local.persistent_profile import Profile


class Engine(Protocol):
    """Made from the settings alone."""

    # Whether a browser serves one session and then ends.
    is_single_use: bool
    # Whether a browser may be started before a call needs it.
    may_wait_warm: bool

    async def launch(self, route: Route | None = None, profile: "Profile | None" = None) -> Browser:
        """`route` is given if the browser will serve only one session. Raises BrowserUnavailable."""
