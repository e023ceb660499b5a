"""Copies of a session's web storage and IndexedDB, from which they are restored after a crash."""
