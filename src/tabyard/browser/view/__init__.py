"""Page snapshots, and the text that an agent reads of them: views, diffs, tables and Markdown. It needs no browser."""
