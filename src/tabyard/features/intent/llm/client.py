"""The one door to a model: nothing secret goes out, no unchecked answer comes in, and the caller pays."""

import asyncio
import importlib
import re
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from functools import partial
from typing import Any, NamedTuple, TypeVar

from pydantic import ValidationError

from tabyard.core import deadline
from tabyard.core.quoting import shorten
from tabyard.core.settings import Settings
from tabyard.errors import InvalidSettings, ModelFailed
from tabyard.features.intent.llm.variable_masking import hide
from tabyard.runtime.dispatch.dispatcher import ToolCall

_T = TypeVar("_T")
_ATTEMPTS = 3
_CODE_FENCE = re.compile(r"\A\s*```\w*|```\s*\Z")


class InvalidModelOutput(Exception):
    """The answer is well formed, and wrong for the page. The model is told why."""


class ModelResponse(NamedTuple):
    text: str
    tokens: int
    # None if the model's price is not known.
    cost: float | None


async def provider_of(settings: Settings) -> Callable[[str, dict[str, Any]], AbstractAsyncContextManager[Any]]:
    """What begins a conversation, given a role and a schema."""
    try:
        provider = await asyncio.to_thread(importlib.import_module, "tabyard.features.intent.llm.provider")
    except ImportError:
        raise InvalidSettings("--model needs the llm extra. Install Tabyard again with it, as `.[llm]`.") from None
    return partial(provider.conversation, settings)


def model_seconds(_arguments: dict[str, Any], settings: Settings) -> float:
    return settings.model_timeout if settings.model else 0


async def ask(
    call: ToolCall,
    role: str,
    question: str,
    schema: dict[str, Any],
    accept: Callable[[str], _T],
    picture: bytes | None = None,
) -> _T:
    """`accept` turns the answer's JSON into a result, or raises `InvalidModelOutput` or `ValueError`."""
    settings, account = call.settings, call.account

    def masked(text: str) -> str:
        return hide(account.redactor.clean(text), account.variables)

    account.admit_model_request()
    conversation = account.belongings.conversation or await provider_of(settings)
    seconds = deadline.current().allow(settings.model_timeout) - time.monotonic()
    try:
        async with asyncio.timeout(seconds), conversation(role, schema) as talk:
            for _ in range(_ATTEMPTS):
                account.admit_model_request()
                answer = await talk.say(masked(question), picture)
                account.add_model_usage(answer.tokens, answer.cost)
                try:
                    return accept(_CODE_FENCE.sub("", answer.text))
                except (InvalidModelOutput, ValueError, RecursionError) as error:
                    fault = _fault(error)
                question, picture = f"That answer is not valid: {fault}. Answer again.", None
    except TimeoutError:
        raise ModelFailed(
            f"the model did not answer in {seconds:.0f} s. Try again, or raise --model-timeout."
        ) from None
    raise ModelFailed(f"the model gave {_ATTEMPTS} answers that were not valid; of the last, {fault}.")


def _fault(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return shorten(str(error), 200)
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc']))[:60] or 'the JSON'}: {first['msg'][:200]}"
