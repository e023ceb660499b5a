"""Switches on what a target reports of its troubles, and the further detail that only `page_log` shows."""

from typing import TYPE_CHECKING

from tabyard.browser.cdp.connection import CdpSession
from tabyard.browser.page.log.call_stacks import MAX_FRAMES

if TYPE_CHECKING:
    from tabyard.browser.page.tab import Tab

# The browser keeps scripts too, whose source maps a stack may need.
_BODY_BUFFERS = {"maxTotalBufferSize": 30_000_000, "maxResourceBufferSize": 10_000_000}


def set_up_log(tab: "Tab", cdp: CdpSession, is_worker: bool = False) -> None:
    """Call it once the target's Network domain is enabled, since it changes that domain's limits."""
    if is_worker:
        tab.console.watch(cdp)
        tab.shared.uncaught_errors.watch(cdp)
        cdp.send("Runtime.enable")
    # A script or a fetch that the Content Security Policy blocks is reported nowhere else.
    cdp.send("Log.enable")
    if tab.shared.records_log:
        record_details(tab, cdp)


def record_details(tab: "Tab", cdp: CdpSession) -> None:
    tab.console.is_recording = True
    tab.traffic.watch(cdp)
    # Durable bodies are kept outside the page: also those that it never reads, and after it has gone. With the
    # command Network.configureDurableMessages in place of this flag, the browser has no body of a mocked request.
    cdp.send("Network.enable", maxPostDataSize=500, enableDurableMessages=not tab.is_user_browser, **_BODY_BUFFERS)
    cdp.send("Runtime.setMaxCallStackSizeToCapture", size=MAX_FRAMES)
    if not tab.is_user_browser:
        cdp.send("Audits.enable")
