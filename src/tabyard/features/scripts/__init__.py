"""Runs a Python script whose functions are the tools: its steps, the values that cross, and the account of it."""
