"""Tabyard as the browser of the Anthropic SDK's tool runner. It needs the `anthropic` extra."""

try:
    from tabyard.interfaces.anthropic_toolset.toolsets import AsyncBrowserToolset, BrowserToolset
except ImportError as error:
    if (error.name or "").partition(".")[0] != "anthropic":
        raise
    raise ImportError(
        "tabyard.anthropic needs version 2.25 or later of the Anthropic SDK. "
        "Install Tabyard again with its extra, as `.[anthropic]`."
    ) from error

__all__ = ["AsyncBrowserToolset", "BrowserToolset"]
