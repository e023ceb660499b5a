"""The `extract` tool's rules, which fill a JSON Schema from a page snapshot.

`listings` turns the page into the records of `facts`; `extractor` walks the schema, and picks from those.
"""
