"""Importing this package registers every tool."""

from tabyard.tools import acting, debug, opening, reading, state

__all__ = ["acting", "debug", "opening", "reading", "state"]
