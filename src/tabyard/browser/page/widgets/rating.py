"""Ratings: a row of stars, of which one is clicked, or its first half."""

import math
from dataclasses import dataclass

from tabyard.browser.page.element_target import Target
from tabyard.browser.page.input import mouse
from tabyard.browser.page.loading.settling import settle_scripts
from tabyard.browser.page.widgets.base import FilledField, Mismatch, at_spot, number_text
from tabyard.errors import InvalidArgument

_TIMERS_MS = 250


@dataclass
class HeldRating:
    """How many stars should be filled."""

    stars: float

    async def check(self, filled: FilledField) -> Mismatch | None:
        held = (await filled.field.call("ratingState"))["value"]
        if held is None:
            return Mismatch(f"{filled.field.label} does not show a rating: its stars all look alike.")
        if held != self.stars:
            at, wanted = (filled.quoted(number_text(number)) for number in (held, self.stars))
            return Mismatch(f"{filled.field.label} is at {at}, not {wanted}.")
        return None


async def set_stars(field: Target, wanted: float) -> list[FilledField]:
    """Sets a rating, or with 0 takes it back."""
    state = await field.call("ratingState")
    if not 0 <= wanted <= len(state["stars"]) or wanted % 0.5:
        raise InvalidArgument(f"{field.label} has {len(state['stars'])} stars. Give a number of whole or half stars.")
    # Scrolls it into view, and raises if it is covered.
    await mouse.click_point(field.related(state["row"]), typing=True)
    held = await _rating_at_rest(field)
    if held is None and wanted in (0, len(state["stars"])):
        # Stars that all look alike may be all filled or all empty. One filled star shows which look is which.
        held = await _click(field, 1)
    if held != wanted:
        # A click on the rating that it has takes that back, where a page allows it.
        await _click(field, wanted or held or 1)
    return [FilledField(field, HeldRating(wanted))]


async def _click(field: Target, stars: float) -> float | None:
    star = (await field.call("ratingState"))["stars"][math.ceil(stars) - 1]
    spot = await at_spot(field, star["half" if stars % 1 else "whole"])
    # Which half is meant is often taken from the pointer's last move.
    await mouse.hover(spot)
    await settle_scripts(field.tab, 1, _TIMERS_MS)
    await mouse.click(spot)
    return await _rating_at_rest(field)


async def _rating_at_rest(field: Target) -> float | None:
    """The rating with the pointer off the stars, which otherwise show what a click would give."""
    await mouse.hover(await at_spot(field, (await field.call("ratingState"))["away"]))
    await field.document.call("blurFocused")
    await settle_scripts(field.tab, 1, _TIMERS_MS)
    await field.call("awaitStill")
    held: float | None = (await field.call("ratingState"))["value"]
    return held
