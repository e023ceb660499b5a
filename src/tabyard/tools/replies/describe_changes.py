"""Describes what an action did to a page that did not navigate."""

from dataclasses import dataclass

from tabyard.browser.page.loading.sent_requests import name_request
from tabyard.browser.page.loading.settling import caused_requests
from tabyard.browser.page.tab import Tab
from tabyard.browser.view import view_builder
from tabyard.browser.view.attribution import split_changes, with_new_words, without_expired
from tabyard.browser.view.diff import PageDiff, compare, describe_removed, redrawn_rows
from tabyard.browser.view.page_model import ElementKey, PageSnapshot
from tabyard.browser.view.popups import PopupChange
from tabyard.browser.view.row_titles import row_titles
from tabyard.browser.view.view_notation import label
from tabyard.core import hints
from tabyard.core.reply_blocks import Block, Change, Notice, Step
from tabyard.core.untrusted_text import count, quote
from tabyard.runtime.sessions.session import Session
from tabyard.tools.replies import builder, side_effects

_CHANGE_TOKENS = 1000
_SELF_CHANGES_QUOTED = 2


@dataclass
class ActionEffects:
    """The differences between the page as the agent has `seen` it, as it was `before` an action, and `after` it."""

    tab: Tab
    seen: PageSnapshot
    before: PageSnapshot
    after: PageSnapshot

    def __post_init__(self) -> None:
        _mark_self_loading_frames(self.tab, self.seen, self.before, self.after)
        may_have_removed = any(report.may_have_removed for report in self.tab.action.side_effects.values())
        self.own, self.by_itself = split_changes(compare(self.before, self.after), self.before, may_have_removed)
        # The agent is owed what came late, too. Only what the page keeps changing is left out.
        self.unseen = self.own
        if compare(self.seen, self.before):
            self.unseen, self.by_itself = split_changes(compare(self.seen, self.after), self.seen, may_have_removed)
        if not may_have_removed:
            texts = [text for report in self.tab.action.side_effects.values() for text in report.own_removed_texts]
            self.own = without_expired(self.own, texts)
        # A dialog is in the way, whoever opened it.
        if dialogs := [line for line in with_new_words(self.by_itself.added, self.seen) if line.box.inside("dialog")]:
            self.unseen = PageDiff([*self.unseen.added, *dialogs], self.unseen.removed)
            self.by_itself.added = [line for line in self.by_itself.added if line not in dialogs]
        self._popups = PopupChange(self.seen, self.after, self.unseen)
        self.unseen = self._popups.diff
        self._rows = redrawn_rows(self.unseen, self.seen, self.after)
        self.moved = self.after.url != self.before.url
        self.retitled = self.moved or self.after.title != self.before.title

    @property
    def is_mostly_new(self) -> bool:
        if self._popups.opened and not self.moved:
            return False
        added = set(self.unseen.added).difference(self._rows, self._popups.opened)
        others = len(self.after.lines) - len(self._rows)
        return len(added) > max(others / 2, 3) and (self.moved or bool(self.unseen.removed))

    async def reply(
        self, session: Session, step: Step, notes: list[Notice], is_explained: bool, max_tokens: int
    ) -> builder.ViewReply:
        """The action's reply. With `is_explained`, something else, such as a download, was its effect."""
        tab, page = self.tab, self.after
        lead: list[Block] = [step, *notes]
        if self.own or self.retitled:
            if self.unseen or self.retitled:
                lead.append(Change("Changed:", "changed"))
        else:
            if not is_explained:
                may_unblock = session.gate.blocks_trackers and not session.settings.privacy_locked
                # It goes on the step's line, before any notice.
                lead.insert(1, Change(await self._no_effect(step, notes, may_unblock), "none"))
            if self.unseen:
                lead.append(Change("Changed apart from this action:", "changed_by_itself"))
        opening = [view_builder.title_line(page)] if self.retitled else []
        if self.unseen.removed:
            opening.append(describe_removed(self.unseen.removed, page))

        lines = {*self.unseen.added, *self._rows, *row_titles(self.unseen.added, page)}

        def write(room: float) -> view_builder.ViewPart:
            return self._popups.write(lines, tab.refs, room)

        budget = max_tokens if self._rows else min(max_tokens, _CHANGE_TOKENS)
        reply = builder.budgeted(session, page, lead, opening, write, budget)
        if self.by_itself.added:
            reply.blocks.append(Notice(self._describe_self_changes(), "self_changes"))
        return reply

    def _describe_self_changes(self) -> str:
        lines = self.by_itself.added
        news = with_new_words(lines, self.seen)
        if not self.own and len(lines) <= _SELF_CHANGES_QUOTED:
            news = lines
        quoted = [quote(" ".join(line.text().split()), 60) for line in news[-_SELF_CHANGES_QUOTED:]]
        among = "" if not quoted else ": " if len(quoted) == len(lines) else ", such as "
        return f"The page changed {count(len(lines), 'line')} by itself{among}{', '.join(quoted)}."

    async def _no_effect(self, step: Step, notes: list[Notice], may_unblock: bool) -> str:
        tab = self.tab
        await side_effects.ask_again(tab)
        caused = caused_requests(tab)
        deeds, timer = side_effects.describe_deeds(tab), side_effects.describe_timer(tab)
        if brief := side_effects.brief_texts(tab, self.before, self.after, has_changed=False):
            words = f"No lasting change, but the page briefly showed {brief}."
        elif "styling" in side_effects.kinds_of(tab):
            words = f"No text or control changed, but styling did; {hints.SCREENSHOT_SHOWS_IT}."
        elif deeds or side_effects.describe_asks(tab):
            words = "No text or control changed."
        elif caused or timer or tab.console.exceptions:
            words = "No visible change."
        else:
            words = "No effect: no text or control changed."
        is_idle = not (brief or deeds or timer or side_effects.kinds_of(tab))
        if is_idle and may_unblock and tab.requests.lacks_trackers and step.action == "click":
            words += " If the page needs a tracker that was blocked, open it with privacy_mode=false."
        words = " ".join(filter(None, [words, deeds, timer]))
        if caused:
            last = next((request for request in reversed(caused) if request.method != "GET"), caused[-1])
            name = name_request(last, tab)
            if not any(note.kind == "failed_request" and name in note.text for note in notes):
                words += f" It sent {name}: {last.outcome}."
        if step.action == "press" and not self.after.focused and not caused:
            words += " No visible control has the focus."
        elif self.after.focused not in (None, self.before.focused):
            controls = (control for line in self.after.lines for control in line.controls())
            focused = next((label(c, tab.refs) for c in controls if c.key == self.after.focused), "")
            if focused not in step.text + step.detail:
                words += f" The focus is now on {focused}."
        return words


def _mark_self_loading_frames(tab: Tab, *pages: PageSnapshot) -> None:
    """Marks the lines of each frame that reloads itself as self-updating."""
    frames = {
        ElementKey(document.serial, element)
        for document in tab.frames.visible
        for element, frame_id in document.frame_ids.items()
        if tab.requests.is_self_loading(frame_id)
    }
    if not frames:
        return
    for page in pages:
        for line in page.lines:
            line.is_self_updating |= any(box.region and box.region.key in frames for box in line.box.regions)
