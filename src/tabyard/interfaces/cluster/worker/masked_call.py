"""Runs a call in a worker so that no piece of a secret is in its reply.

What a page's script returns is scanned for secrets before it is used. Other text, such as a PDF's or a console message,
is scanned afterwards, and whatever was made from it is thrown away if it had a secret.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from tabyard.core import hints
from tabyard.core.reply_blocks import Block
from tabyard.errors import TabyardError
from tabyard.interfaces.cluster.worker.secret_masking import GatewaySecretMasker
from tabyard.results import Result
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
) -> Outcome:
    """Runs the call. If a secret is found too late, a read is repeated and an action's reply is withheld.

    `tool` is None for a flow.
    """

    async def scan_pending() -> None:
        if not await masker.scan_pending() and (current := session()):
            _forget_text(current)

    is_read_only = tool is not None and tool.effect is Effect.READS and tool.needs is Needs.PAGE
    try:
        await scan_pending()
    except TabyardError as error:
        return error
    for _ in range(_MAX_ATTEMPTS):
        known = len(masker.found_late)
        notices = list(before.notices) if (before := session()) else []
        outcome = await run()
        # It stays None if the scan fails.
        late = None
        with suppress(TabyardError):
            await scan_pending()
            late = masker.found_late[known:]
        if late == []:
            return outcome
        if not is_read_only:
            # A secret that the reply has whole was not cut, and the gateway masks it.
            text = outcome.text if isinstance(outcome, Result) else outcome.message
            return outcome if late and all(each in text for each in late) else _withheld(outcome)
        if after := session():
            after.notices[:0] = [notice for notice in notices if notice not in after.notices]
    return TabyardError(f"the page keeps showing secrets in new forms, so {_why_withheld()}")


def _withheld(outcome: Outcome) -> Outcome:
    if isinstance(outcome, TabyardError):
        return type(outcome)(_why_withheld(), outcome.retry_after)
    return outcome.with_blocks(Block(f"The call was carried out, so do not repeat it; {_why_withheld()}"))


def _forget_text(session: Session) -> None:
    """Drops what the session keeps of its pages' text, which is read and masked anew when it is needed."""
    old, session.cursors = session.cursors, Cursors()
    session.cursors.take_over(old)
    for tab in session.tabs:
        tab.console.messages.clear()
        tab.agent_view.snapshot = tab.action.snapshot = None
        for document in tab.frames.documents.values():
            document.walk_serial = None


def _why_withheld() -> str:
    return f"the rest of this reply is withheld, since it may show a part of a secret. {hints.TAKE_SNAPSHOT}."
