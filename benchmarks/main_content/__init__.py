"""How well `get_text` finds a page's main content, beside trafilatura.

The pages and their labels come from WCXB (github.com/Murrough-Foley/web-content-extraction-benchmark, CC BY 4.0), whose
makers labelled them. The pages are their publishers' work, and are not in this repository.

The folder holds `NAME.html.gz` for each page, and `expected.json.gz`: `{NAME: {"type": ..., "main_content": ...}}`.
"""
