"""The sandbox tiers that confine a local browser: Chromium's own, bubblewrap and gVisor."""
