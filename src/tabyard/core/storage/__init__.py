"""Durable storage: owner-only files, encrypted records, and the bucket that several servers can share."""
