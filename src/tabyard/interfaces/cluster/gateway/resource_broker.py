"""What a gateway gives a worker during one call: only what that call names."""

import asyncio
import base64
import json
import re
from collections.abc import Iterator
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, cast

from pydantic import BaseModel, Field, ValidationError

from tabyard.core import hints, templates
from tabyard.core.host_patterns import checked_origin, place_of
from tabyard.core.settings import Settings
from tabyard.errors import Blocked, ModelFailed
from tabyard.features.flows.flow_tool import FlowTool
from tabyard.features.intent.llm.client import provider_of
from tabyard.interfaces.cluster import wire_protocol
from tabyard.interfaces.cluster.gateway.storage import BucketFiles
from tabyard.runtime.dispatch.pipeline import DispatchedCall
from tabyard.runtime.dispatch.tool_registry import Trait
from tabyard.runtime.sessions.callers.account import Account
from tabyard.runtime.sessions.callers.saved_logins import SavedLogin, checked_name

_MOST_QUESTIONS = 60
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


class _Opening(BaseModel):
    role: str = Field(max_length=20_000)
    wanted: dict[str, Any] = Field(alias="schema")


class _Said(BaseModel):
    opening: _Opening | None
    text: str
    picture: str


class ResourceBroker(AsyncExitStack):
    def __init__(self, settings: Settings, account: Account, files: BucketFiles, call: DispatchedCall) -> None:
        super().__init__()
        self._settings, self._account, self._files, self._call = settings, account, files, call
        self._talk: Any = None
        self._questions = 0

    async def give(self, want: wire_protocol.WantMessage, content: bytes) -> bytes | Path:
        own, name, tool = self._account.belongings, want.name, self._call.tool
        given: Any = None
        try:
            if want.kind == "upload" and any(
                _is_in(name, text) for text in self._texts(Trait.UPLOADS, "upload", "fill")
            ):
                copy = self._files.upload(self._call.caller, name)
                path = await asyncio.to_thread(copy.__enter__)
                self.push(copy)
                return path
            if want.kind == "secret" and name in own.secret_origins and own.secret_origins[name]:
                self._require(any(f"%{name}%" in text for text in self._texts_with_secrets()), want)
                given = await own.secret(name)
            elif want.kind == "login" and name in self._logins(Trait.LOADS_LOGIN):
                given = (login := await own.load_login(name)), await own.holds_secret(login)
            elif want.kind == "save_login" and name in self._logins(Trait.SAVES_LOGIN):
                sent = _LoginSchema.model_validate(wire_protocol.parsed(content))
                await own.save_login(name, cast(SavedLogin, sent.model_dump(exclude_unset=True)))
            elif want.kind == "screening":
                given = await self._secrets_in(content)
            elif want.kind == "site_token" and name in own.token_origins:
                given = await own.site_token(name)
            elif want.kind == "signature" and not self._account.policy.refuse_name(*place_of(checked_origin(name))):
                given = await own.signature(name)
            else:
                self._require(want.kind == "model" and tool.tool_set in ("intent", "flows"), want)
                given = await self._ask_model(_Said.model_validate(wire_protocol.parsed(content)))
        except (ValidationError, ValueError, LookupError, TypeError, RecursionError):
            raise Blocked(f"the worker's request was malformed. Use {hints.CLOSE_WITH_ALL}.") from None
        return json.dumps(given).encode()

    def _require(self, is_allowed: bool, want: wire_protocol.WantMessage) -> None:
        if not is_allowed:
            raise Blocked(f"this call names no such {want.kind.replace('_', ' ')}, so the gateway gave none.")

    def _texts(self, trait: Trait, *verbs: str) -> list[str]:
        """The arguments of a call with this trait, or the values of a flow's steps that do one of these things."""
        call = self._call
        if isinstance(call.tool, FlowTool):
            steps = (step for step in call.tool.flow.steps if step.do in verbs)
            return [templates.expand(value, call.arguments["values"]) for step in steps for value in step.values]
        may_use = trait in call.traits or call.tool.tool_set == "plugins"
        return list(_strings(call.arguments)) if may_use else []

    def _texts_with_secrets(self) -> list[str]:
        """What the call types, and the `user:password` of the URLs that it opens."""
        logins = (_LOGIN_IN_URL.match(text.strip()) for text in self._texts(Trait.OPENS_URL, "open"))
        return [*self._texts(Trait.TYPES_SECRETS, "type", "fill"), *(login[1] for login in logins if login)]

    def _logins(self, trait: Trait) -> list[str]:
        if trait in self._call.traits:
            return [checked_name(self._call.arguments["name"])]
        return [text.strip().lower() for text in self._texts(trait, "load_login")] if trait is Trait.LOADS_LOGIN else []

    async def _secrets_in(self, content: bytes) -> list[str]:
        """Only whole ones, which the worker has in this text already."""
        text, redactor = content.decode(errors="surrogatepass"), self._account.belongings.configured
        found = await asyncio.to_thread(lambda: {text[start:end] for start, end in redactor.spans(text)})
        return sorted(found)

    async def _ask_model(self, said: _Said) -> Any:
        self._questions += 1
        if not self._settings.model or self._questions > _MOST_QUESTIONS:
            raise ModelFailed("the gateway has no model, or this call has asked it too often. Tell the operator.")
        self._account.admit_model_request()
        if said.opening:
            begin = await provider_of(self._settings)
            self._talk = await self.enter_async_context(begin(said.opening.role, said.opening.wanted))
        if not self._talk:
            raise ValueError
        # The worker has masked only the secrets that it knows.
        text, picture = self._account.redactor.clean(said.text), base64.b64decode(said.picture) or None
        try:
            answer = await asyncio.wait_for(self._talk.say(text, picture), self._settings.model_timeout)
        except TimeoutError:
            raise ModelFailed("the model did not answer in time. Try again, or raise --model-timeout.") from None
        self._account.add_model_usage(answer.tokens, answer.cost)
        return answer


def _is_in(name: str, text: str) -> bool:
    return bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", text))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)
