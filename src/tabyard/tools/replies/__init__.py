"""Builds the replies of the tools from typed blocks: what was done, notices, what changed, and page text."""
