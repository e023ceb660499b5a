"""For regression tests, such as those that `tabyard export --pytest` writes."""

from tabyard.interfaces.app_under_test import App, CheckResult

__all__ = ["App", "CheckResult"]
