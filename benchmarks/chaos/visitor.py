"""A scripted agent with one session.

It asks for a write again only if the write looks unsent, so any second arrival is the server's doing.
"""

import asyncio
import itertools
import random
import re

from benchmarks.chaos import pages
from benchmarks.chaos.ledger import Check, Ledger
from benchmarks.chaos.witness import TIMEOUT_S, Witness
from benchmarks.watched import GIVEN_UP, Reply, Watched

_VISIT = re.compile(r"Visit (\w+)")
_RETRY = re.compile(r"retry in (\d+) s", re.IGNORECASE)
_HOG_WAIT_MS = 8000
_MOST_STEPS_TO_SETTLE = 20
# How long the site takes over a write, and when the agent cancels its call. The last outlasts the call's deadline.
_TROUBLES = ((0, 0.02), (0, 0.06), (0, 0.15), (1.5, 0.1), (1.5, 0.6), (1.5, 0.6), (7, None), (TIMEOUT_S + 2, None))
# Any of these tells an agent that its write may have gone out.
_SAID_TO_BE_SENT = re.compile(r"POST|was sent|send a form twice")


class Visitor(Witness):
    def __init__(
        self, number: int, seed: int, server: Watched, origin: str, ledger: Ledger, replied: asyncio.Event
    ) -> None:
        super().__init__(f"u{number:03}", server, ledger, replied)
        self.owes_hog = False
        self._origin = origin
        self._random = random.Random(f"{seed} {self.user}")
        self._marks = (f"{self.user}n{serial:05}" for serial in itertools.count(1))
        self._visit = ""  # the home page that the first tab is known to show
        self._should_look = False
        self._may_have_side_tab = False

    async def step(self) -> None:
        if not await self._mend():
            return
        if self.owes_hog:
            await self._visit_hog()
            return
        moves = {
            self._read: 30,
            self._open_home: 10,
            self._like: 25,
            self._send_and_stay: 8,
            self._send_and_move_on: 12,
            self._write_impatiently: 12,
            self._rotate: 7,
            self._log_in: 3,
            self._open_side_tab: 5,
        }
        await self._random.choices(list(moves), list(moves.values()))[0]()

    async def settle(self) -> None:
        """Ends with one tab, and a new page in it that shows the login."""
        # A popup may have opened after its click had timed out.
        self._visit, self._may_have_side_tab = "", bool(self.seen)
        for _ in range(_MOST_STEPS_TO_SETTLE):
            if await self._mend():
                return
        self._ledger.breach(Check.STUCK, self.story())

    async def look(self) -> None:
        self._note_page(await self._call("snapshot"))

    async def _mend(self) -> bool:
        """Takes one step towards a known, logged-in page. True if it was there already."""
        if self._should_look:
            await self.look()
        elif self._may_have_side_tab:
            await self._close_side_tab()
        elif not self._visit:
            await self._open_home()
        elif self.user not in self._ledger.confirmed:
            await self._log_in()
        else:
            return True
        return False

    async def _call(self, tool: str, cancel_after: float | None = None, /, **arguments: object) -> Reply:
        reply = await self.call(tool, cancel_after, **arguments)
        was_restored = reply.text.startswith("Restored") and not self.seen[-1].is_logged_in
        # A snapshot, not a new page, is what makes the server load the lost one again.
        self._should_look = tool != "snapshot" and (was_restored or not reply.ok)
        if not reply.ok:
            self._visit = ""
            if pause := _RETRY.search(reply.text):
                await asyncio.sleep(int(pause[1]))
        return reply

    def _note_page(self, reply: Reply) -> None:
        shown = _VISIT.search(reply.text)
        self._visit = shown[1] if reply.ok and shown else ""

    async def _open_home(self) -> None:
        url = f"{self._origin}/home?user={self.user}&visit={next(self._marks)}"
        self._note_page(await self._call("open_page", url=url))

    async def _read(self) -> None:
        await self._call(self._random.choice(("snapshot", "snapshot", "get_text", "extract_table", "screenshot")))

    async def _write(self, write: str, tool: str, /, **arguments: object) -> Reply:
        reply = await self._call(tool, **arguments)
        self._ledger.asked[write] = reply.code, reply.ok and f"Saved {write}" in reply.text
        return reply

    async def _like(self) -> None:
        writes = (pages.button_id(self._visit, number) for number in range(pages.BUTTONS))
        if write := next((write for write in writes if write not in self._ledger.asked), None):
            await self._write(write, "click", selector=f"Like {write}")
        else:
            await self._open_home()

    async def _submit(self, button: str) -> Reply:
        write = next(self._marks)
        return await self._write(write, "fill_form", fields={"Reference": write}, submit_button=button)

    async def _write_impatiently(self) -> None:
        """A write that is slow or whose call is cancelled. Unless some reply shows that it went out, it is repeated."""
        write = next(self._marks)
        self._ledger.delays[write], cancel_after = self._random.choice(_TROUBLES)
        button = self._random.choice(("Send and stay", "Send and move on", "Send by script"))
        arguments = {"fields": {"Reference": write}, "submit_button": button}
        replies = [first := await self._call("fill_form", cancel_after, **arguments)]
        # Some agents take a cancelled call for one that did nothing, and do not even look.
        if not first.ok and (first.code != GIVEN_UP or self._random.random() < 0.6):
            replies.append(await self._call("snapshot"))
        if not any(f"Saved {write}" in reply.text or _SAID_TO_BE_SENT.search(reply.text) for reply in replies):
            replies.append(await self._call("fill_form", **arguments))
            self._ledger.repeated[write] = self.story()
        was_shown = any(reply.ok and f"Saved {write}" in reply.text for reply in replies)
        is_one_try = write not in self._ledger.repeated
        self._ledger.asked[write] = first.code if is_one_try else "repeated", was_shown
        self._visit = ""

    async def _rotate(self) -> None:
        await self._submit("Rotate token")

    async def _log_in(self) -> None:
        self._note_page(await self._submit("Log in"))

    async def _send_and_stay(self) -> None:
        self._note_page(await self._submit("Send and stay"))

    async def _send_and_move_on(self) -> None:
        self._note_page(await self._submit("Send and move on"))

    async def _open_side_tab(self) -> None:
        self._may_have_side_tab = True
        if self._random.random() < 0.5:
            await self._call("open_page", url=f"{self._origin}/side?user={self.user}", new_tab=True)
        else:
            await self._call("click", selector="Open side page")

    async def _close_side_tab(self) -> None:
        """Closing the only tab would end the session, so a second one is first shown to exist."""
        reply = await self._call("interact", action="switch_tab", value="2")
        if reply.ok:
            await self._call("close_page")
        elif reply.code in ("not_found", "no_page"):
            self._may_have_side_tab = False
        else:
            await self._call("open_page", url=f"{self._origin}/side?user={self.user}")
        self._visit = ""

    async def _visit_hog(self) -> None:
        self.owes_hog, self._visit = False, ""
        if (await self._call("open_page", url=f"{self._origin}/hog?user={self.user}")).ok:
            await self._call("wait_for", selector="Never there", timeout_ms=_HOG_WAIT_MS)
