"""A pydantic-ai agent with Tabyard's tools: `python with_pydantic_ai.py PROVIDER:MODEL TASK`."""

import asyncio
import os
import sys

from fastmcp.client.transports import StdioTransport
from pydantic_ai import Agent
from pydantic_ai.mcp import MCPToolset


async def main(model: str, task: str) -> None:
    # Without `env`, the server would not get your TABYARD_ settings, proxy or display.
    server = StdioTransport(sys.executable, ["-m", "tabyard", "serve"], env=dict(os.environ), keep_alive=False)
    # An error tells the model what to do next. As a retry, the second in a row would end the run.
    browser = MCPToolset(server, tool_error_behavior="failed", include_instructions=True, init_timeout=60)
    async with Agent(model, toolsets=[browser]) as agent:
        print((await agent.run(task)).output)


asyncio.run(main(*sys.argv[1:]))
