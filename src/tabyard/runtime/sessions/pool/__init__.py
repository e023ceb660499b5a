"""The browser processes that sessions run in: pools, the queue for a free slot, and the watchdog."""
