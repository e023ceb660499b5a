"""The ways to use Tabyard: the MCP server, the command line, the Python API, the console and the cluster."""
