"""The tools that agents call. Importing this package registers them all, in the order in which clients list them."""

from importlib import import_module

for _name in (
    "actions",
    "interact",
    "open_and_close",
    "reading",
    "tables",
    "session_state",
    "scripts",
    "intent",
    "extract",
    "debug",
    "page_log",
    "check_page",
    "overrides",
    "browser_tasks",
    "flows",
    "site",
):
    import_module(f"{__name__}.{_name}")
