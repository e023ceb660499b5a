"""The client for every request to a model. It masks secrets, validates the answer, and charges the caller."""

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
from tabyard.core.settings import Settings
from tabyard.core.untrusted_text import shorten
from tabyard.errors import InvalidSettings, ModelFailed
from tabyard.features.intent.llm.variable_masking import mask_variables
from tabyard.runtime.dispatch.dispatcher import ToolCall

_T = TypeVar("_T")
_MAX_ATTEMPTS = 3
_CODE_FENCE = re.compile(r"\A\s*```\w*|```\s*\Z")


class InvalidModelOutput(Exception):
    """An answer that is well formed, but wrong for the page. The model is sent the message, and asked again."""


class ModelResponse(NamedTuple):
    text: str
    tokens: int
    # None if the model's price is not known.
    cost: float | None


async def load_provider(settings: Settings) -> Callable[[str, dict[str, Any]], AbstractAsyncContextManager[Any]]:
    """Imports the provider, and returns its function that opens a conversation from a system prompt and a schema."""
    try:
        provider = await asyncio.to_thread(importlib.import_module, "tabyard.features.intent.llm.provider")
    except ImportError:
        raise InvalidSettings("--model needs the llm extra. Install Tabyard again with it, as `.[llm]`.") from None
    return partial(provider.open_conversation, settings)


def model_seconds(_arguments: dict[str, Any], settings: Settings) -> float:
    return settings.model_timeout if settings.model else 0


async def ask_model(
    call: ToolCall,
    system_prompt: str,
    question: str,
    schema: dict[str, Any],
    accept: Callable[[str], _T],
    screenshot: bytes | None = None,
) -> _T:
    """Asks the model for JSON. `accept` makes a result of it, or raises `InvalidModelOutput` or `ValueError`."""
    settings, account = call.settings, call.account
    account.admit_model_request()
    open_conversation = account.resources.conversation or await load_provider(settings)
    seconds = deadline.current().allow(settings.model_timeout) - time.monotonic()
    try:
        async with asyncio.timeout(seconds), open_conversation(system_prompt, schema) as conversation:
            for _ in range(_MAX_ATTEMPTS):
                account.admit_model_request()
                masked = mask_variables(account.redactor.redact(question), account.variables)
                answer = await conversation.say(masked, screenshot)
                account.add_model_usage(answer.tokens, answer.cost)
                try:
                    return accept(_CODE_FENCE.sub("", answer.text))
                except (InvalidModelOutput, ValueError, RecursionError) as error:
                    problem = _describe_problem(error)
                question = f"That answer is not valid: {problem}. Answer again."
                screenshot = None
    except TimeoutError:
        raise ModelFailed(
            f"the model did not answer in {seconds:.0f} s. Try again, or raise --model-timeout."
        ) from None
    raise ModelFailed(f"the model gave {_MAX_ATTEMPTS} answers that were not valid; of the last, {problem}.")


def _describe_problem(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return shorten(str(error), 200)
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc']))[:60] or 'the JSON'}: {first['msg'][:200]}"
