"""What `emulate` and `mock` change for a session: the environment of its pages, and the answers to their requests."""
