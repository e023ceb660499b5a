"""A caller's belongings as a worker has them: asked of the gateway, piece by piece, while a call runs."""

import base64
import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, cast

from tabyard.core.settings import Settings
from tabyard.core.storage.file_names import safe_name
from tabyard.errors import Blocked, NotFound, TabyardError
from tabyard.features.intent.llm.client import ModelResponse
from tabyard.interfaces.cluster import wire_protocol
from tabyard.interfaces.cluster.worker.job import Job, running_job
from tabyard.interfaces.cluster.worker.secret_masking import GatewaySecretMasker
from tabyard.runtime.sessions.callers.caller_resources import CallerResources
from tabyard.runtime.sessions.callers.saved_logins import SavedLogin


def no_gateway() -> Blocked:
    return Blocked("no call was running, and a worker can borrow only during one. Load the page again.")


class GatewayResources(CallerResources):
    def __init__(self, settings: Settings, caller: str, connected: list[Job]) -> None:
        self.screen = GatewaySecretMasker(self._secrets_in)
        super().__init__(settings, caller, self.screen, None)
        self.conversation = self._conversation
        self._connected = connected
        self._site_tokens: dict[str, tuple[str, float]] = {}
        self._masked: set[str] = set()
        self._login_holds_secret = False

    def learn(self, hello: wire_protocol.HelloMessage) -> None:
        self.secret_origins, self.token_origins, self.signs = hello.secret_origins, hello.token_origins, hello.signs
        self.screen.is_on = hello.masks

    async def secret(self, name: str) -> str:
        if (value := str(await self._borrow("secret", name))) not in self._masked:
            self._masked.add(value)
            self.screen.add(value)
        return value

    async def site_token(self, name: str) -> tuple[str, float]:
        if time.time() >= self._site_tokens.get(name, ("", 0))[1]:
            token, until = await self._borrow("site_token", name)
            self._site_tokens[name] = token, until
            self.screen.remember(token)
        return self._site_tokens[name]

    async def signature(self, url: str) -> dict[str, str]:
        with suppress(TabyardError):
            return dict(await self._borrow("signature", "/".join(url.split("/", 3)[:3]))) if self.signs else {}
        return {}

    async def load_login(self, name: str) -> SavedLogin:
        login, self._login_holds_secret = await self._borrow("login", name)
        return cast(SavedLogin, login)

    async def holds_secret(self, login: SavedLogin) -> bool:
        return self._login_holds_secret

    async def save_login(self, name: str, login: SavedLogin) -> None:
        await self._borrow("save_login", name, login)

    async def fetch_uploads(self, names: list[str]) -> None:
        self.uploads.mkdir(parents=True, exist_ok=True, mode=0o700)
        for name in names:
            if name == safe_name(name):
                # An earlier copy may have been replaced or removed since.
                (self.uploads / name).unlink(missing_ok=True)
                with suppress(NotFound):
                    (await self._want("upload", name)).replace(self.uploads / name)

    @asynccontextmanager
    async def _conversation(self, role: str, schema: dict[str, Any]) -> AsyncIterator["_Talk"]:
        yield _Talk(self, {"role": role, "schema": schema})

    async def _secrets_in(self, text: str) -> list[str]:
        return list(await self._borrow("screening", "", text.encode(errors="surrogatepass")))

    async def _borrow(self, kind: str, name: str, content: Any = None) -> Any:
        file = await self._want(kind, name, content if isinstance(content, bytes) else json.dumps(content).encode())
        try:
            return json.loads(file.read_bytes())
        finally:
            file.unlink()

    async def _want(self, kind: str, name: str, blob: bytes = b"") -> Path:
        """A page's own request belongs to no call, and goes with any."""
        own = running_job.get(None)
        if not (job := own if own in self._connected else next(iter(self._connected), None)):
            raise no_gateway()
        return await job.want(kind, name, blob)


class _Talk:
    def __init__(self, borrowed: GatewayResources, opening: dict[str, Any]) -> None:
        self._borrowed, self._opening = borrowed, opening

    async def say(self, text: str, picture: bytes | None = None) -> ModelResponse:
        opening, self._opening = self._opening, {}
        said = {"opening": opening or None, "text": text, "picture": base64.b64encode(picture or b"").decode()}
        return ModelResponse(*await self._borrowed._borrow("model", "", said))
