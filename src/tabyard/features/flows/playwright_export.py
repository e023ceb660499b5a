"""Exports a flow as a Playwright script in Python. Each text goes in through `repr`, so none can become code."""

import re
from importlib.resources import files
from itertools import zip_longest
from pathlib import PurePath

from tabyard.browser.network.url_parsing import is_local_file
from tabyard.browser.page.input import keyboard
from tabyard.browser.view.stable_locators import Locator
from tabyard.core.javascript import load_function
from tabyard.errors import Unsupported
from tabyard.features.flows.flow_format import Flow, FlowStep

_LOCATOR_CALLS = {
    "click": "click()",
    "double_click": "dblclick()",
    "right_click": "click(button='right')",
    "hover": "hover()",
}
_MOUSE_CALLS = {
    "click": "click({}, {})",
    "double_click": "dblclick({}, {})",
    "right_click": "click({}, {}, button='right')",
    "hover": "move({}, {})",
}
_POINT = re.compile(r"xy= *(\d+(?:\.\d+)?) *, *(\d+(?:\.\d+)?) *")
_PAGE_CALLS = {"back": "go_back()", "forward": "go_forward()", "reload": "reload()", "close_tab": "close()"}
_DIALOG_ANSWERS = ("accept_dialog", "dismiss_dialog")
_PAGE_CHECKS = {"url", "text", "leaves", "shows"}
_CHECKED_READS = ("evaluate", "read_text", "read_table")
_UNSUPPORTED_VERBS = ("extract", "load_login", "call_site_tool")


def to_playwright(flow: Flow) -> str:
    if flow.code:
        raise Unsupported(
            f"{flow.name} is a script, and only recorded steps can be exported to Playwright. "
            "Use --pytest, or do the job once and save it without code."
        )
    if any(step.do == "open" and is_local_file(step.values[0]) for step in flow.steps):
        raise Unsupported(f"{flow.name} opens a local file, which only Tabyard serves. Use --pytest.")
    lines = ["flow.watch_errors()"] if flow.fail_on_page_error else []
    for step, following in zip_longest(flow.steps, flow.steps[1:]):
        # Playwright wants a dialog's answer before the action that opens it.
        answer = following if following and following.do in _DIALOG_ANSWERS else None
        if answer:
            lines.append(f"flow.answer_dialog({answer.do == 'accept_dialog'}, {answer.value!r})")
        # An action and the answer to its dialog are one step to Playwright.
        if step.do not in _DIALOG_ANSWERS and (step.expect.request or (answer and answer.expect.request)):
            lines.append("flow.watch_requests()")
        if statement := _statement(step):
            lines += ["with flow.download():", f"    {statement}"] if step.expect.download else [statement]
        if not answer and (checks := step.expect.model_dump(include=_PAGE_CHECKS, exclude_defaults=True)):
            lines.append(f"flow.expect({_arguments(checks)})")
        if step.expect.request:
            lines.append(f"flow.expect_request({step.expect.request!r}, may_fail={step.expect.refused})")
        if step.expect.returns is not None and step.do in _CHECKED_READS:
            lines.append(f"flow.expect_value({step.output or step.do!r}, {step.expect.returns!r})")
    lines.append("flow.page.wait_for_load_state()")
    if flow.fail_on_page_error:
        lines.append("flow.expect_no_errors()")
    defaults = {name: variable.default for name, variable in flow.variables.items()}
    runtime = (files("tabyard.features.flows") / "playwright_runtime.py").read_text(encoding="utf-8")
    for name in ("ROW_TEXTS", "SELECT_PHRASE", "SHOWN_TEXTS"):
        script = load_function("tabyard.features.flows", f"{name.lower()}.js")
        runtime = runtime.replace(f'{name} = ""', f'{name} = r"""{script}"""')
    return "\n".join(
        [
            runtime,
            "",
            f"ABOUT = {flow.description or flow.name!r}",
            f"VARIABLES = {defaults!r}",
            f"SECRETS = {flow.secrets!r}",
            "\n",
            "def run(flow: Flow) -> None:",
            *(f"    {line}" for line in lines),
            "\n",
            'if __name__ == "__main__":',
            "    main(run, ABOUT, VARIABLES, SECRETS)",
            "",
        ]
    )


def left_out(flow: Flow) -> list[str]:
    """A sentence for each step or check that the script does not have."""
    sentences = []
    for number, step in enumerate(flow.steps, 1):
        if step.do in _UNSUPPORTED_VERBS:
            sentences.append(f"Step {number} is left out: Playwright has no {step.do}.")
        if keys := [f"`{key}`" for key in ("changed", "may_show") if getattr(step.expect, key)]:
            sentences.append(f"The script does not check {' or '.join(keys)} after step {number}.")
    return sentences


def _arguments(keywords: dict[str, object]) -> str:
    return ", ".join(f"{key}={value!r}" for key, value in keywords.items())


def _element(locator: Locator | None) -> str:
    return f"flow.find({_arguments(locator.model_dump(exclude_defaults=True))})" if locator else "None"


def _click_with_modifiers(step: FlowStep, element: str) -> str:
    names = list(keyboard.modifiers(step.options["modifiers"]).names)
    if step.element and (point := _POINT.fullmatch(step.element.selector)):
        return f"flow.click_at({float(point[1])}, {float(point[2])}, {names!r})"
    return f"{element}.click(modifiers={names!r})"


def _statement(step: FlowStep) -> str:
    element = _element(step.element)
    if step.do == "click" and step.options:
        return _click_with_modifiers(step, element)
    if step.do in _MOUSE_CALLS and step.element and (point := _POINT.fullmatch(step.element.selector)):
        return "flow.page.mouse." + _MOUSE_CALLS[step.do].format(*map(float, point.groups()))
    if step.do in _LOCATOR_CALLS:
        return f"{element}.{_LOCATOR_CALLS[step.do]}"
    if step.do in _PAGE_CALLS:
        return f"flow.page.{_PAGE_CALLS[step.do]}"
    value = repr(step.value)
    store = f"flow.data[{step.output or step.do!r}] = "
    file_name = f"{PurePath(step.output or step.do).name}.png"
    statements = {
        "open": f"flow.open({value}, new_tab={bool(step.options.get('new_tab'))})",
        "type": f"flow.fill({element}, {value}, picks=False)",
        "fill": f"flow.fill({element}, {value})",
        "press": f"flow.press({element}, {value})",
        "scroll": f"flow.scroll({element}, {value})",
        "drag": f"flow.drag({element}, {_element(step.to)}, {_arguments(step.options)})",
        "select_text": f"flow.select_text({element}, {value})",
        "insert_text": f"flow.insert_text({element}, {value})",
        "upload": f"flow.upload({element}, {value})",
        "wait": f"flow.wait({value}, hidden={step.options.get('condition') == 'hidden'})",
        "switch_tab": f"flow.switch_tab({value})",
        "read_text": f"{store}({element} or flow.page.locator('body')).inner_text()",
        "read_table": f"{store}flow.table({element})",
        "screenshot": f"flow.page.screenshot(path={file_name!r}, full_page={bool(step.options.get('full_page'))})",
        "evaluate": f"{store}flow.page.evaluate({value})",
    }
    if step.options.get("all_pages"):
        statements["read_table"] += "  # Only the rows that are shown: Playwright follows no pager."
    return f"# Left out: Playwright has no {step.do}." if step.do in _UNSUPPORTED_VERBS else statements.get(step.do, "")
