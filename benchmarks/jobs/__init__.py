"""Whole jobs on real apps, done by a model through one MCP server. README.md has the method."""
