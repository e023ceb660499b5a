"""One request to the configured model, through pydantic-ai. Importing this module takes seconds."""

import json
import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

import httpx2
from pydantic_ai import direct, exceptions, messages, models
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

from tabyard.browser.network.service_client import client_options
from tabyard.core.quoting import quote
from tabyard.core.settings import Settings
from tabyard.core.token_estimate import estimate
from tabyard.errors import InvalidSettings, ModelFailed
from tabyard.features.intent.llm.client import ModelResponse

_MOST_OUTPUT_TOKENS = 4000
_REFS = re.compile(r',"enum":\[(?:"e\d+",)*""\]')


class Conversation:
    def __init__(self, model: models.Model, settings: Settings, role: str, schema: dict[str, Any]) -> None:
        self._model, self._settings = model, settings
        # The list of refs is in the view already.
        shown = _REFS.sub("", json.dumps(schema, separators=(",", ":")))
        self._role = f"{role}\nAnswer with JSON alone, by this schema: {shown}"
        self._messages: list[messages.ModelMessage] = []
        self._sent = estimate(self._role)
        is_enforced = settings.model_url or model.profile.get("supports_json_schema_output")
        self._parameters = (
            models.ModelRequestParameters(output_mode="native", output_object=OutputObjectDefinition(schema, "answer"))
            if is_enforced
            else None
        )

    async def say(self, text: str, picture: bytes | None = None) -> ModelResponse:
        content: list[messages.UserContent] = [text, messages.BinaryContent(picture or b"", media_type="image/jpeg")]
        prompt = messages.UserPromptPart(content if picture else text)
        self._messages.append(messages.ModelRequest([prompt], instructions=self._role))
        self._sent += estimate(text)
        try:
            response = await direct.model_request(
                self._model,
                self._messages,
                model_settings={"max_tokens": _MOST_OUTPUT_TOKENS},
                model_request_parameters=self._parameters,
                instrument=False,
            )
        except exceptions.ModelHTTPError as error:
            step = "Try again later" if error.status_code in (408, 429) or error.status_code >= 500 else "Check --model"
            raise ModelFailed(
                f"the model's server answered {error.status_code}: {quote(str(error.body), 200)}. {step}."
            ) from None
        except (exceptions.AgentRunError, exceptions.UserError, ValueError) as error:
            raise ModelFailed(f"the model gave no answer: {quote(str(error), 200)}. Check --model.") from None
        self._messages.append(response)
        said, usage = response.text or "", response.usage
        # A server that reports no usage must not make the model free.
        read, written = usage.input_tokens or round(self._sent), usage.output_tokens or round(estimate(said))
        cost = None
        if price := self._settings.model_price:
            cost = (read * price[0] + written * price[1]) / 1e6
        elif not self._settings.model_url:
            with suppress(LookupError, ValueError):
                cost = float(usage.cost or response.cost().total_price)
        return ModelResponse(said, read + written, cost)


@asynccontextmanager
async def conversation(settings: Settings, role: str, schema: dict[str, Any]) -> AsyncIterator[Conversation]:
    assert settings.model
    async with AsyncExitStack() as stack:
        if url := settings.model_url:
            options: dict[str, Any] = client_options(settings, url) | {"timeout": settings.model_timeout}
            client = await stack.enter_async_context(httpx2.AsyncClient(**options))
            provider = OpenAICompatibleProvider(
                "openai-compatible",
                base_url=url,
                api_key=settings.model_key,
                http_client=client,
                profile={"supports_json_schema_output": True},
            )
            model: models.Model = OpenAIChatModel(settings.model.removeprefix("openai:"), provider=provider)
        else:
            try:
                model = await stack.enter_async_context(models.infer_model(settings.model))
            except (exceptions.UserError, ImportError, ValueError) as error:
                raise InvalidSettings(f"--model {settings.model} cannot be used: {_cause(error)}") from None
        yield Conversation(model, settings, role, schema)


def _cause(error: Exception) -> str:
    """Without the library's advice on how to call it from Python."""
    if missing := re.match(r"Set the `(\w+)` environment variable", str(error)):
        return f"{missing[1]} is not set. Set it, and start Tabyard again."
    return str(error).partition(" To try Pydantic AI")[0][:300]
