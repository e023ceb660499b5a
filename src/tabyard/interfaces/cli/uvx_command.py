"""The command that starts this copy of Tabyard through uvx, whose environments are in a cache and do not last."""

import json
import os
import re
from collections import defaultdict
from importlib.metadata import distribution, distributions
from pathlib import Path, PurePath
from typing import Any

from tabyard.browser.engines.local.find_program import find_program
from tabyard.errors import Unsupported


def runs_in_uv_cache(prefix: PurePath) -> bool:
    """Whether the environment at `prefix` is one that `uv cache prune` may remove."""
    return any(re.fullmatch(r"(archive|environments|builds)-v\d+", folder.name) for folder in prefix.parents[:2])


def lasting_command() -> list[str]:
    """`uvx --from SOURCE tabyard`, for the source and the extras that this copy was installed with."""
    if not (record := distribution("tabyard").read_text("direct_url.json")):
        raise Unsupported(
            "uvx's copy is temporary, and its source is not recorded. "
            "Give uvx a git URL or a wheel with --from, or use `uv tool install`."
        )
    # uv names itself in this variable, and need not be on the PATH.
    uv = os.environ.get("UV")
    uvx = (uv and find_program(Path(uv).with_name("uvx"))) or find_program("uvx") or "uvx"
    return [str(uvx), "--from", requirement_for(json.loads(record), _installed_extras()), "tabyard"]


def requirement_for(direct_url: dict[str, Any], extras: list[str]) -> str:
    """The requirement that installs again what a direct_url.json (PEP 610) records."""
    url = direct_url["url"]
    if vcs := direct_url.get("vcs_info"):
        # With a commit, uvx starts without asking the remote.
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    if folder := direct_url.get("subdirectory"):
        url += f"#subdirectory={folder}"
    return f"tabyard[{','.join(extras)}] @ {url}" if extras else f"tabyard @ {url}"


def _installed_extras() -> list[str]:
    """No record is kept of them, so an extra counts if all of its packages are there."""
    installed = {_normalized(each.name) for each in distributions()}
    needs: dict[str, set[str]] = defaultdict(set)
    for requirement in distribution("tabyard").requires or []:
        if found := re.match(r"""([\w.-]+).*extra == ['"]([\w-]+)""", requirement):
            needs[found[2]].add(_normalized(found[1]))
    return sorted(extra for extra, names in needs.items() if names <= installed)


def _normalized(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
