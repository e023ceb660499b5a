"""Tabyard on Kubernetes. Gateways take the calls, a worker pod runs each session, and proxies carry its traffic."""
