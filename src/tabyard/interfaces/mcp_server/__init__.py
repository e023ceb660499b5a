"""The MCP server, over stdio and over HTTP. `lifecycle` starts it, and `handlers` hands its calls to the dispatcher."""
