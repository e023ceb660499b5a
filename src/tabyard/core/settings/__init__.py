"""Tabyard's settings. Flags override `TABYARD_*` variables, which override `tabyard.toml`."""

from tabyard.core.settings.definitions import MIB, Settings
from tabyard.core.settings.loader import config_path, default_config_path, load_settings
from tabyard.core.settings.topics import SEMANTIC_MODEL, TOOL_SETS

__all__ = ["MIB", "SEMANTIC_MODEL", "TOOL_SETS", "Settings", "config_path", "default_config_path", "load_settings"]
