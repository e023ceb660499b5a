"""The authorization code flow with PKCE, for a site whose token the server then holds."""

import asyncio
import secrets
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import click

from tabyard.browser.engines.local.find_program import open_in_default_browser
from tabyard.browser.network.oauth_site_tokens import KIND, oauth_client, resource_parameter
from tabyard.core.settings import Settings
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.errors import Blocked, InvalidSettings, NotFound, Timeout
from tabyard.interfaces.cli.output import CommandOutput, note
from tabyard.interfaces.cli.setting_flags import SettingsCommand, caller_option

_SIGN_IN_TIMEOUT_S = 600


class _Callback(BaseHTTPRequestHandler):
    server: "_Listener"
    timeout = 5

    def do_GET(self) -> None:
        query = dict(parse_qsl(urlsplit(self.path).query))
        is_ours = secrets.compare_digest(query.get("state", "").encode(), self.server.state.encode())
        if is_ours:
            self.server.answer = query
        self.send_response(200 if is_ours else 400)
        self.send_header("Content-Type", "text/plain")
        self.end_headers()
        self.wfile.write(b"You can close this tab." if is_ours else b"This is not the answer that Tabyard waits for.")

    def log_message(self, *_: object) -> None:
        """Logs nothing, since the address holds the code."""


class _Listener(HTTPServer):
    answer: dict[str, str] | None = None

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Callback)
        self.state = secrets.token_urlsafe()

    def await_code(self) -> str:
        ends = time.monotonic() + _SIGN_IN_TIMEOUT_S
        while self.answer is None and (left := ends - time.monotonic()) > 0:
            self.timeout = left
            self.handle_request()
        if self.answer is None:
            raise Timeout(f"no answer came in {_SIGN_IN_TIMEOUT_S // 60} minutes. Run it again.")
        if "code" not in self.answer:
            raise Blocked(f"the issuer refused ({self.answer.get('error', 'no code')!a:.80}). Run it again.")
        return self.answer["code"]


@click.command(cls=SettingsCommand)
@click.argument("name")
@click.option("--open/--no-open", "opens", default=True, help="Open the address in your own browser.")
@caller_option
def authorize(settings: Settings, name: str, opens: bool, caller: str) -> CommandOutput:
    """Get the token of a client in the site_oauth setting, by signing in to its issuer."""
    site = settings.site_oauth.get(name)
    if not site or site.grant != "authorization_code":
        known = [name for name, site in settings.site_oauth.items() if site.grant == "authorization_code"]
        raise NotFound(f"site_oauth has no {name} with grant authorization_code. It has: {', '.join(known) or 'none'}.")
    try:
        listener = _Listener(site.redirect_port)
    except OSError as error:
        raise InvalidSettings(f"cannot listen on port {site.redirect_port}: {error.strerror}. Free it.") from None
    verifier = secrets.token_urlsafe(48)
    options = {"redirect_uri": f"http://127.0.0.1:{listener.server_port}/callback", "code_challenge_method": "S256"}
    # OpenID Connect gives a refresh token only after asking for consent.
    consent = {"prompt": "consent"} if "offline_access" in (site.scope or "").split() else {}

    async def address() -> str:
        async with oauth_client(settings, name, **options) as client:
            made = client.create_authorization_url(
                site.authorize_url or "", listener.state, verifier, **consent, **resource_parameter(site)
            )
            return str(made[0])

    async def redeem(code: str) -> dict[str, object]:
        async with oauth_client(settings, name, **options) as client:
            return dict(
                await client.fetch_token(site.token_url, code=code, code_verifier=verifier, **resource_parameter(site))
            )

    with listener:
        note(f"Sign in at this address:\n{(url := asyncio.run(address()))}")
        if opens:
            open_in_default_browser(url)
        token = asyncio.run(redeem(listener.await_code()))
    EncryptedStore(settings).put(caller, KIND, name, token)
    lasting = (
        "" if "refresh_token" in token else " The issuer gave no refresh token, so run this again when it expires."
    )
    return CommandOutput(f"Saved the token. It goes to {', '.join(site.origins)}.{lasting}")
