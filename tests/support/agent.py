"""A real MCP client on a real `tabyard serve`, callable from plain test functions."""

import os
import re
import sys
from contextlib import contextmanager
from pathlib import Path

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

TABYARD = str(Path(sys.executable).with_name("tabyard"))
# A test whose browser does not start must not reach the real download host.
NO_DOWNLOAD = {"TABYARD_AUTO_INSTALL": "false"}


class Refused(Exception):
    """The tool answered with an error."""


def clean_environment(home, **extra):
    """The developer's own settings must not reach a test."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("TABYARD_", "KITESURF_"))}
    own = {"XDG_CONFIG_HOME": str(home / "config"), "TABYARD_DATA_DIR": str(home / "data"), "HF_HUB_OFFLINE": "1"}
    return inherited | own | NO_DOWNLOAD | extra


class Agent:
    """Each tool is a method that returns the reply's text, or raises `Refused`."""

    def __init__(self, portal, client, home):
        self.portal, self.client = portal, client
        self.data = home / "data"
        self.downloads, self.uploads = self.data / "downloads", self.data / "uploads"
        self.uploads.mkdir(parents=True, exist_ok=True)

    def raw(self, tool, **arguments):
        return self.portal.call(self.client.call_tool, tool, arguments)

    def call(self, tool, **arguments):
        result = self.raw(tool, **arguments)
        text = "\n".join(block.text for block in result.content if block.type == "text")
        if result.is_error:
            raise Refused(text)
        return text

    def error(self, tool, **arguments):
        try:
            reply = self.call(tool, **arguments)
        except Refused as refusal:
            return str(refusal)
        raise AssertionError(f"{tool} succeeded: {reply}")

    def __getattr__(self, tool):
        return lambda **arguments: self.call(tool, **arguments)

    def open(self, url, **arguments):
        return self.call("open_page", url=url, **arguments)

    def click(self, selector, **arguments):
        return self.call("click", selector=selector, **arguments)

    def type(self, selector, text, **arguments):
        return self.call("type_text", selector=selector, text=text, **arguments)

    def fill(self, fields, submit_button=""):
        return self.call("fill_form", fields=fields, submit_button=submit_button)

    def do(self, action, selector="", value=""):
        return self.call("interact", action=action, selector=selector, value=value)

    def whole_page(self, **arguments):
        """Every part of the view, by following the cursors."""
        parts = [self.call("snapshot", **arguments)]
        arguments = {name: value for name, value in arguments.items() if name == "max_tokens"}
        while cursor := re.search(r"cursor=(\S+)\Z", parts[-1]):
            parts.append(self.call("snapshot", cursor=cursor[1], **arguments))
        return parts


@contextmanager
def serving(home, *flags, mode="auto", **environment):
    server = StdioServerParameters(command=TABYARD, args=["serve", *flags], env=clean_environment(home, **environment))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server, mode=mode)) as client:
        yield Agent(portal, client, home)


def ref_of(view, name):
    """The ref of the control or link with exactly this name."""
    found = re.search(rf'(e\d+) \w+ "{re.escape(name)}"|\[{re.escape(name)}\]\((e\d+)', view)
    assert found, f"no {name!r} in:\n{view}"
    return found[1] or found[2]
