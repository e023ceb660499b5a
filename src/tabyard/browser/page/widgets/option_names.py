"""Picks an option by its name, and words the error when no single one has it."""

from tabyard.browser.page.element_target import Target
from tabyard.core import call_context
from tabyard.core.untrusted_text import quote
from tabyard.errors import Ambiguous, NotFound, TabyardError

_MAX_OPTIONS_LISTED = 25


async def pick_named(field: Target, options: list[Target], wanted: str) -> Target:
    names = [option.control.name for option in options]
    match = await field.document.call("bestNames", names, wanted)
    indexes = [] if match["partial"] and call_context.current().options.is_exact else match["indexes"]
    if len(indexes) != 1:
        raise no_single_option(field, wanted, [names[i] for i in indexes] or names, several=bool(indexes))
    return options[int(indexes[0])]


def no_single_option(field: Target, wanted: str, names: list[str], several: bool) -> TabyardError:
    listed = ", ".join(quote(name, 60) for name in names[:_MAX_OPTIONS_LISTED])
    if len(names) > _MAX_OPTIONS_LISTED:
        listed += f" and {len(names) - _MAX_OPTIONS_LISTED} more"
    if several:
        return Ambiguous(f"several options of {field.label} match {quote(wanted, 80)}: {listed}. Give the whole text.")
    advice = f"Choose from {listed}." if names else "Click it to see what it offers."
    return NotFound(f"{field.label} has no option {quote(wanted, 80)}. {advice}")
