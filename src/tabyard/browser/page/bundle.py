"""The page scripts, as text to send to the browser. Their sources are in injected/."""

from functools import cache

from tabyard.core.javascript import load_bundle, load_function

# The name of Tabyard's isolated world.
WORLD = "tabyard"


@cache
def isolated_script(has_layout: bool, top_frame_only: bool = False) -> str:
    """The script of injected/isolated_world/, which defines the global `tabyard` there.

    With `top_frame_only`, an inner frame runs no more of it than `early_script`.
    """
    large = load_bundle("isolated_world_layout" if has_layout else "isolated_world_no_layout")
    return f"{early_script()};{'if(window===top)' if top_frame_only else ''}{large}"


def early_script() -> str:
    """The small part of `isolated_script` that must run before a page's own scripts."""
    return load_bundle("isolated_world_early")


def script(name: str) -> str:
    """A script of injected/page_world/, or that of injected/page_checks/."""
    return load_bundle(name)


def function(name: str) -> str:
    """A function of injected/functions/, as an expression."""
    return load_function("tabyard.browser.page", f"injected/functions/{name}.js")
