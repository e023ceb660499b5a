"""Sessions: isolated cookie jars with their tabs, from start through crash recovery and parking to expiry.

Start at `manager.SessionManager`. It keeps a `SessionSlot` for each name, and the slot holds the current `Session`.
"""
