"""Runs a call in a worker so that no piece of a secret is in its reply, or in what a script gets from a step.

What a page's script returns is scanned for secrets before it is used. Other text, such as a PDF's or a console message,
is scanned afterwards, and whatever was made from it is thrown away if it had a secret.
"""

from collections.abc import Awaitable, Callable, Container
from contextlib import suppress

from tabyard.core import hints
from tabyard.core.reply_blocks import Block, Notice, SavedFile
from tabyard.errors import TabyardError
from tabyard.interfaces.cluster.worker.secret_masking import GatewaySecretMasker
from tabyard.results import Result, ScriptRun
from tabyard.runtime.dispatch.pipeline import DispatchedCall
from tabyard.runtime.dispatch.tool_registry import Effect, Needs, Tool
from tabyard.runtime.sessions.session import Session
from tabyard.runtime.sessions.snapshot_cursors import Cursors

_MAX_ATTEMPTS = 3

Outcome = Result | TabyardError


async def run_masked(
    run: Callable[[], Awaitable[Outcome]],
    tool: Tool | None,
    masker: GatewaySecretMasker,
    session: Callable[[], Session | None],
    handled: Container[int],
) -> Outcome:
    """Runs the call. If a secret is found too late, a read is repeated and an action's reply is withheld.

    `tool` is None for a flow. `handled` has the positions in `masker.found_late` that its steps have dealt with.
    """
    outcome, late = await _run_and_scan(run, tool, masker, session, handled)
    # The gateway masks what the reply has whole.
    if _has_whole(outcome, late):
        return outcome
    if isinstance(outcome, TabyardError):
        return _withheld_error(outcome)
    is_paused = isinstance(outcome, ScriptRun) and outcome.is_paused
    # The last block of a paused script's reply says how to go on.
    return outcome.with_blocks(Block(_carried_out("call")), *(outcome.blocks[-1:] if is_paused else ()))


async def run_masked_step(
    run: Callable[[], Awaitable[Outcome]],
    step: DispatchedCall,
    masker: GatewaySecretMasker,
    session: Callable[[], Session | None],
    handled: set[int],
) -> Outcome:
    """Like `run_masked`, for a script. That gets every field of a result, and no gateway masks those first."""
    starts: list[int] = []

    def attempt() -> Awaitable[Outcome]:
        starts.append(len(masker.found_late))
        return run()

    outcome, late = await _run_and_scan(attempt, step.tool, masker, session, ())
    if starts:
        handled.update(range(starts[0], len(masker.found_late)))
    redactor = step.account.redactor
    if late == []:
        return outcome
    if isinstance(outcome, TabyardError):
        if not _has_whole(outcome, late):
            return _withheld_error(outcome)
        return type(outcome)(redactor.redact(outcome.message), outcome.retry_after)
    if _has_whole(outcome, late):
        return redactor.redact(outcome)
    saved = [block for block in outcome.blocks if isinstance(block, SavedFile)]
    return Result(blocks=[Block(f"Ran {step.name}."), Notice(_carried_out("step"), "session"), *redactor.redact(saved)])


async def _run_and_scan(
    run: Callable[[], Awaitable[Outcome]],
    tool: Tool | None,
    masker: GatewaySecretMasker,
    session: Callable[[], Session | None],
    handled: Container[int],
) -> tuple[Outcome, list[str] | None]:
    """The outcome, and the secrets that were found too late for it: None if the scan failed. Only a read runs twice."""

    async def scan_pending() -> None:
        if not await masker.scan_pending() and (current := session()):
            _forget_text(current)

    is_read_only = tool is not None and tool.effect is Effect.READS and tool.needs is Needs.PAGE
    try:
        await scan_pending()
    except TabyardError as error:
        return error, []
    for _ in range(_MAX_ATTEMPTS):
        known = len(masker.found_late)
        notices = list(before.notices) if (before := session()) else []
        outcome = await run()
        late = None
        with suppress(TabyardError):
            await scan_pending()
            late = [each for position, each in enumerate(masker.found_late[known:], known) if position not in handled]
        if late == [] or not is_read_only:
            return outcome, late
        if after := session():
            after.notices[:0] = [notice for notice in notices if notice not in after.notices]
    return TabyardError(f"the page keeps showing secrets in new forms, so {_why_withheld()}"), []


def _has_whole(outcome: Outcome, late: list[str] | None) -> bool:
    """Whether each of these secrets is whole in the outcome's text, and so was not cut."""
    text = outcome.text if isinstance(outcome, Result) else outcome.message
    return late is not None and all(each in text for each in late)


def _withheld_error(error: TabyardError) -> TabyardError:
    return type(error)(_why_withheld(), error.retry_after)


def _carried_out(what: str) -> str:
    return f"The {what} was carried out, so do not repeat it; {_why_withheld()}"


def _forget_text(session: Session) -> None:
    """Drops what the session keeps of its pages' text, which is read and masked anew when it is needed."""
    old, session.cursors = session.cursors, Cursors()
    session.cursors.take_over(old)
    for tab in session.tabs:
        tab.console.messages.clear()
        tab.table_readings.clear()
        tab.agent_view.snapshot = tab.action.snapshot = None
        for document in tab.frames.documents.values():
            document.walk_serial = None


def _why_withheld() -> str:
    return f"the rest of this reply is withheld, since it may show a part of a secret. {hints.TAKE_SNAPSHOT}."
