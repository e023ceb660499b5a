"""Importing this package registers every tool."""

from tabyard.tools import acting, debug, intent, opening, reading, site, state

__all__ = ["acting", "debug", "intent", "opening", "reading", "site", "state"]
