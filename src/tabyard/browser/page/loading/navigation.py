"""Navigates a tab (open, back, forward, reload), and turns network failures into errors with advice."""

import re
import time

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.network.connection_gate import BLOCKED_BY_POLICY
from tabyard.browser.page.loading.http_auth import HOW_TO_LOG_IN
from tabyard.browser.page.tab import Tab
from tabyard.core import deadline, hints
from tabyard.core.host_patterns import host_and_port, is_loopback
from tabyard.core.json_types import Json
from tabyard.core.untrusted_text import shorten
from tabyard.errors import Blocked, DialogOpen, NavigationFailed, NotFound

_ADVICE = {
    "NAME_NOT_RESOLVED": "The host name does not resolve. Check its spelling.",
    "NAME_RESOLUTION_FAILED": "The host name does not resolve. Check its spelling and the network.",
    "INTERNET_DISCONNECTED": "This machine is offline, or the session emulates that.",
    "CONNECTION_REFUSED": "Nothing listens there. Check the port and the scheme, and that the server is running.",
    "OVER_BUDGET": "Your traffic budget is spent. Try again later.",
    "PROXY_AUTH_UNSUPPORTED": (
        "Tabyard logs in to a proxy only with Basic. Ask the user to run a local relay that logs in for it, "
        "such as Px, and to give that as --proxy."
    ),
    "PROXY_AUTH": "The upstream proxy refused for want of a login. Ask the user to put the right one in its URL.",
    "PROXY_": "The upstream proxy does not answer. Try again; it must be running, and an http:// or socks5:// one.",
    "TUNNEL_": "The upstream proxy refused. Check its login and its rules.",
    "CERT_AUTHORITY_INVALID": (
        "The site's certificate is not trusted. If the user trusts its authority, "
        "start Tabyard with --ca-certificates FILE.pem."
    ),
    "CERT_COMMON_NAME_INVALID": (
        "The site's certificate is for another name. Use that name, or add this one to its subjectAltName."
    ),
    "CERT_DATE_INVALID": (
        "The site's certificate has expired or is not valid yet. It must be renewed, or this machine's clock corrected."
    ),
    "CLIENT_AUTH_CERT": "The site asks for a client certificate, and Tabyard has none. Tell the user.",
    "CERT_": "The site's certificate is not trusted, and the site must replace it. Tell the user.",
    "SSL_": "The secure connection failed. If the server speaks plain HTTP, start the URL with http://.",
    "UNSAFE_PORT": "Browsers refuse this port. Serve the site on another.",
    "UNSAFE_REDIRECT": "It redirects to a URL that browsers refuse.",
    "TOO_MANY_REDIRECTS": "It redirects in a loop. session_state clear may help.",
    "AUTH": f"It asks for HTTP authentication. {HOW_TO_LOG_IN}",
    "ABORTED": "The server sent no page, or the navigation was cancelled; the tab shows what it did before.",
}
# Failures that are retried: nothing was sent, and the cause is often gone a moment later.
_CONNECT_FAILURES = ("CONNECTION_REFUSED", "ADDRESS_UNREACHABLE", "CONNECTION_FAILED")
_MAX_EARLIER_URLS = 50
_LOADS_BETWEEN_COLLECTIONS = 13
_RETRY_PAUSES_S = (0.1, 0.4)


def navigation_error(url: str, reason: str) -> NavigationFailed | Blocked:
    if reason.startswith(BLOCKED_BY_POLICY):
        next_step = "Tell the user."
        if "public page" in reason:
            next_step = (
                f"Open it with {hints.OPEN_PAGE} in a session of its own. If a public login page must lead back to it, "
                "ask the user to name it: --allow-hosts '*,HOST'."
            )
        return Blocked(
            f"{shorten(url, 200)} was not opened: its host {reason.removeprefix(BLOCKED_BY_POLICY)}. {next_step}"
        )
    return NavigationFailed(
        f"{shorten(url, 200)} did not load ({reason.removeprefix('net::')}). {advice_for(url, reason)}"
    )


def advice_for(url: str, reason: str) -> str:
    """What to do about a request that failed for this reason of the browser's."""
    advice = next((text for part, text in _ADVICE.items() if part in reason), "Check the address, or try again later.")
    if "ERR_CERT_" in reason and is_loopback(host_and_port(url)[0]):
        advice += (
            " Only Tabyard's own Chromium accepts any certificate on localhost, "
            "and not with --http or --check-loopback-certificates."
        )
    if "CACHE_MISS" in reason:
        advice = f"That page came from a form, and would have to be sent again. Use {hints.OPEN_PAGE}."
    return advice


def current_failure(tab: Tab) -> NavigationFailed | Blocked | None:
    """The error behind the browser's own error page. An HTTP error with no body is no failure."""
    request = tab.loading.request
    if not tab.loading.is_error_page or (request and "HTTP_RESPONSE_CODE" in request.failure):
        return None
    error = navigation_error(tab.loading.url, request.failure if request else "ERR_FAILED")
    if tab.agent_view.snapshot:
        error.message += f" {hints.GO_BACK} returns to the last page."
    return error


