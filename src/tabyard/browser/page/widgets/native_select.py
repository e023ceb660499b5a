"""The browser's own select."""

from tabyard.browser.page.document import PageScriptError
from tabyard.browser.page.element_target import Target
from tabyard.browser.page.input import keyboard
from tabyard.browser.page.loading.duplicate_submits import Submit
from tabyard.browser.page.selectors import retry_until_actionable
from tabyard.browser.page.tab import Tab
from tabyard.browser.page.widgets.base import FilledField, Value, as_list
from tabyard.browser.page.widgets.held_text import HeldText
from tabyard.browser.page.widgets.option_names import no_single_option
from tabyard.core import call_context, deadline
from tabyard.core.json_types import Json
from tabyard.core.untrusted_text import quote
from tabyard.errors import Disabled, InvalidArgument, Unsupported


async def set_value(field: Target, facts: Json, value: Value) -> list[FilledField]:
    wanted = as_list(field, value)
    if facts["multiple"] and value == "":
        wanted = []
    elif not facts["multiple"] and value == []:
        wanted = [""]
    if len(wanted) != 1 and not facts["multiple"]:
        raise InvalidArgument(f"{field.label} takes one option. Give its text, not a list.")
    selected = await retry_until_actionable(field.tab, lambda _: select_native(field, wanted))
    return [FilledField(field, HeldText(selected, hidden=not facts["shown"]))]


async def select_native(field: Target, wanted: list[str]) -> str:
    """Chooses options of a native select. Returns the value that it should now show."""
    field.tab.begin_action(field.document.chain)
    # A page may send the choice at once.
    submit = Submit(field.tab, [field.document], field.control)
    await field.tab.shared.pending.refuse_repeat(submit)
    field.tab.shared.pending.note_submit(submit)
    try:
        value = str(await field.call("selectOptions", wanted, call_context.current().options.is_exact))
    except PageScriptError as failure:
        report = failure.report
        if failure.kind == "option_disabled":
            raise Disabled(
                f"the option {quote(report['wanted'], 80)} of {field.label} is disabled. Choose another."
            ) from None
        raise no_single_option(field, report["wanted"], report["options"], report["several"]) from None
    deadline.current().sent_input = True
    return value


async def pick_from_open_select(tab: Tab, selector: str) -> str | None:
    """Chooses the option that a click names, if a native select is open. Its list is not in the page to be clicked."""
    if not (field := open_select_offering(tab, selector)):
        return None
    await tab.send_input(keyboard.chord("Escape"))
    return f"Chose {quote(await select_native(field, [selector.removeprefix('text=').strip()]))} in {field.label}."


def open_select_offering(tab: Tab, selector: str) -> Target | None:
    """The select whose list is open, if the selector is the text of one of its options."""
    text = selector.removeprefix("text=").strip()
    for document in tab.frames.visible:
        snapshot = document.snapshot
        if not snapshot or not snapshot.focused:
            continue
        for control in (each for line in snapshot.lines for each in line.controls()):
            if control.role != "select" or "expanded" not in control.states:
                continue
            field = Target(tab, document, control)
            if text.startswith("xy="):
                raise Unsupported(
                    f"the open list of {field.label} takes no clicks by position. Click an option's text."
                )
            if text in (control.options or ()):
                return field
    return None
