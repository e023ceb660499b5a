"""The DevTools commands that set up a new page, cross-site frame or worker before it runs."""

from typing import TYPE_CHECKING

from tabyard.browser.cdp.connection import CdpSession
from tabyard.browser.engines.browser import resume_and_detach
from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page import bundle
from tabyard.browser.page.emulation import apply_viewport
from tabyard.browser.page.input import clipboard
from tabyard.browser.page.log.recording import set_up_log
from tabyard.browser.page.overrides.session_overrides import AUTO_ATTACH
from tabyard.browser.page.storage.web_storage import watch_clear_site_data
from tabyard.core.json_types import Json

if TYPE_CHECKING:
    from tabyard.browser.page.tab import Tab

# Unless the page's log is recorded, bodies are never asked for, so the browser need not keep them.
_NO_BODIES = {"maxTotalBufferSize": 0, "maxResourceBufferSize": 0, "maxPostDataSize": 500}


def set_up_target(tab: "Tab", cdp: CdpSession) -> None:
    """Sets up a paused page or out-of-process frame. Nothing is awaited: a paused target answers late."""
    is_main = cdp is tab.cdp
    tab.watch(cdp)
    cdp.on("Target.attachedToTarget", lambda event: _attached(tab, cdp, event))
    cdp.send("Page.enable")
    if tab.is_user_browser:
        tab.loading.load_frame_tree(cdp)
    cdp.send("Runtime.enable")
    if tab.has(Capability.LOGINS):
        cdp.send("DOMStorage.enable")
    # No stack is needed with each request, message and exception.
    cdp.send("Runtime.setMaxCallStackSizeToCapture", size=0)
    cdp.send("Network.enable", **_NO_BODIES)
    set_up_log(tab, cdp)
    add_script = "Page.addScriptToEvaluateOnNewDocument"
    cdp.send(add_script, source=tab.frames.first_script(cdp), worldName=bundle.WORLD, runImmediately=True)
    cdp.send(add_script, source=bundle.script("hooks"), runImmediately=True)
    if is_main and tab.has(Capability.WEB_APIS) and tab.has(Capability.LOGINS):
        tab.shared.local_storage.watch_unloads(cdp)
        tab.shared.indexed_db.watch(cdp)
        watch_clear_site_data(cdp, tab.shared.local_storage.outdated.add, tab.shared.indexed_db.mark_changed)
    if tab.has(Capability.EDITING) and not tab.is_user_browser:
        clipboard.watch(cdp, lambda: tab.shared.vault, tab.shared.notices)
    if not tab.has(Capability.DEBUGGING):
        cdp.send(add_script, source=bundle.script("lite_listeners"))
    if not tab.has(Capability.WEB_APIS):
        cdp.send(add_script, source=bundle.script("lite_polyfills"))
    cdp.send("Page.setInterceptFileChooserDialog", enabled=not tab.is_user_browser or bool(tab.action.started_at))
    cdp.send("Emulation.setFocusEmulationEnabled", enabled=True)
    tab.request_headers.watch(cdp)
    if is_main:
        apply_viewport(cdp, tab.viewport, tab.is_user_browser)
    identity = tab.shared.overrides.identity
    identity.apply(cdp)
    identity.apply_agent(cdp, tab.viewport)
    tab.shared.overrides.add_target(tab, cdp, "page" if is_main else "iframe")
    cdp.send("Target.setAutoAttach", **AUTO_ATTACH)
    cdp.send("Runtime.runIfWaitingForDebugger")


def _attached(tab: "Tab", parent: CdpSession, event: Json) -> None:
    cdp, target = parent.child(event["sessionId"]), event["targetInfo"]
    if target["type"] == "iframe":
        set_up_target(tab, cdp)
    elif target["type"] == "worker":
        # A page may leave its writes to a worker.
        tab.requests.watch(cdp)
        cdp.send("Network.enable", **_NO_BODIES)
        set_up_log(tab, cdp, is_worker=True)
        tab.shared.overrides.add_target(tab, cdp, "worker")
        cdp.send("Runtime.runIfWaitingForDebugger")
    elif target["type"] == "service_worker" and tab.shared.overrides.needed_capability:
        tab.shared.overrides.add_service_worker(tab, cdp, target["targetId"])
    else:
        resume_and_detach(cdp)