async def navigate(tab: Tab, url: str) -> str:
    """Opens the URL and waits for the server's answer. Returns the browser's error text, or "" if a page came."""
    if tab.shared.redactor.has_secrets:
        # Whether the browser scrolls to the text of `#:~:text=` would tell whether a secret has that word.
        url = re.sub(r"(#.*?):~:.*", r"\1", url, flags=re.DOTALL)
    await _leave_public_page(tab, url)
    if tab.has(Capability.DEBUGGING) and tab.loading.commits - tab.collected_at >= _LOADS_BETWEEN_COLLECTIONS:
        # Pages that were left pile up in their process, unseen by its collector. This runs while the site answers.
        tab.collected_at = tab.loading.commits
        tab.cdp.send("HeapProfiler.collectGarbage")
    for pause in _RETRY_PAUSES_S:
        began = time.monotonic()
        reason = await _navigate_once(tab, url)
        documents = [
            r for r in tab.requests.log if r.started_at >= began and r.kind == "Document" and r.frame_id == tab.id
        ]
        # After a redirect, the first request did arrive, and must not be sent again.
        if len(documents) != 1 or not documents[0].failure.endswith(_CONNECT_FAILURES):
            return reason
        await tab.signal.until(lambda: tab.stopped, deadline.current().allow(pause))
    return await _navigate_once(tab, url)


async def _leave_public_page(tab: Tab, url: str) -> None:
    """Goes to about:blank between a public page and a private address.

    An agent may open such an address, but the proxy cannot tell its request from one by the public page.
    """
    gate = tab.shared.context.route.gate
    host = tab.loading.host
    if gate and host and not gate.is_local(host) and await gate.resolves_to_local(*host_and_port(url)):
        await _navigate_once(tab, "about:blank")
        if tab.loading.url == "about:blank":
            tab.loading.host = None


async def _navigate_once(tab: Tab, url: str) -> str:
    tab.begin_action()
    tab.opened_file = None
    tab.loading.is_sent_by_agent = True
    try:
        async with deadline.waiting_for(f"{shorten(url, 120)} to answer", "Check the address, or try again later."):
            commits = tab.loading.commits
            reply = await tab.send("Page.navigate", url=url)
    except DialogOpen:
        return ""
    reason = str(reply.get("errorText", ""))
    if "loaderId" in reply and reason != "net::ERR_ABORTED" and tab.loading.commits == commits:
        await tab.signal.until(lambda: tab.stopped or tab.loading.commits != commits, deadline.current().allow(5))
    return reason


def forget_history_at_next_page(tab: Tab) -> None:
    """Clears the history once the first real page has loaded, so that `back` cannot reach a page that Tabyard faked."""

    def navigated(event: Json) -> None:
        if event["frame"]["id"] == tab.id and tab.loading.commits == 1:
            forget_history(tab)

    tab.cdp.on("Page.frameNavigated", navigated)


def forget_history(tab: Tab) -> None:
    tab.cdp.send("Page.resetNavigationHistory")


async def earlier_urls(tab: Tab) -> list[str]:
    history = await tab.send("Page.getNavigationHistory")
    urls = [entry["url"] for entry in history["entries"][: history["currentIndex"]]]
    return [*tab.earlier_urls, *(url for url in urls if url.startswith("http"))][-_MAX_EARLIER_URLS:]


async def go_through_history(tab: Tab, steps: int) -> None:
    """Goes back or forward in the tab's history. Going back from a navigation that still waits only cancels it."""
    if steps < 0 and tab.shared.pending.blocking_navigation(tab):
        tab.stop_loading()
        return
    tab.shared.pending.refuse_if_held(tab)
    if tab.opened_file and steps < 0:
        tab.opened_file = None
        return
    history = await tab.send("Page.getNavigationHistory")
    index = history["currentIndex"] + steps
    if not 0 <= index < len(history["entries"]) or history["entries"][index]["url"] == "about:blank":
        if steps < 0 and tab.earlier_urls:
            await navigate(tab, tab.earlier_urls.pop())
            forget_history(tab)
            return
        raise NotFound(f"this tab has no page to go {'back' if steps < 0 else 'forward'} to. Use {hints.OPEN_PAGE}.")
    if history["entries"][index]["url"] in tab.loading.form_urls:
        tab.require(Capability.FORM_HISTORY)
    tab.begin_action(tab.frames.visible[:1])
    tab.loading.expect_navigation()
    tab.loading.is_sent_by_agent = True
    await tab.send_input([("Page.navigateToHistoryEntry", {"entryId": history["entries"][index]["id"]})])


async def reload(tab: Tab) -> None:
    tab.shared.pending.refuse_if_held(tab)
    if tab.loading.request and tab.loading.request.method != "GET":
        raise Blocked(
            f"this page is the answer to a form, and reloading would send the form again. Use {hints.OPEN_PAGE}."
        )
    tab.begin_action()
    tab.loading.expect_navigation()
    tab.loading.is_sent_by_agent = True
    await tab.send_input([("Page.reload", {})])
