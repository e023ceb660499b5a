"""The benchmark's own failures."""


class SetupError(Exception):
    """The run cannot start. The message gives the next step."""


class MeasurementError(Exception):
    """A server refused a call or did not do what was asked."""


def describe(error: BaseException) -> str:
    """One line on the first cause, without the task groups that wrapped it."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return " ".join(f"{type(error).__name__}: {error}".split())[:400]
