"""Words what an action did to a page that stayed."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from tabyard.browser.page.document import DocumentGone
from tabyard.browser.page.loading.request_log import Request
from tabyard.browser.page.tab import Tab
from tabyard.browser.view import view_builder
from tabyard.browser.view.diff import PageDiff, compare, describe_gone, only_ticks, redrawn_rows
from tabyard.browser.view.notation import label
from tabyard.browser.view.page_model import PageSnapshot
from tabyard.core.quoting import quote
from tabyard.errors import DialogOpen
from tabyard.runtime.sessions.session import Session
from tabyard.tools.replies import builder, notices

_CHANGE_TOKENS = 1000


@dataclass
class ActionEffects:
    """`seen` is the page as the agent knows it, `before` as the action found it, `after` as it left it."""

    tab: Tab
    seen: PageSnapshot
    before: PageSnapshot
    after: PageSnapshot

    def __post_init__(self) -> None:
        earlier = compare(self.seen, self.before)
        self.own = compare(self.before, self.after)
        # The agent is owed what the page did by itself, too.
        self.unseen = compare(self.seen, self.after) if earlier else self.own
        known, left = self.tab.rewound
        if left and known is self.seen:
            # What earlier steps changed did not change by itself.
            earlier = compare(left, self.before)
        if self.own and only_ticks(self.own, self.before, earlier):
            self.own = PageDiff()
        self._rows = redrawn_rows(self.unseen, self.seen, self.after)
        self.moved = self.after.url != self.before.url
        self.retitled = self.moved or self.after.title != self.before.title

    @property
    def is_mostly_new(self) -> bool:
        added = [line for line in self.unseen.added if line not in self._rows]
        others = len(self.after.lines) - len(self._rows)
        return len(added) > max(others / 2, 3) and (self.moved or bool(self.unseen.removed))

    async def reply(self, session: Session, said: str, notes: list[str], is_explained: bool) -> builder.Reply:
        """`is_explained`: something else, such as a download, was the action's effect."""
        tab, page = self.tab, self.after
        if self.own or self.retitled:
            verdict = "Changed:" if self.unseen or self.retitled else ""
            notes = (
                notes + [f"Its request {_name(r, tab)} failed: {r.outcome}." for r in _caused(tab) if r.has_failed][:2]
            )
        else:
            verdict = "" if is_explained else await self._no_effect(said)
            verdict += " Changed apart from this action:" * bool(self.unseen)
        opening = [view_builder.title_line(page)] * self.retitled
        opening += [describe_gone(self.unseen.removed, page)] if self.unseen.removed else []
        lead = [said, *notes, verdict.strip()] if notes else [f"{said} {verdict.strip()}".strip()]

        def write(room: float) -> view_builder.ViewPart:
            return view_builder.changed_lines(page, {*self.unseen.added, *self._rows}, tab.refs, room)

        budget = builder.DEFAULT_TOKENS if self._rows else _CHANGE_TOKENS
        return builder.budgeted(session, page, list(filter(None, lead)), opening, write, budget)

    async def _no_effect(self, said: str) -> str:
        tab, caused = self.tab, _caused(self.tab)
        known = {line.text().strip() for line in self.after.lines}
        if brief := [
            text for texts in await _ask_each(tab, "briefTexts") for text in texts if not any(text in k for k in known)
        ]:
            words = f"No lasting change, but the page briefly showed {quote(brief[0], 120)}."
        elif any(await _ask_each(tab, "wasRestyled")):
            words = "No text or control changed, but styling did; a screenshot shows it."
        else:
            words = "No visible change." if caused else "No effect: no text or control changed."
        if caused:
            last = next((request for request in reversed(caused) if request.method != "GET"), caused[-1])
            words += f" It sent {_name(last, tab)}: {last.outcome}."
        if self.after.focused not in (None, self.before.focused):
            controls = (control for line in self.after.lines for control in line.controls())
            focused = next((label(c, tab.refs) for c in controls if c.key == self.after.focused), "")
            words += f" The focus is now on {focused}." * (focused not in said)
        if tab.console.exceptions:
            words += f" The page's script threw {quote(tab.console.exceptions[-1], 120)}."
        return words


def _caused(tab: Tab) -> list[Request]:
    return [r for r in tab.requests.log if r.is_caused and tab.acting_since and r.started >= tab.acting_since]


def _name(request: Request, tab: Tab) -> str:
    return f"{request.method} {quote(notices.short_url(request.url, tab).partition('?')[0], 80)}"


async def _ask_each(tab: Tab, name: str) -> list[Any]:
    answers = []
    for document in tab.acting_in:
        with suppress(DocumentGone, DialogOpen):
            answers.append(await document.call(name))
    return answers
