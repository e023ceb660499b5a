"""Every failure that a caller can see. A message is the code, then the cause, then the next step."""

from typing import ClassVar


class TabyardError(Exception):
    """The base of all others, raised itself only for a bug. `code` is stable; the wording of `message` is not.

    `retry_after` is the seconds after which the same call may succeed, where that is known.
    """

    code: ClassVar[str] = "internal"

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.retry_after = retry_after

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class InvalidArgument(TabyardError):
    """An argument, URL, selector or value is malformed or does not suit its target."""

    code = "invalid_argument"


class InvalidSettings(TabyardError):
    """A flag, variable or settings file is wrong."""

    code = "invalid_settings"


class NoPage(TabyardError):
    """The session has no open tab."""

    code = "no_page"


class NotFound(TabyardError):
    """Nothing visible matches, or the named option, tab, file or login does not exist."""

    code = "not_found"


class Ambiguous(TabyardError):
    """Several elements match equally well. The message lists them with refs."""

    code = "ambiguous"


class StaleRef(TabyardError):
    """The element behind a ref is gone or now stands for something else, or a cursor has expired."""

    code = "stale_ref"


class NotVisible(TabyardError):
    """The element exists, but a person could not see or reach it."""

    code = "not_visible"


class Covered(TabyardError):
    """Another element is in the way."""

    code = "covered"


class Disabled(TabyardError):
    """The control is disabled."""

    code = "disabled"


class ReadOnly(TabyardError):
    """The field is read-only."""

    code = "read_only"


class NotKept(TabyardError):
    """The page did not keep a value, so the form was not submitted."""

    code = "not_kept"


class DialogOpen(TabyardError):
    """A JavaScript dialog blocks the page until it is answered."""

    code = "dialog_open"


class NavigationFailed(TabyardError):
    """The browser could not load the URL."""

    code = "navigation_failed"


class ScriptError(TabyardError):
    """The code given to `evaluate` or `browser_task` threw."""

    code = "script_error"


class Timeout(TabyardError):
    """The call ran out of time before it sent the page any input, or a script did."""

    code = "timeout"


class OutcomeUnknown(TabyardError):
    """Input was sent, but its effect could not be confirmed. Look before repeating it."""

    code = "outcome_unknown"


class Pending(TabyardError):
    """An earlier call's request is unanswered, or no reply has given its outcome yet. It was not sent again."""

    code = "pending"


class Cancelled(TabyardError):
    """The page cancelled a browser task, or the person declined to help."""

    code = "cancelled"


class Blocked(TabyardError):
    """A rule forbids this URL, file or action."""

    code = "blocked"


class Unsupported(TabyardError):
    """This engine or page cannot do that."""

    code = "unsupported"


class TooLarge(TabyardError):
    """The page or file is past a stated limit."""

    code = "too_large"


class TooManySessions(TabyardError):
    """Every session slot is taken, and none came free in time."""

    code = "too_many_sessions"


class TooManyTabs(TabyardError):
    """The session has as many tabs as it may."""

    code = "too_many_tabs"


class RateLimited(TabyardError):
    """The caller sent calls faster than it may."""

    code = "rate_limited"


class OverBudget(TabyardError):
    """The caller has spent its calls, browser seconds or bytes for now."""

    code = "over_budget"


class Expired(TabyardError):
    """The session has passed its lifetime, or was dropped while parked. A saved login can expire too."""

    code = "expired"


class ShuttingDown(TabyardError):
    """The server is stopping. The call sent the page no input."""

    code = "shutting_down"


class BrowserUnavailable(TabyardError):
    """No browser was found, or it would not start."""

    code = "browser_unavailable"


class Crashed(TabyardError):
    """The tab or its browser died, hung or passed its budget, and the call could not go on from there."""

    code = "crashed"


class ModelFailed(TabyardError):
    """The model could not be reached, or gave no valid answer. Nothing was done on its word."""

    code = "model_failed"


class CheckFailed(TabyardError):
    """A step of a flow was run, and the page did not answer as it did when it was saved; or an `assert` failed."""

    code = "check_failed"


class StorageFailed(TabyardError):
    """A file could not be read or written."""

    code = "storage_failed"


def kind_of(code: str) -> type[TabyardError]:
    """The class for a code that has travelled as text."""
    return next((kind for kind in TabyardError.__subclasses__() if kind.code == code), TabyardError)
