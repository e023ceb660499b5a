"""Importing this package registers every tool, in the order in which clients list them."""

from importlib import import_module

for _name in ("acting", "opening", "reading", "state", "intent", "extracting", "debug", "tasks", "flows", "site"):
    import_module(f"{__name__}.{_name}")
