"""Fills a JSON Schema from the page model."""
