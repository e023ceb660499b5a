"""Settings: flags over `TABYARD_*` variables over `tabyard.toml`."""

from tabyard.settings.fields import MIB, TOOL_SETS, Settings
from tabyard.settings.sources import default_config_path, load_settings

__all__ = ["MIB", "TOOL_SETS", "Settings", "default_config_path", "load_settings"]
