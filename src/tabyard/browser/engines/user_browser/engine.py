"""The engine for the user's own browser: tabs shared through the extension, or new ones by remote debugging."""

from tabyard.browser.engines.base import Engine
from tabyard.browser.engines.browser import Browser
from tabyard.browser.engines.local.persistent_profile import Profile
from tabyard.browser.engines.user_browser import remote_debugging, shared_tabs
from tabyard.browser.network.egress_proxy import Route
from tabyard.core.settings import Settings
from tabyard.errors import InvalidSettings

_FETCH_IS_TAKEN = "the host rules need the tab's only hold on its requests"


class UserEngine(Engine):
    # The user sees that an agent is connected for exactly as long as a session lasts.
    is_single_use = True
    can_prewarm = False

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        unsupported = {
            "--profile": (settings.profile, "it has its own"),
            "--proxy": (settings.proxy, "it has its own network settings"),
            "--budget-traffic": (settings.budget_traffic, "its traffic cannot be cut off"),
            "--oauth-issuer": (settings.oauth_issuer, "it is one person's, and not for many callers"),
            "--block": (settings.block, _FETCH_IS_TAKEN),
            "--site-oauth": (settings.site_oauth, _FETCH_IS_TAKEN),
            "--signing-key": (settings.signing_key, _FETCH_IS_TAKEN),
        }
        for flag, (is_set, why) in unsupported.items():
            if is_set:
                raise InvalidSettings(f"{flag} cannot hold for your own browser: {why}. Leave {flag} out.")

    async def launch(self, route: Route | None = None, profile: Profile | None = None) -> Browser:
        connect = remote_debugging.connect if self._settings.attach else shared_tabs.connect
        return await connect(self._settings)
