"""Loaders for the JavaScript that Tabyard sends to a browser. browser/page/injected/README.md has an overview."""

from functools import cache
from importlib.resources import files
from itertools import dropwhile


@cache
def load_bundle(name: str) -> str:
    """A whole script that scripts/bundle.mjs has built."""
    return (files("tabyard") / "generated_js" / f"{name}.js").read_text(encoding="utf-8")


@cache
def load_function(package: str, path: str) -> str:
    """A source file that holds one function, as an expression: without its opening comment and its last semicolon."""
    lines = files(package).joinpath(path).read_text(encoding="utf-8").split("\n")
    return "\n".join(dropwhile(lambda line: line.startswith("//"), lines)).strip().removesuffix(";")
