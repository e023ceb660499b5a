"""Clients, servers and probes that tests in several folders use."""
