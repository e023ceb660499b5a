"""One session's calls. Every reply is kept, and checked against what the session is known to hold."""

import asyncio
import re
import time
from dataclasses import dataclass

import anyio

from benchmarks.chaos.ledger import MARK, Check, Ledger
from benchmarks.watched import GIVEN_UP, NO_REPLY, Reply, Watched

TIMEOUT_S = 10
# For the pipes and the client, which shares the cores with the browsers.
SLACK_S = 0.5

_IDENTITY = re.compile(r"Holding cookie=(\w+) local=(\w+)(?: tab=(\w+))?")
# A reply to an action may quote the line that has just gone.
_REMOVED_LINE = re.compile(r"\bgone: .*")


@dataclass(frozen=True)
class Sighting:
    reply: Reply
    overrun: float  # seconds past the call's deadline; negative if it ended before
    is_logged_in: bool


class Witness:
    def __init__(self, user: str, server: Watched, ledger: Ledger, replied: asyncio.Event) -> None:
        self.user = user
        self.seen: list[Sighting] = []
        self._server, self._ledger, self._replied = server, ledger, replied

    async def call(self, tool: str, cancel_after: float | None = None, /, **arguments: object) -> Reply:
        sent = time.monotonic()
        try:
            with anyio.fail_after(cancel_after):
                reply = await self._server.attempt(tool, session=self.user, **arguments)
        except TimeoutError:
            reply = Reply(tool, GIVEN_UP, "", sent, time.monotonic())
        overrun = reply.seconds - TIMEOUT_S - float(str(arguments.get("timeout_ms", 0))) / 1000
        if overrun > SLACK_S or reply.code == NO_REPLY:
            self._ledger.breach(Check.LATE, f"{self.user}, {tool} took {reply.seconds:.2f} s: {reply.text}")
        if reply.code == "internal":
            self._ledger.breach(Check.INTERNAL, self.story(reply))
        self._ledger.check_for_strangers(self.user, reply.text, f"the reply to {tool}")
        self.seen.append(Sighting(reply, overrun, reply.ok and self._check_login(reply)))
        self._replied.set()
        return reply

    def story(self, *latest: Reply) -> str:
        """The last few replies, as evidence."""
        replies = [*(sighting.reply for sighting in self.seen[-4:]), *latest]
        return "\n".join(f"{self.user} {r.tool} ({r.seconds:.2f} s): {r.text[:450]!r}" for r in replies)

    def back_after(self, moment: float) -> float | None:
        """When the first call made after `moment` showed the login."""
        return next((s.reply.received for s in self.seen if s.is_logged_in and s.reply.sent > moment), None)

    def recovery_from(self, kill: float) -> float | None:
        """Seconds from a browser's kill to a logged-in reply. None if this session was on another browser."""
        is_affected = False
        for sighting in (sighting for sighting in self.seen if sighting.reply.received > kill):
            reply = sighting.reply
            is_affected |= "the browser died" in reply.text
            if is_affected and sighting.is_logged_in:
                return reply.received - kill
            if not is_affected and reply.sent > kill and sighting.is_logged_in:
                return None
        return float("inf") if is_affected else None

    def _check_login(self, reply: Reply) -> bool:
        if not (shown := _IDENTITY.search(_REMOVED_LINE.sub("", reply.text))):
            return False
        ledger, tokens = self._ledger, [token for token in shown.groups() if token]
        if all(ledger.holds_login(self.user, token) for token in tokens):
            if shown[1] == shown[2] == shown[3] and (mark := MARK.fullmatch(shown[1])):
                ledger.confirmed[self.user] = int(mark["serial"])
            return True
        # The visitor then logs in again, so that one loss is not counted at every later reply.
        if serial := ledger.confirmed.pop(self.user, None):
            ledger.breach(Check.LOGIN, f"{shown[0]}; confirmed: {serial}\n{self.story(reply)}")
        return False
