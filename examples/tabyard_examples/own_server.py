"""python -m tabyard_examples.own_server: your own MCP server on stdio, with Tabyard as a library."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from tabyard import Tabyard, TabyardError
from tabyard_examples.signed_in import fetch_signed_in

# No browser is started unless a task needs a blank page.
yard = Tabyard(browser_tasks=True, warm=False)


@asynccontextmanager
async def lifespan(_: MCPServer) -> AsyncIterator[None]:
    async with yard:
        yield


server = MCPServer("my-app", lifespan=lifespan)


@server.tool()
async def script_tag(origin: str) -> str:
    """The tag with which a page of the app takes tasks. A real app puts it into its pages itself."""
    return await yard.bridge_tag(origin)


@server.tool()
async def fetch(url: str) -> str:
    """Fetch a URL of the app as the person who has it open."""
    try:
        return str((await fetch_signed_in(yard.context(), url))["text"])
    except TabyardError as error:
        raise ToolError(str(error)) from None


if __name__ == "__main__":
    server.run()
