"""The page's log as `page_log` gives it: masked, mapped to its sources, listed, or saved as a HAR file."""
