"""A worker's side of resource requests. The gateway's side is gateway/resource_broker.py."""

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
from tabyard.interfaces.cluster.wire_protocol import HelloMessage, StoredFile, Usage
from tabyard.interfaces.cluster.worker.job import Job, running_job
from tabyard.interfaces.cluster.worker.secret_masking import GatewaySecretMasker
from tabyard.runtime.sessions.callers.account import Account
from tabyard.runtime.sessions.callers.caller_resources import CallerResources
from tabyard.runtime.sessions.callers.saved_logins import SavedLogin


def no_gateway_error() -> Blocked:
    return Blocked("no call was running, and a worker can reach its gateway only during one. Load the page again.")


class GatewayResources(CallerResources):
    """A caller's secrets, logins, uploads and model, each requested from the gateway while a call runs."""

    def __init__(self, settings: Settings, caller: str, connected_jobs: list[Job]) -> None:
        self.masker = GatewaySecretMasker(self._secrets_in)
        super().__init__(settings, caller, self.masker, None)
        self.conversation = self._conversation
        self._connected_jobs = connected_jobs
        self._site_tokens: dict[str, tuple[str, float]] = {}
        self._masked: set[str] = set()
        self._login_holds_secret = False
        self.pool = ""
        self._admits_steps = False
        self._reported_usage = 0, 0.0

    def update_from(self, hello: HelloMessage) -> None:
        self.secret_origins, self.token_origins, self.signs_requests = (
            hello.secret_origins,
            hello.token_origins,
            hello.signs,
        )
        self.masker.is_on = hello.masks
        self.pool, self._admits_steps = hello.pool, hello.admits_steps

    def take_usage(self, account: Account) -> Usage:
        """What the session has used since this was last taken."""
        (traffic, seconds), self._reported_usage = self._reported_usage, account.total_spent
        return Usage(traffic=max(account.total_spent[0] - traffic, 0), seconds=max(account.total_spent[1] - seconds, 0))

    async def admit_step(self, account: Account) -> None:
        """Has the gateway count a step, since only that knows what the caller's other sessions have spent."""
        if self._admits_steps:
            await self._request_json("step", "", self.take_usage(account).model_dump())

    async def named_flows(self) -> dict[str, str]:
        """The text of each flow that the running call's code names."""
        return dict(await self._request_json("flows", ""))

    async def store_download(self, path: Path) -> StoredFile:
        return StoredFile.model_validate(await self._request_json("download", path.name, path))

    async def rename_download(self, stored: StoredFile, name: str) -> StoredFile:
        return StoredFile.model_validate(await self._request_json("rename_download", name, stored.receipt.encode()))

    async def secret(self, name: str) -> str:
        if (value := str(await self._request_json("secret", name))) not in self._masked:
            self._masked.add(value)
            self.masker.add(value)
        return value

    async def site_token(self, name: str) -> tuple[str, float]:
        if time.time() >= self._site_tokens.get(name, ("", 0))[1]:
            token, until = await self._request_json("site_token", name)
            self._site_tokens[name] = token, until
            self.masker.remember(token)
        return self._site_tokens[name]

    async def signature(self, url: str) -> dict[str, str]:
        with suppress(TabyardError):
            return (
                dict(await self._request_json("signature", "/".join(url.split("/", 3)[:3])))
                if self.signs_requests
                else {}
            )
        return {}

    async def load_login(self, name: str) -> SavedLogin:
        login, self._login_holds_secret = await self._request_json("login", name)
        return cast(SavedLogin, login)

    async def holds_secret(self, login: SavedLogin) -> bool:
        return self._login_holds_secret

    async def save_login(self, name: str, login: SavedLogin) -> None:
        await self._request_json("save_login", name, login)

    async def fetch_uploads(self, names: list[str]) -> None:
        self.uploads.mkdir(parents=True, exist_ok=True, mode=0o700)
        for name in names:
            if name == safe_name(name):
                # An earlier copy may have been replaced or removed since.
                (self.uploads / name).unlink(missing_ok=True)
                with suppress(NotFound):
                    (await self._request_file("upload", name)).replace(self.uploads / name)

    @asynccontextmanager
    async def _conversation(self, role: str, schema: dict[str, Any]) -> AsyncIterator["_GatewayConversation"]:
        yield _GatewayConversation(self, {"role": role, "schema": schema})

    async def _secrets_in(self, text: str) -> list[str]:
        return list(await self._request_json("screening", "", text.encode(errors="surrogatepass")))

    async def _request_json(self, kind: str, name: str, content: Any = None) -> Any:
        blob = content if isinstance(content, bytes | Path) else json.dumps(content).encode()
        file = await self._request_file(kind, name, blob)
        try:
            return json.loads(file.read_bytes())
        finally:
            file.unlink()

    async def _request_file(self, kind: str, name: str, blob: bytes | Path = b"") -> Path:
        """Asks through the running call's connection. A page's own request belongs to no call, and uses any."""
        own = running_job.get(None)
        if not (job := own if own in self._connected_jobs else next(iter(self._connected_jobs), None)):
            raise no_gateway_error()
        return await job.request_resource(kind, name, blob)


class _GatewayConversation:
    def __init__(self, resources: GatewayResources, opening: dict[str, Any]) -> None:
        self._resources, self._opening = resources, opening

    async def say(self, text: str, picture: bytes | None = None) -> ModelResponse:
        opening, self._opening = self._opening, {}
        request = {"opening": opening or None, "text": text, "picture": base64.b64encode(picture or b"").decode()}
        return ModelResponse(*await self._resources._request_json("model", "", request))
