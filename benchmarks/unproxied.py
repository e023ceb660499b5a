"""`tabyard` with its sessions sent straight to the network. The product has no such switch; this is the baseline."""

from tabyard.cli import main
from tabyard.engines.browser import Context
from tabyard.engines.local import LocalBrowser
from tabyard.network.egress import Route


async def _direct_context(browser: LocalBrowser, route: Route) -> Context:
    return browser.add_context((await browser.root.send("Target.createBrowserContext"))["browserContextId"], route)


if __name__ == "__main__":
    LocalBrowser.new_context = _direct_context
    main()
