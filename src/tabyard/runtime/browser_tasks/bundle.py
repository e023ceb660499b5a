"""The scripts that run browser tasks, as text to send to the browser. Their sources are in scripts/."""

from tabyard.core.javascript import load_bundle


def holder() -> str:
    """An expression whose value runs tasks in an agent's tab."""
    return load_bundle("task_holder")


def bridge() -> str:
    """The script with which another page takes tasks."""
    return load_bundle("task_bridge")
