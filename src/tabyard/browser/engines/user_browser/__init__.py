"""The engine that drives the user's own browser, through the extension or by remote debugging."""
