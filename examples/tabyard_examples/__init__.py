import os
from pathlib import Path


def script(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def library(path: str) -> str:
    """A file from npm. It goes to the browser with the task, so the page needs no network."""
    return (Path(os.environ.get("NODE_MODULES", "node_modules")) / path).read_text(encoding="utf-8")
