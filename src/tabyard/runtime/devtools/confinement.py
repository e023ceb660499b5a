"""The settings under which a browser may be handed to a client of the raw protocol.

Such a client can open file: URLs, choose a context's proxy and pick download folders. No message is filtered, so the
sandbox alone must keep it from this machine's files and network.
"""

from pathlib import Path

from tabyard.browser.engines.local.local_browser import CONFINING_TIERS
from tabyard.browser.engines.sandboxes.mounts import is_visible
from tabyard.core.settings import Settings
from tabyard.errors import InvalidSettings


def confined_settings(settings: Settings, platform: str) -> Settings:
    """The settings to start such a browser with. Raises if these settings cannot confine one."""
    if platform != "linux":
        raise InvalidSettings(
            "--cdp needs the bubblewrap or gvisor sandbox, and so Linux. Run the server there, or leave --cdp out."
        )
    if settings.sandbox not in ("auto", *CONFINING_TIERS):
        raise InvalidSettings(
            f"with --sandbox {settings.sandbox}, a client of --cdp could read this machine's files and leave the "
            "proxy. Use --sandbox bubblewrap or gvisor."
        )
    if settings.engine in ("remote", "user"):
        raise InvalidSettings(
            f"--cdp serves only Chromium on this machine, and the engine is {settings.engine}. Leave one of them out."
        )
    for name in ("data_dir", "downloads", "uploads", "flows", "signing_key"):
        if path := getattr(settings, name):
            refuse_if_readable(path, f"--{name.replace('_', '-')}")
    # `auto` would fall back to a tier that confines nothing.
    sandbox = "bubblewrap" if settings.sandbox == "auto" else settings.sandbox
    return settings.model_copy(update={"sandbox": sandbox, "warm": settings.warm and not approval_refusal(settings)})


def refuse_if_readable(path: Path, flag: str) -> None:
    """Raises if a client could read this private file or folder, which `flag` names."""
    if is_visible(path.resolve()):
        raise InvalidSettings(
            f"{path} is among the system folders that the sandbox shows, so a client of --cdp could read it. "
            f"Change {flag}."
        )


def approval_refusal(settings: Settings) -> str:
    """Why no caller may connect, or "" if callers may."""
    if not settings.approve_writes and not settings.approve:
        return ""
    flag = "--approve-writes" if settings.approve_writes else "--approve"
    return (
        f"this server asks a person for approvals ({flag}), which the DevTools protocol would get round. "
        "Use the MCP tools, or a server without that setting."
    )
