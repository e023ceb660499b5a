"""The runtime: sessions and their browser pool, the call pipeline, and what a person can watch."""
