"""The check at start-up that the configured model can be used."""

from tabyard.core.settings import Settings
from tabyard.features.intent.llm.client import provider_of


async def check_model(settings: Settings) -> None:
    """Raises InvalidSettings if the `llm` extra, the provider or the API key is missing. No request is sent."""
    if settings.model:
        open_conversation = await provider_of(settings)
        async with open_conversation("", {}):
            pass
