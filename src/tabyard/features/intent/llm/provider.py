"""The adapter to pydantic-ai, which sends the requests to the configured model. Importing it takes seconds."""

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
from tabyard.core.settings import Settings
from tabyard.core.token_estimate import estimate
from tabyard.core.untrusted_text import quote
from tabyard.errors import InvalidSettings, ModelFailed
from tabyard.features.intent.llm.client import ModelResponse

_MAX_OUTPUT_TOKENS = 4000
_REF_ENUM = re.compile(r',"enum":\[(?:"e\d+",)*""\]')


class Conversation:
    """An exchange of messages with the model, whose answers are JSON by one schema."""

    def __init__(self, model: models.Model, settings: Settings, system_prompt: str, schema: dict[str, Any]) -> None:
        self._model, self._settings = model, settings
        # The list of refs is in the view already.
        schema_text = _REF_ENUM.sub("", json.dumps(schema, separators=(",", ":")))
        self._system_prompt = f"{system_prompt}\nAnswer with JSON alone, by this schema: {schema_text}"
        self._messages: list[messages.ModelMessage] = []
        self._estimated_input_tokens = estimate(self._system_prompt)
        self._parameters: models.ModelRequestParameters | None = None
        if settings.model_url or model.profile.get("supports_json_schema_output"):
            output = OutputObjectDefinition(schema, "answer")
            self._parameters = models.ModelRequestParameters(output_mode="native", output_object=output)

    async def say(self, text: str, picture: bytes | None = None) -> ModelResponse:
        content: list[messages.UserContent] = [text, messages.BinaryContent(picture or b"", media_type="image/jpeg")]
        prompt = messages.UserPromptPart(content if picture else text)
        self._messages.append(messages.ModelRequest([prompt], instructions=self._system_prompt))
        self._estimated_input_tokens += estimate(text)
        try:
            response = await direct.model_request(
                self._model,
                self._messages,
                model_settings={"max_tokens": _MAX_OUTPUT_TOKENS},
                model_request_parameters=self._parameters,
                instrument=False,
            )
        except exceptions.ModelHTTPError as error:
            status = error.status_code
            advice = "Try again later" if status in (408, 429) or status >= 500 else "Check --model"
            raise ModelFailed(
                f"the model's server answered {status}: {quote(str(error.body), 200)}. {advice}."
            ) from None
        except (exceptions.AgentRunError, exceptions.UserError, ValueError) as error:
            raise ModelFailed(f"the model gave no answer: {quote(str(error), 200)}. Check --model.") from None
        self._messages.append(response)
        answer = response.text or ""
        usage = response.usage
        # A server that reports no usage must not make the model free.
        input_tokens = usage.input_tokens or round(self._estimated_input_tokens)
        output_tokens = usage.output_tokens or round(estimate(answer))
        cost = None
        if price := self._settings.model_price:
            cost = (input_tokens * price[0] + output_tokens * price[1]) / 1e6
        elif not self._settings.model_url:
            with suppress(LookupError, ValueError):
                cost = float(usage.cost or response.cost().total_price)
        return ModelResponse(answer, input_tokens + output_tokens, cost)


@asynccontextmanager
async def open_conversation(
    settings: Settings, system_prompt: str, schema: dict[str, Any]
) -> AsyncIterator[Conversation]:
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
        yield Conversation(model, settings, system_prompt, schema)


def _cause(error: Exception) -> str:
    """The library's message, without its advice on how to call it from Python."""
    if missing := re.match(r"Set the `(\w+)` environment variable", str(error)):
        return f"{missing[1]} is not set. Set it, and start Tabyard again."
    return str(error).partition(" To try Pydantic AI")[0][:300]
