"""The gateway: a stateless MCP server that forwards each call to its session's pod, and trusts no worker."""
