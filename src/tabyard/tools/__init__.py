"""Importing this package registers every tool."""

from tabyard.tools import acting, debug, extracting, flows, intent, opening, reading, site, state

__all__ = ["acting", "debug", "extracting", "flows", "intent", "opening", "reading", "site", "state"]
