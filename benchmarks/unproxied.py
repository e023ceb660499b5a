"""`tabyard` with its sessions sent straight to the network. The product has no such switch; this is the baseline."""

from tabyard.browser.engines.browser import BrowserContext
from tabyard.browser.engines.local.local_browser import LocalBrowser
from tabyard.browser.network.egress_proxy import Route
from tabyard.interfaces.cli import main


async def _direct_context(browser: LocalBrowser, route: Route) -> BrowserContext:
    return browser.add_context((await browser.root.send("Target.createBrowserContext"))["browserContextId"], route)


if __name__ == "__main__":
    LocalBrowser.new_context = _direct_context
    main()
