"""The check at start-up that the configured model can be used."""

from tabyard.core.settings import Settings
from tabyard.features.intent.llm.client import load_provider


async def check_model(settings: Settings) -> None:
    """Raises InvalidSettings if the `llm` extra, the provider or the API key is missing. No request is sent."""
    if settings.model:
        open_conversation = await load_provider(settings)
        async with open_conversation("", {}):
            pass
