"""The sandboxes in which scripts run, and which session has which. `features.scripts` runs a script's steps."""
