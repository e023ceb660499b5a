"""Browsers that run on this machine: finding, installing, starting and stopping them."""
