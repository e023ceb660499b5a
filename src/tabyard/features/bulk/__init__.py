"""Bulk reading, for `read_pages`, `fetch --from` and `crawl`: many URLs, at each site's pace. See `batch`."""
