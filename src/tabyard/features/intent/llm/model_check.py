from tabyard.core.settings import Settings
from tabyard.features.intent.llm.client import provider_of


async def check_model(settings: Settings) -> None:
    """Raises InvalidSettings if the model lacks its extra, its provider or its key. It is asked nothing."""
    if settings.model:
        begin = await provider_of(settings)
        async with begin("", {}):
            pass
