"""Bulk reading, for `read_pages` and `tabyard fetch --from`: many URLs at once, at each site's pace. See `batch`."""
