"""Link following, for `tabyard crawl` and `read_pages`. See `crawler`."""
