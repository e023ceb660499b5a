import asyncio
import inspect
import os
import sys
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

from tabyard import TabyardError, errors


def script(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def library(path: str) -> str:
    """A file from npm. It goes to the browser with the task, so the page needs no network."""
    file = Path(os.environ.get("NODE_MODULES", "node_modules")) / path
    if not file.is_file():
        raise errors.NotFound(f"there is no {file}. Run `npm install {path.partition('/')[0]}`, or set NODE_MODULES.")
    return file.read_text(encoding="utf-8")


def run(main: Callable[..., Coroutine[Any, Any, None]], usage: str | None) -> None:
    """Runs an example by itself, with the command line's words as its arguments."""
    if len(sys.argv) - 1 != len(inspect.signature(main).parameters) or "--help" in sys.argv:
        sys.exit(f"Usage: {usage}")
    try:
        asyncio.run(main(*sys.argv[1:]))
    except (TabyardError, OSError, ValueError) as error:
        sys.exit(str(error))
