"""A gateway's side of resource requests. The worker's side is worker/resource_client.py."""

import asyncio
import base64
import json
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, cast

from pydantic import BaseModel, Field, ValidationError

from tabyard.core import hints, templates
from tabyard.core.host_patterns import checked_origin, host_and_port
from tabyard.core.settings import Settings
from tabyard.errors import Blocked, ModelFailed
from tabyard.features.flows.flow_tool import FlowTool
from tabyard.features.intent.llm.client import load_provider
from tabyard.interfaces.cluster.gateway.script_grants import MODEL_TOOL_SETS, ScriptGrants, login_in
from tabyard.interfaces.cluster.gateway.storage import BucketFiles
from tabyard.interfaces.cluster.wire_protocol import WantMessage, parse_untrusted_json
from tabyard.runtime.dispatch.pipeline import DispatchedCall
from tabyard.runtime.dispatch.tool_registry import Trait
from tabyard.runtime.sessions.callers.account import Account
from tabyard.runtime.sessions.callers.saved_logins import SavedLogin, checked_name

_MAX_MODEL_REQUESTS = 60
_HOW_TO_NAME = {
    "secret": 'Write it out whole in a string, as in "%NAME%"',
    "upload": "Write the file's whole name in a string",
    "login": 'Write it out, as in session_state(operation="load", name="shop")',
    "save_login": 'Write it out, as in session_state(operation="save", name="shop")',
}
_LOGIN_IN_URL = re.compile(r"(?:\w+://)?([^/?#]*)@")


class _ObjectStoreSchema(BaseModel, extra="allow"):
    name: str
    records: list[dict[str, Any]]


class _DatabaseSchema(BaseModel):
    name: str
    version: int
    stores: list[_ObjectStoreSchema]


class _LoginSchema(BaseModel):
    cookies: list[dict[str, Any]]
    local_storage: dict[str, dict[str, str]]
    session_storage: dict[str, dict[str, str]] = {}
    indexed_db: dict[str, list[_DatabaseSchema]] = {}


class _OpeningSchema(BaseModel):
    role: str = Field(max_length=20_000)
    wanted: dict[str, Any] = Field(alias="schema")


class _ModelRequestSchema(BaseModel):
    opening: _OpeningSchema | None
    text: str
    picture: str


