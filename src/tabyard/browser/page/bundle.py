"""The page scripts, joined for injection."""

import re
from functools import cache
from importlib.resources import files

WORLD = "tabyard"

# One shared scope. A file's top-level statements may only use the files before it.
_SHARED: tuple[str, ...] = (
    "dom",
    "settle",
    "shown",
    "controls",
    "names",
    "clickables",
    "identity",
    "regions",
    "doubles",
    "lines",
    "walker",
)
_SHARED += ("walks", "matching", "aim", "fields", "markup", "secrets", "approval", "person_typing")
_WITH_LAYOUT = tuple(
    f"laid/{name}" for name in ("sight", "colour", "probing", "scrolling", "clipboard", "capture", "veils")
)
_WITHOUT_LAYOUT = tuple(
    f"unlaid/{name}" for name in ("rules", "cascade", "images", "sight", "doubts", "probing", "gaps")
)
_COMMENT_OR_INDENT = re.compile(r"^\s*(//.*|/\*\*(?:(?!\*/)[\s\S])*\*/)\n|^ +", re.MULTILINE)


@cache
def script(name: str) -> str:
    """Without indents and whole-line comments, since every frame parses it."""
    return _COMMENT_OR_INDENT.sub(
        "", (files("tabyard.browser.page") / "scripts" / f"{name}.js").read_text(encoding="utf-8")
    )


def function(name: str) -> str:
    """A file that holds one function, as an expression."""
    return script(name).strip().rstrip(";")


@cache
def isolated_script(has_layout: bool) -> str:
    names = (*_SHARED, *(_WITH_LAYOUT if has_layout else _WITHOUT_LAYOUT), "entry")
    # A popup's first page can inherit the world of its blank start, and must keep its element numbers.
    return '(() => {"use strict"; if (globalThis.tabyard?.call) return;\n' + "\n".join(map(script, names)) + "})()"
