"""Answers HTTP authentication challenges, such as Basic and Digest, for one session.

The login is never part of the address that a page is loaded from. There the page could read it, and `fetch` would
refuse every relative URL.
"""

from collections.abc import Callable
from urllib.parse import quote as percent_encode
from urllib.parse import urljoin

from tabyard.browser.cdp.connection import CdpSession
from tabyard.browser.network.url_parsing import split_login
from tabyard.core.host_patterns import origin_of
from tabyard.core.json_types import Json
from tabyard.core.reply_blocks import Notice
from tabyard.core.untrusted_text import quote
from tabyard.errors import NavigationFailed

# A user and a password.
HttpLogin = tuple[str, str]

HOW_TO_LOG_IN = "Open the URL with user:password@ before the host, or with user:%NAME%@ for a secret."
_MAX_ANSWERED = 1000
_REDIRECTS = (301, 302, 303, 307, 308)


class HttpAuth:
    """A session's HTTP logins by origin, and which of them the browser has cached or a site has refused."""

    def __init__(self, notices: list[Notice]) -> None:
        self._notices = notices
        self._logins: dict[str, HttpLogin] = {}
        # What the browser has been given for each origin. It goes on sending such a login without asking again.
        self._cached: dict[str, set[HttpLogin]] = {}
        # Requests that were given a login. A second challenge for one means that the login was refused.
        self._answered: dict[tuple[str, str], None] = {}
        self._refusing_origins: set[str] = set()
        self._listeners: dict[CdpSession, Callable[[], object]] = {}

    @property
    def url_patterns(self) -> list[str]:
        """The requests to intercept. The browser reports challenges only for intercepted ones."""
        return [f"{origin}/*" for origin in self._logins]

    def use(self, logins: dict[str, HttpLogin]) -> None:
        """Uses these logins by origin. They belong to the session's vault, which outlives this browser."""
        self._logins = logins
        if logins:
            self._announce_patterns()

    def add(self, origin: str, login: HttpLogin) -> None:
        self._logins[origin] = login
        self._refusing_origins.discard(origin)
        self.withdraw_login_notice(origin)
        self._announce_patterns()

    def raise_if_refused(self, origin: str) -> None:
        """Raises if the login just added was refused.

        It is then dropped, since further tries could lock the account.
        """
        if origin in self._refusing_origins:
            self._refusing_origins.remove(origin)
            self._logins.pop(origin, None)
            self.withdraw_login_notice(origin)
            raise NavigationFailed(f"{origin} refused the user name or password (401). Check them before trying again.")

    def was_challenged(self, origin: str) -> bool:
        """Whether this origin has answered a page's request with a challenge that no reply has reported yet."""
        return _login_notice(origin) in self._notices

    def withdraw_login_notice(self, origin: str) -> None:
        """Removes the notice that this origin wants a login, because it has one or an error says more."""
        self._notices[:] = [notice for notice in self._notices if notice != _login_notice(origin)]

    def watch(self, cdp: CdpSession, main_frame: str, patterns_changed: Callable[[], object]) -> None:
        self._listeners[cdp] = patterns_changed
        cdp.on_close(lambda: self._forget(cdp))
        cdp.on("Fetch.authRequired", lambda event: self._answer(cdp, event, main_frame))
        cdp.on("Network.responseReceived", lambda event: self._report_challenge(event, main_frame))

    def request_overrides(self, event: Json) -> Json:
        """Parameters of `Fetch.continueRequest` that keep the browser from sending an earlier, cached login.

        Nothing clears that cache, but a login in the URL takes precedence, and the page does not see this URL.
        """
        url = event["request"]["url"]
        origin = origin_of(url)
        login = self._logins.get(origin)
        if not login or self._cached.get(origin, set()) <= {login}:
            return {}
        self._record_login_sent(event, origin)
        user, password = (percent_encode(part, safe="", errors="replace") for part in login)
        with_login = f"{origin.replace('://', f'://{user}:{password}@')}/{url.split('/', 3)[3]}"
        return {"url": with_login, "interceptResponse": True}

    def _answer(self, cdp: CdpSession, event: Json, main_frame: str) -> None:
        origin = origin_of(event["request"]["url"])
        login = self._logins.get(origin) if event["authChallenge"].get("source") != "Proxy" else None
        answer = {"response": "CancelAuth"}
        if login and self._answered.keys().isdisjoint(_request_keys(event)):
            self._record_login_sent(event, origin)
            answer = {"response": "ProvideCredentials", "username": login[0], "password": login[1]}
        elif login and (event["resourceType"], event["frameId"]) == ("Document", main_frame):
            self._refusing_origins.add(origin)
        cdp.send("Fetch.continueWithAuth", requestId=event["requestId"], authChallengeResponse=answer)

    def _record_login_sent(self, event: Json, origin: str) -> None:
        if event.get("cachesLogin", True):
            self._cached.setdefault(origin, set()).add(self._logins[origin])
        self._answered |= dict.fromkeys(_request_keys(event))
        while len(self._answered) > _MAX_ANSWERED:
            del self._answered[next(iter(self._answered))]

    def _report_challenge(self, event: Json, main_frame: str) -> None:
        response = event["response"]
        if response["status"] != 401 or (event.get("type"), event.get("frameId")) != ("Document", main_frame):
            return
        challenges = [value for name, value in response["headers"].items() if name.lower() == "www-authenticate"]
        takes_password = any(scheme in each.lower() for each in challenges for scheme in ("basic", "digest", "ntlm"))
        if takes_password and (notice := _login_notice(origin_of(response["url"]))) not in self._notices:
            self._notices.append(notice)

    def _announce_patterns(self) -> None:
        for patterns_changed in self._listeners.values():
            patterns_changed()

    def _forget(self, cdp: CdpSession) -> None:
        del self._listeners[cdp]


def continue_response(cdp: CdpSession, event: Json) -> None:
    """Continues the response to a request whose URL was given a login, which a relative redirect must not inherit."""
    headers = event.get("responseHeaders", [])
    locations = [header for header in headers if header["name"].lower() == "location"]
    if not locations or event["responseStatusCode"] not in _REDIRECTS:
        cdp.send("Fetch.continueRequest", requestId=event["requestId"])
        return
    try:
        for header in locations:
            header["value"] = urljoin(split_login(event["request"]["url"])[0], header["value"])
    except ValueError:
        cdp.send("Fetch.failRequest", requestId=event["requestId"], errorReason="Failed")
        return
    status = event["responseStatusCode"]
    cdp.send(
        "Fetch.fulfillRequest", requestId=event["requestId"], responseCode=status, responseHeaders=headers, body=""
    )


def _request_keys(event: Json) -> list[tuple[str, str]]:
    """Keys that identify a request from try to try.

    Engines differ in which id stays the same. The URL is part of the key, since a redirect may be challenged in its own
    right.
    """
    url = split_login(event["request"]["url"])[0]
    return [(event[name], url) for name in ("requestId", "networkId") if name in event]


def _login_notice(origin: str) -> Notice:
    return Notice(f"{quote(origin, 100)} asks for HTTP authentication. {HOW_TO_LOG_IN}", "http_auth")
