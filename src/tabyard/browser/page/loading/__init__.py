"""Navigation and network requests of a tab, and the waits for a page to settle after an action."""
