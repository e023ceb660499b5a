"""A flow as a Playwright script in Python. Every text goes in as a literal, by `repr`."""

import re
from importlib.resources import files
from pathlib import PurePath

from tabyard.browser.view.locators import Locator
from tabyard.features.flows.flow_format import Flow, FlowStep

_POINTING = {
    "click": "click()",
    "double_click": "dblclick()",
    "right_click": "click(button='right')",
    "hover": "hover()",
}
_AT_A_POINT = {
    "click": "click({}, {})",
    "double_click": "dblclick({}, {})",
    "right_click": "click({}, {}, button='right')",
    "hover": "move({}, {})",
}
_POINT = re.compile(r"xy= *(\d+(?:\.\d+)?) *, *(\d+(?:\.\d+)?) *")
_ON_THE_PAGE = {"back": "go_back()", "forward": "go_forward()", "reload": "reload()", "close_tab": "close()"}
_ANSWERS = ("accept_dialog", "dismiss_dialog")
LEFT_OUT = ("extract", "load_login", "call_site_tool")


def to_playwright(flow: Flow) -> str:
    lines = []
    for number, step in enumerate(flow.steps):
        following = flow.steps[number + 1] if number + 1 < len(flow.steps) else None
        # Playwright wants a dialog's answer before the action that opens it.
        if answer := following if following and following.do in _ANSWERS else None:
            lines.append(f"flow.answer_dialog({answer.do == 'accept_dialog'}, {answer.value!r})")
        if statement := _statement(step):
            lines += ["with flow.download():", f"    {statement}"] if step.expect.download else [statement]
        if not answer and (checks := step.expect.model_dump(include={"url", "text", "leaves"}, exclude_defaults=True)):
            lines.append(f"flow.expect({_arguments(checks)})")
    defaults = {name: variable.default for name, variable in flow.variables.items()}
    runtime = (files("tabyard.features.flows") / "playwright_runtime.py").read_text(encoding="utf-8")
    row_texts = (
        (files("tabyard.features.flows") / "row_texts.js").read_text(encoding="utf-8").partition("\n")[2].rstrip(";\n")
    )
    runtime = runtime.replace('ROW_TEXTS = ""', f'ROW_TEXTS = r"""{row_texts}"""')
    return "\n".join(
        [
            runtime,
            "",
            f"ABOUT = {flow.description or flow.name!r}",
            f"VARIABLES = {defaults!r}",
            f"SECRETS = {flow.secrets!r}",
            "\n",
            "def run(flow: Flow) -> None:",
            *(f"    {line}" for line in [*lines, "flow.page.wait_for_load_state()"]),
            "\n",
            'if __name__ == "__main__":',
            "    main(run, ABOUT, VARIABLES, SECRETS)",
            "",
        ]
    )


def _arguments(table: dict[str, object]) -> str:
    return ", ".join(f"{key}={value!r}" for key, value in table.items())


def _element(locator: Locator | None) -> str:
    return f"flow.find({_arguments(locator.model_dump(exclude_defaults=True))})" if locator else "None"


def _statement(step: FlowStep) -> str:
    element, value, kept = _element(step.element), repr(step.value), f"flow.data[{step.output or step.do!r}] = "
    if step.do in _AT_A_POINT and step.element and (point := _POINT.fullmatch(step.element.selector)):
        return "flow.page.mouse." + _AT_A_POINT[step.do].format(*map(float, point.groups()))
    if step.do in _POINTING:
        return f"{element}.{_POINTING[step.do]}"
    if step.do in _ON_THE_PAGE:
        return f"flow.page.{_ON_THE_PAGE[step.do]}"
    picture = f"{PurePath(step.output or step.do).name}.png"
    statements = {
        "open": f"flow.open({value}, new_tab={bool(step.options.get('new_tab'))})",
        "type": f"flow.fill({element}, {value}, picks=False)",
        "fill": f"flow.fill({element}, {value})",
        "press": f"flow.press({element}, {value})",
        "scroll": f"flow.scroll({element}, {value})",
        "drag": f"{element}.drag_to({_element(step.to)})",
        "upload": f"flow.upload({element}, {value})",
        "wait": f"flow.wait({value}, hidden={step.options.get('condition') == 'hidden'})",
        "switch_tab": f"flow.switch_tab({value})",
        "read_text": f"{kept}({element} or flow.page.locator('body')).inner_text()",
        "read_table": f"{kept}flow.table({element})",
        "screenshot": f"flow.page.screenshot(path={picture!r}, full_page={bool(step.options.get('full_page'))})",
        "evaluate": f"{kept}flow.page.evaluate({value})",
    }
    return f"# Left out: Playwright has no {step.do}." if step.do in LEFT_OUT else statements.get(step.do, "")
