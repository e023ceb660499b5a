"""Types a date into a text field, in the pattern that the field is known or found to want."""

import re
from dataclasses import dataclass, replace

from tabyard.browser.page.element_target import Target
from tabyard.browser.page.input import text_entry
from tabyard.browser.page.widgets import picker_popup
from tabyard.browser.page.widgets.date_patterns import DatePattern, pattern_in_hints, pattern_of_sample
from tabyard.browser.page.widgets.held_date import HeldDate
from tabyard.browser.page.widgets.moments import Moment

_RANGE_GAP = re.compile(r"\s+(?:[-–—~→]|to|bis|au|a)\s+")
_TWELVE_HOURS = (DatePattern("{h}:{MM} {PERIOD}"), DatePattern("{hh}:{MM} {PERIOD}"))


@dataclass
class TypedDate:
    """The inputs of a date field, and the moments that they are to get."""

    inputs: list[Target]
    moments: list[Moment]
    # The text that the user gave, for a field that shows no wish for another.
    given: list[str]
    # A field that had the focus may be an editor which closes when it is left.
    may_leave: bool
    gap: str = " - "

    async def enter(self, held_before: str, picked: Moment | None) -> HeldDate:
        """`picked` is the date that the field's calendar has just put into it, from which its pattern is seen."""
        field, moment = self.inputs[0], self.moments[0]
        hints = await field.call("formatHints")
        shown = (await field.call("shownDate"))["english"]
        if gap := _RANGE_GAP.search(" ".join([shown, held_before, hints[0]])):
            self.gap = gap[0]
        # A mask may show its pattern as its value once it has the focus.
        samples = [_RANGE_GAP.split(text)[0] for text in (shown, held_before)]
        pattern = pattern_of_sample(samples[0], picked) if picked else None
        pattern = pattern or pattern_in_hints([*hints, *samples], moment)
        held = await self._type(pattern, self.moments)
        if await self._is_taken(held):
            return held
        for other in await self._other_patterns(pattern):
            held = await self._type(other, self.moments)
            if await self._is_taken(held):
                return held
        if not pattern and moment.day:
            held = await self._type(None, self.moments)
            held.advice = " It does not say in which order it wants a date. Give the date as the page writes one."
        return held

    async def _other_patterns(self, tried: DatePattern | None) -> list[DatePattern]:
        """What is worth trying after a first text was not taken, judging by what the field made of it."""
        moment = self.moments[0]
        shown = _RANGE_GAP.split((await self.inputs[0].call("shownDate"))["english"])[0]
        # It may have gone back to a date of its own.
        patterns = [pattern] if (pattern := pattern_of_sample(shown)) and pattern.suits(moment) else []
        if not moment.year:
            patterns += [*_TWELVE_HOURS, DatePattern("{HH}:{MM}:{SS}")]
        elif not patterns and not tried and len(self.moments) == 1:
            patterns = await self._probe(shown)
        return [pattern for pattern in patterns if pattern != tried]

    async def _probe(self, shown: str) -> list[DatePattern]:
        """Types a day that no month has the number of, in both orders. A field that takes only one wants that."""
        moment = self.moments[0]
        for mark in re.findall(r"[./-]", shown)[:1] or "/.-":
            if not moment.day:
                return [DatePattern(f"{{mm}}{mark}{{yyyy}}", "my")]
            probe = moment if moment.day > 12 else replace(moment, day=13)
            patterns = [
                DatePattern(mark.join(f"{{{2 * letter}}}" for letter in order[:2]) + f"{mark}{{yyyy}}", order)
                for order in ("dmy", "mdy")
            ]
            taken = [pattern for pattern in patterns if await self._is_taken(await self._type(pattern, [probe]))]
            if len(taken) == 1 or (taken and moment.day == moment.month):
                return taken[:1]
            if taken:
                break
        return []

    async def _is_taken(self, held: HeldDate) -> bool:
        if self.inputs[0].tab.stopped or not await self.inputs[0].call("fieldStateIfThere"):
            # There is nothing left to type into.
            return True
        return await held.is_shown() and not (await self.inputs[0].call("shownDate"))["isInvalid"]

    async def _type(self, pattern: DatePattern | None, moments: list[Moment]) -> HeldDate:
        field = self.inputs[0]
        texts = [pattern.write(moment) for moment in moments] if pattern else self.given
        shown = await field.call("shownDate")
        if pattern and "{mmm" in pattern.template and (shown["text"] != shown["english"] or not shown["text"]):
            texts = [await field.document.call("inPageLanguage", text) for text in texts]
        entries = list(zip(self.inputs, texts if len(self.inputs) > 1 else [self.gap.join(texts)], strict=True))
        for box, text in entries:
            await text_entry.replace_text(box, text, False)
        if len(entries) > 1 and not await HeldDate(moments[:1], [field]).is_shown():
            # A start that lay past the old end was refused, or the two were swapped.
            for box, text in entries:
                await text_entry.replace_text(box, text, False)
        is_there = not field.tab.stopped and await field.call("fieldStateIfThere")
        if is_there and (self.may_leave or await picker_popup.is_open(field)):
            await picker_popup.leave(field)
        if not pattern:
            return HeldDate(moments, self.inputs)
        return HeldDate(moments, self.inputs, pattern.order, written=" – ".join(text for _, text in entries))
