"""Tabyard, a browser runtime for AI agents.

Public: `Tabyard`, `tabyard.errors`, `tabyard.results`, `tabyard.intent_results` and `tabyard.site_results`.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tabyard.api import Tabyard
    from tabyard.errors import TabyardError
else:

    def __getattr__(name: str) -> object:
        # Loaded on first use: the command line's client imports this package, and must start at once.
        from importlib import import_module

        if name not in __all__:
            raise AttributeError(f"module 'tabyard' has no attribute {name!r}")
        return getattr(import_module("tabyard.api" if name == "Tabyard" else "tabyard.errors"), name)


__all__ = ["Tabyard", "TabyardError"]
