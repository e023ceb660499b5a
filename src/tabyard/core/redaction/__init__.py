"""The one rule for what is sensitive: which fields, which values, and which parts of a URL."""
