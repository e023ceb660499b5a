"""Flows that are a script: what is checked and rewritten when one is saved, and how one is run."""