class ResourceBroker(AsyncExitStack):
    """Gives a worker secrets, logins, uploads and model answers during one call, but only those that it names."""

    def __init__(
        self,
        settings: Settings,
        account: Account,
        files: BucketFiles,
        call: DispatchedCall,
        script: ScriptGrants | None,
    ) -> None:
        """With `script`, the names are those in its code, and not in the call's arguments."""
        super().__init__()
        self._script = script
        self._settings, self._account, self._files, self._call = settings, account, files, call
        self._conversation: Any = None
        # A script has the time of several calls.
        calls = math.ceil(call.tool.seconds(call.arguments, settings) / settings.timeout) if script else 1
        self._model_requests_left = _MAX_MODEL_REQUESTS * calls

    async def provide(self, want: WantMessage, content: bytes) -> bytes | Path:
        resources = self._account.resources
        name = want.name
        answer: Any = None
        try:
            if want.kind == "upload" and await self._names_upload(name):
                copy = self._files.upload(self._call.caller, name)
                path = await asyncio.to_thread(copy.__enter__)
                self.push(copy)
                return path
            if want.kind == "secret" and name in resources.secret_origins and resources.secret_origins[name]:
                self._require(any(f"%{name}%" in text for text in await self._texts_with_secrets()), want)
                answer = await resources.secret(name)
            elif want.kind == "login" and name in await self._logins(Trait.LOADS_LOGIN):
                answer = (login := await resources.load_login(name)), await resources.holds_secret(login)
            elif want.kind == "save_login" and name in await self._logins(Trait.SAVES_LOGIN):
                sent = _LoginSchema.model_validate(parse_untrusted_json(content))
                await resources.save_login(name, cast(SavedLogin, sent.model_dump(exclude_unset=True)))
            elif want.kind == "screening":
                answer = await self._secrets_in(content)
            elif want.kind == "site_token" and name in resources.token_origins:
                answer = await resources.site_token(name)
            elif want.kind == "signature" and not self._account.policy.name_refusal(
                *host_and_port(checked_origin(name))
            ):
                answer = await resources.signature(name)
            else:
                self._require(want.kind == "model" and await self._may_ask_model(), want)
                answer = await self._ask_model(_ModelRequestSchema.model_validate(parse_untrusted_json(content)))
        except (ValidationError, ValueError, LookupError, TypeError, RecursionError):
            raise Blocked(f"the worker's request was malformed. Use {hints.CLOSE_WITH_ALL}.") from None
        return json.dumps(answer).encode()

    def _require(self, is_allowed: bool, want: WantMessage) -> None:
        if is_allowed:
            return
        if self._script and (how := _HOW_TO_NAME.get(want.kind)):
            raise Blocked(
                f"the code names no such {want.kind.removeprefix('save_')}, and a gateway takes no name that a script "
                f"builds or reads as it runs. {how}."
            )
        raise Blocked(f"this call names no such {want.kind.replace('_', ' ')}, so the gateway gave none.")

    async def _may_ask_model(self) -> bool:
        return self._call.tool.tool_set in MODEL_TOOL_SETS or bool(self._script and await self._script.may_ask_model())

    def _texts(self, trait: Trait, *verbs: str) -> list[str]:
        """The arguments of a call with this trait, or the values of a flow's steps that do one of these things."""
        call = self._call
        if isinstance(call.tool, FlowTool):
            steps = (step for step in call.tool.flow.steps if step.do in verbs)
            return [templates.expand(value, call.arguments["values"]) for step in steps for value in step.values]
        may_use = trait in call.traits or call.tool.tool_set == "plugins"
        return list(_strings(call.arguments)) if may_use else []

    async def _names_upload(self, name: str) -> bool:
        pattern = rf"(?<![\w.-]){re.escape(name)}(?![\w-])"
        texts = (await self._script.names()).strings if self._script else self._texts(Trait.UPLOADS, "upload", "fill")
        return any(re.search(pattern, text) for text in texts)

    async def _texts_with_secrets(self) -> Iterable[str]:
        """What the call types, and the `user:password` of the URLs that it opens."""
        if self._script:
            return (await self._script.names()).strings
        logins = (_LOGIN_IN_URL.match(text.strip()) for text in self._texts(Trait.OPENS_URL, "open"))
        typed = self._texts(Trait.TYPES_SECRETS, "type", "fill", "insert_text")
        return [*typed, *(login[1] for login in logins if login)]

    async def _logins(self, trait: Trait) -> Iterable[str]:
        if self._script:
            return (await self._script.names()).logins(trait)
        if trait in self._call.traits:
            return [checked_name(login_in(self._call.arguments) or "")]
        return [text.strip().lower() for text in self._texts(trait, "load_login")] if trait is Trait.LOADS_LOGIN else []

    async def _secrets_in(self, content: bytes) -> list[str]:
        """The secrets in a worker's text. Only whole ones are named, which the worker has in this text already."""
        text = content.decode(errors="surrogatepass")
        redactor = self._account.resources.secret_redactor
        found = await asyncio.to_thread(lambda: {text[start:end] for start, end in redactor.spans(text)})
        return sorted(found)

    async def _ask_model(self, request: _ModelRequestSchema) -> Any:
        self._model_requests_left -= 1
        if not self._settings.model or self._model_requests_left < 0:
            raise ModelFailed("the gateway has no model, or this call has asked it too often. Tell the operator.")
        self._account.admit_model_request()
        if request.opening:
            begin = await load_provider(self._settings)
            self._conversation = await self.enter_async_context(begin(request.opening.role, request.opening.wanted))
        if not self._conversation:
            raise ValueError
        # The worker has masked only the secrets that it knows.
        text = self._account.redactor.redact(request.text)
        picture = base64.b64decode(request.picture) or None
        try:
            answer = await asyncio.wait_for(self._conversation.say(text, picture), self._settings.model_timeout)
        except TimeoutError:
            raise ModelFailed("the model did not answer in time. Try again, or raise --model-timeout.") from None
        self._account.add_model_usage(answer.tokens, answer.cost)
        return answer


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)
