"""Describes what an action did to a page that did not navigate."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from tabyard.browser.page.document import DocumentGone
from tabyard.browser.page.loading.request_log import Request
from tabyard.browser.page.tab import Tab
from tabyard.browser.view import view_builder
from tabyard.browser.view.diff import PageDiff, compare, describe_removed, is_only_self_updating, redrawn_rows
from tabyard.browser.view.page_model import PageSnapshot
from tabyard.browser.view.row_titles import row_titles
from tabyard.browser.view.view_notation import label
from tabyard.core import hints
from tabyard.core.reply_blocks import Block, Change, Notice, Step
from tabyard.core.untrusted_text import quote
from tabyard.errors import DialogOpen
from tabyard.runtime.sessions.session import Session
from tabyard.tools.replies import builder, notices

_CHANGE_TOKENS = 1000


@dataclass
class ActionEffects:
    """The differences between the page as the agent has `seen` it, as it was `before` an action, and `after` it."""

    tab: Tab
    seen: PageSnapshot
    before: PageSnapshot
    after: PageSnapshot

    def __post_init__(self) -> None:
        earlier = compare(self.seen, self.before)
        self.own = compare(self.before, self.after)
        # The agent is owed what the page did by itself, too.
        self.unseen = compare(self.seen, self.after) if earlier else self.own
        known, left = self.tab.agent_view.rewound
        if left and known is self.seen:
            # What earlier steps changed did not change by itself.
            earlier = compare(left, self.before)
        if self.own and is_only_self_updating(self.own, self.before, earlier):
            self.own = PageDiff()
        self._rows = redrawn_rows(self.unseen, self.seen, self.after)
        self.moved = self.after.url != self.before.url
        self.retitled = self.moved or self.after.title != self.before.title

    @property
    def is_mostly_new(self) -> bool:
        added = [line for line in self.unseen.added if line not in self._rows]
        others = len(self.after.lines) - len(self._rows)
        return len(added) > max(others / 2, 3) and (self.moved or bool(self.unseen.removed))

    async def reply(self, session: Session, step: Step, notes: list[Notice], is_explained: bool) -> builder.ViewReply:
        """The action's reply. With `is_explained`, something else, such as a download, was its effect."""
        tab, page = self.tab, self.after
        lead: list[Block] = [step, *notes]
        if self.own or self.retitled:
            for request in [each for each in _caused(tab) if each.has_failed][:2]:
                lead.append(Notice(f"Its request {_name(request, tab)} failed: {request.outcome}.", "failed_request"))
            if self.unseen or self.retitled:
                lead.append(Change("Changed:", "changed"))
        else:
            if not is_explained:
                lead.append(Change(await self._no_effect(step), "none"))
            if self.unseen:
                lead.append(Change("Changed apart from this action:", "changed_by_itself"))
        opening = [view_builder.title_line(page)] if self.retitled else []
        if self.unseen.removed:
            opening.append(describe_removed(self.unseen.removed, page))

        lines = {*self.unseen.added, *self._rows, *row_titles(self.unseen.added, page)}

        def write(room: float) -> view_builder.ViewPart:
            return view_builder.changed_lines(page, lines, tab.refs, room)

        budget = builder.DEFAULT_TOKENS if self._rows else _CHANGE_TOKENS
        return builder.budgeted(session, page, lead, opening, write, budget)

    async def _no_effect(self, step: Step) -> str:
        tab, caused = self.tab, _caused(self.tab)
        known = {line.text().strip() for line in self.after.lines}
        if brief := [
            text for texts in await _ask_each(tab, "briefTexts") for text in texts if not any(text in k for k in known)
        ]:
            words = f"No lasting change, but the page briefly showed {quote(brief[0], 120)}."
        elif any(await _ask_each(tab, "wasRestyled")):
            words = f"No text or control changed, but styling did; {hints.SCREENSHOT_SHOWS_IT}."
        else:
            words = "No visible change." if caused else "No effect: no text or control changed."
        if caused:
            last = next((request for request in reversed(caused) if request.method != "GET"), caused[-1])
            words += f" It sent {_name(last, tab)}: {last.outcome}."
        if self.after.focused not in (None, self.before.focused):
            controls = (control for line in self.after.lines for control in line.controls())
            focused = next((label(c, tab.refs) for c in controls if c.key == self.after.focused), "")
            if focused not in step.text + step.detail:
                words += f" The focus is now on {focused}."
        if tab.console.exceptions:
            words += f" The page's script threw {quote(tab.console.exceptions[-1], 120)}."
        return words


def _caused(tab: Tab) -> list[Request]:
    return [
        r for r in tab.requests.log if r.is_caused and tab.action.started_at and r.started_at >= tab.action.started_at
    ]


def _name(request: Request, tab: Tab) -> str:
    return f"{request.method} {quote(notices.short_url(request.url, tab).partition('?')[0], 80)}"


async def _ask_each(tab: Tab, name: str) -> list[Any]:
    answers = []
    for document in tab.action.documents:
        with suppress(DocumentGone, DialogOpen):
            answers.append(await document.call(name))
    return answers
