"""Settings: flags over `TABYARD_*` variables over `tabyard.toml`."""

from tabyard.core.settings.definitions import MIB, SEMANTIC_MODEL, TOOL_SETS, Settings
from tabyard.core.settings.loader import default_config_path, load_settings

__all__ = ["MIB", "SEMANTIC_MODEL", "TOOL_SETS", "Settings", "default_config_path", "load_settings"]
