"""Tabyard, a browser runtime for AI agents.

Public: `Tabyard`, `ToolContext`, `tabyard.sync`, `tabyard.anthropic`, `tabyard.errors`, `tabyard.results`,
`tabyard.intent_results`, `tabyard.site_results` and `tabyard.testing`.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tabyard.errors import TabyardError
    from tabyard.interfaces.python_api import Tabyard
    from tabyard.tools.tool_context import ToolContext
else:

    def __getattr__(name: str) -> object:
        # Loaded on first use: the command line's client imports this package, and must start at once.
        from importlib import import_module

        if name not in __all__:
            raise AttributeError(f"module 'tabyard' has no attribute {name!r}")
        return getattr(
            import_module("tabyard.errors" if name == "TabyardError" else "tabyard.interfaces.python_api"), name
        )


__all__ = ["Tabyard", "TabyardError", "ToolContext"]
