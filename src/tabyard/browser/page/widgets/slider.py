"""Custom sliders, with one thumb or two."""

import re
from dataclasses import dataclass

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.element_target import Target
from tabyard.browser.page.widgets.base import FilledField, Mismatch, Value, as_list, number_text, parse_number
from tabyard.browser.page.widgets.slider_thumb import Thumb, is_close
from tabyard.core import hints
from tabyard.core.json_types import Json
from tabyard.core.untrusted_text import quote
from tabyard.errors import InvalidArgument, NotFound

_MAX_NAMED_VALUES = 120
_MAX_LISTED = 12
# A number with a unit or a currency sign.
_AMOUNT = re.compile(r"[^\w\s]?\s?(-?\d[\d,]*(?:\.\d+)?)\s?\D{0,12}")


@dataclass
class HeldValues:
    """The value at which each thumb should stand, by its index."""

    values: dict[int, float]

    async def check(self, filled: FilledField) -> Mismatch | None:
        states = await filled.field.call("sliderState")
        held = [states[index]["value"] for index in self.values if index < len(states)]
        wanted = sorted(self.values.values())
        if len(held) == len(wanted) and None not in held and all(map(is_close, sorted(held), wanted)):
            return None
        at, given = (filled.quoted(" to ".join(map(number_text, numbers))) for numbers in (held, wanted))
        return Mismatch(f"{filled.field.label} is at {at}, not {given}, which is as near as it could be moved.")


async def set_value(field: Target, facts: Json, value: Value) -> list[FilledField]:
    texts = as_list(field, value)
    states = await field.call("sliderState")
    is_one_thumb = len(texts) == 1 and (facts["thumb"] >= 0 or len(states) == 1)
    if not is_one_thumb and len(texts) != len(states):
        takes = "one number" if len(states) == 1 else f"a list of {len(states)} numbers, one for each thumb"
        raise InvalidArgument(f"{field.label} takes {takes}.")
    if any(state["isOff"] for state in states):
        raise field.disabled_error()
    if any(state["value"] is None for state in states):
        raise InvalidArgument(f"{field.label} does not state its value. Move it with {hints.PRESS_OR_DRAG}.")
    thumbs = [Thumb(field, index) for index in ([max(facts["thumb"], 0)] if is_one_thumb else range(len(states)))]
    numbers = [_number_in(text, states[thumb.index]) for thumb, text in zip(thumbs, texts, strict=True)]
    _refuse_out_of_range(field, [number for number in numbers if number is not None], states)
    field.tab.begin_action(field.document.chain)
    wanted: dict[int, float] = {}
    # A thumb cannot pass the other, so the one that is in the way goes first.
    moves = list(zip(thumbs, texts, numbers, strict=True))
    if len(moves) > 1 and (numbers[0] is None or numbers[0] > states[0]["value"]):
        moves.reverse()
    for thumb, text, number in moves:
        wanted[thumb.index] = await _move_to_name(thumb, text) if number is None else number
        await thumb.move_to(wanted[thumb.index])
    if len(thumbs) > 1:
        # One thumb may have pushed the other.
        for thumb in thumbs:
            await thumb.move_to(wanted[thumb.index])
    return [FilledField(field, HeldValues(dict(sorted(wanted.items()))))]


def _number_in(text: str, state: Json) -> float | None:
    """The number that a text means on this slider. None if it has to be looked for among the slider's own words."""
    shown = _AMOUNT.fullmatch(state["text"])
    # A slider may count its places, and show other numbers for them.
    has_own_numbers = shown is not None and not is_close(float(shown[1].replace(",", "")), state["value"])
    number = 0 if state["isRating"] and not text else parse_number(text)
    if number is not None:
        is_outside = state["max"] is not None and not (state["min"] or 0) <= number <= state["max"]
        has_few_places = state["max"] is not None and state["max"] - (state["min"] or 0) <= _MAX_NAMED_VALUES
        return None if has_own_numbers and is_outside and has_few_places else number
    amount = _AMOUNT.fullmatch(text.strip())
    return float(amount[1].replace(",", "")) if amount and shown and not has_own_numbers else None


def _refuse_out_of_range(field: Target, numbers: list[float], states: list[Json]) -> None:
    if numbers != sorted(numbers):
        raise InvalidArgument(f"the range for {field.label} ends before it starts. Give the lower number first.")
    # A thumb may give the other's place as its own limit.
    low, high = states[0]["min"], states[-1]["max"]
    if low is not None and high is not None and any(not low <= number <= high for number in numbers):
        raise InvalidArgument(
            f"{field.label} goes from {number_text(low)} to {number_text(high)}. Give a number between those."
        )


async def _move_to_name(thumb: Thumb, name: str) -> float:
    """Moves a thumb to the value that the slider calls so, or to the mark with that text. Returns the value."""
    field, wanted = thumb.field, name.strip().casefold()
    first = await thumb.state()
    names = []
    if first["text"] and first["min"] is not None:
        await thumb.move_to(first["min"])
        for _ in range(_MAX_NAMED_VALUES):
            state = await thumb.state()
            amount = _AMOUNT.fullmatch(state["text"])
            if wanted in (state["text"].casefold(), amount and amount[1].replace(",", "")):
                return float(state["value"])
            names.append(state["text"])
            if not await thumb.step_up():
                break
        await thumb.move_to(first["value"])
    marks = await field.call("sliderMarks") if field.tab.has(Capability.LAYOUT) else []
    matches = [index for index, mark in enumerate(marks) if mark["text"].casefold() == wanted]
    if len(matches) == 1 and await thumb.drag_to_mark(matches[0]):
        return float((await thumb.state())["value"])
    words = [text for text in names if parse_number(text) is None]
    if words:
        offered = ", ".join(quote(text, 30) for text in words[:_MAX_LISTED])
        raise NotFound(f"{field.label} has no value {quote(name, 40)}. Give a number, or one of {offered}.")
    raise InvalidArgument(f"{field.label} takes a number, not {quote(name, 40)}.")
