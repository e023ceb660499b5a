"""The page scripts, as text to send to the browser. Their sources are in injected/."""

from tabyard.core.javascript import load_bundle, load_function

# The name of Tabyard's isolated world.
WORLD = "tabyard"


def isolated_script(has_layout: bool) -> str:
    """The script of injected/isolated_world/, which defines the global `tabyard` there."""
    return load_bundle("isolated_world_layout" if has_layout else "isolated_world_no_layout")


def script(name: str) -> str:
    """A script of injected/page_world/, or that of injected/page_checks/."""
    return load_bundle(name)


def function(name: str) -> str:
    """A function of injected/functions/, as an expression."""
    return load_function("tabyard.browser.page", f"injected/functions/{name}.js")
