"""The `auto` engine, which reads a page on lite first and falls back to Chromium."""
