"""A driver for the Anthropic SDK's browser toolset, which runs each of its tools as Tabyard's own."""
