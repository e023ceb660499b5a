"""Flows: recorded steps, saved as YAML and replayed with no model. `flow_builder` makes one, and `replay` runs it."""
