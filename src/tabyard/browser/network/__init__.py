"""Outgoing traffic: the egress proxy that every page's connection passes, its policy, and Tabyard's own requests."""
