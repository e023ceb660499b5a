"""Importing this package registers every tool."""

from tabyard.tools import acting, debug, opening, reading, site, state

__all__ = ["acting", "debug", "opening", "reading", "site", "state"]
