"""Exports a flow as a pytest test that uses `tabyard.testing`. Each text goes in as a literal, and never as code."""

import re
import textwrap
from collections.abc import Mapping
from pathlib import Path

from tabyard.browser.network.url_parsing import is_local_file
from tabyard.errors import InvalidArgument, Unsupported
from tabyard.features.flows import variable_values
from tabyard.features.flows.flow_format import Flow, FlowStep
from tabyard.features.flows.script_flows.variables import as_input
from tabyard.runtime.dispatch.tool_registry import TOOLS

# The method of `App` for each key of `expect`, in the order in which a replay checks them.
_CHECK_METHODS = {
    "download": "downloaded",
    "request": "sent",
    "url": "is_at",
    "leaves": "left_page",
    "text": "says",
    "shows": "shows",
    "changed": "changed",
}
_ORIGIN = re.compile(r"https?://[^/?#{]+(?=[/?#]|$)")
_INDENT = "    "


def to_pytest(flow: Flow, given: Mapping[str, str], local_files: Path | None) -> str:
    """`given` has values that replace the variables' examples. `local_files` is the setting of that name."""
    urls = [step.values[0] for step in flow.steps if step.do == "open"]
    if flow.steps and not urls:
        raise Unsupported(f"{flow.name} opens no page, and a test starts with none. Save it from its first step.")
    origin = next((found[0] for url in urls if (found := _ORIGIN.match(url))), "")
    arguments = _variable_arguments(flow, given)
    if flow.fail_on_page_error:
        arguments.append("fail_on_page_error=True")
    if local_files and (flow.code or not all(map(_ORIGIN.match, urls))):
        arguments.append(f"local_files={_literal(str(local_files))}")
    if tool_sets := _tool_sets(flow.code):
        arguments.append(f"tools={_literal('+' + ','.join(tool_sets))}")
    if flow.code:
        body = [_run_script(flow.code)]
    else:
        body = [2 * _INDENT + line for step in flow.steps for line in _statements(step, origin)]
    reads_environment = origin or any(variable.secret for variable in flow.variables.values())
    sections = [
        _literal(" ".join(flow.description.split()) or f"The flow {flow.name}.", quotes=3),
        "import os" if reads_environment else "",
        "from tabyard.testing import App",
        f'URL = os.environ.get("APP_URL", {_literal(origin)})' if origin else "",
    ]
    test = [f"def test_{flow.name.replace('-', '_')}():", f"{_INDENT}with App({', '.join(arguments)}) as app:", *body]
    return "\n\n".join(filter(None, sections)) + "\n\n\n" + "\n".join(test) + "\n"


def notes_for_test(flow: Flow, local_files: Path | None) -> list[str]:
    """A sentence for each thing that the test needs, or does not check."""
    needs = [name.upper() for name, variable in flow.variables.items() if variable.secret]
    needs += [f"TABYARD_{part}_{name}" for name in flow.secrets for part in ("SECRET", "ORIGINS")]
    if not local_files and any(step.do == "open" and is_local_file(step.values[0]) for step in flow.steps):
        needs.append("TABYARD_LOCAL_FILES")
    notes = [f"To run the test, set {', '.join(needs)}."] if needs else []
    for number, step in enumerate(flow.steps, 1):
        if step.expect.may_show:
            notes.append(f"Step {number}'s `may_show` became an assertion. Remove it if that text can differ.")
    if flow.code and not re.search(r"\bassert\b", flow.code):
        notes.append("The script has no assert, so the test fails only if one of its steps does.")
    return notes


def _variable_arguments(flow: Flow, given: Mapping[str, str]) -> list[str]:
    variable_values.refuse_unknown_variables(flow, given)
    secret = [name for name, variable in flow.variables.items() if variable.secret]
    if written := [name for name in secret if name in given]:
        raise InvalidArgument(f"{written[0]} is secret, so the test reads it from {written[0].upper()}. Leave it out.")
    plain = {name: variable for name, variable in flow.variables.items() if name not in secret}
    chosen = {name: given.get(name, variable.example or variable.default) for name, variable in plain.items()}
    if missing := [name for name, value in chosen.items() if value is None]:
        raise InvalidArgument(f"{missing[0]} has no example for the test to use. Give --var {missing[0]}=VALUE.")
    texts = variable_values.validate_values(flow.model_copy(update={"variables": plain}), chosen)
    # A script computes with a number, and a step types its digits.
    values = {name: as_input(plain[name], text) if flow.code and text else text for name, text in texts.items()}
    arguments = [_literal(values)] if values else []
    if secret:
        entries = (f"{_literal(name)}: os.environ[{_literal(name.upper())}]" for name in secret)
        arguments.append(f"secret_variables={{{', '.join(entries)}}}")
    return arguments


def _tool_sets(code: str) -> list[str]:
    """The sets beyond `core` whose tools a script calls."""
    called = re.findall(r"(?<![\w.])(\w+)\(", code)
    return sorted({TOOLS[name].tool_set for name in called if name in TOOLS} - {"core", ""})


def _run_script(code: str) -> str:
    """The script as an indented block, if that reads back as the same program."""
    block = "\n" + textwrap.indent(code, 3 * _INDENT) + 2 * _INDENT
    for quotes in ('"""', "'''"):
        is_plain = quotes not in code and code.replace("\n", "").isprintable()
        if is_plain and textwrap.dedent(block).strip() == code.strip():
            prefix = "r" if "\\" in code else ""
            return f"{2 * _INDENT}app.run({prefix}{quotes}{block}{quotes})"
    return f"{2 * _INDENT}app.run({_literal(code)})"


def _statements(step: FlowStep, origin: str) -> list[str]:
    action, expect = _action(step, origin), step.expect
    if step.do == "evaluate" and expect.returns in ("true", "false"):
        lines = [f"assert {action} is {expect.returns.title()}"]
    elif expect.returns is not None:
        lines = [action, f"assert app.returned({_literal(expect.returns)})"]
    else:
        lines = [action]
    for key, method in _CHECK_METHODS.items():
        if wanted := getattr(expect, key):
            lines.append(f"assert app.{method}({'' if wanted is True else _literal(wanted)})")
    if expect.may_show:
        lines.append(f"assert app.shows({_literal(expect.may_show)})")
    return lines


def _action(step: FlowStep, origin: str) -> str:
    keys = step.element.model_dump(exclude_defaults=True, exclude={"role", "name"}) if step.element else {}
    if step.to:
        keys["to"] = step.to.model_dump(exclude_defaults=True)
    keys |= step.options
    if step.expect.refused:
        keys["refused"] = True
    element = [_literal(step.element.role), _literal(step.element.name)] if step.element else []
    value = _literal(step.value)
    method: str = step.do
    if step.do == "open":
        found = _ORIGIN.match(url := step.values[0])
        if found and found[0] == origin:
            value = f"URL + {_literal(url.removeprefix(origin))}" if url != origin else "URL"
        arguments = [value]
    elif step.do == "click":
        arguments = element
    elif step.do == "fill" or (step.do == "evaluate" and not keys):
        arguments = [*element, value]
    else:
        method, arguments = "do", [_literal(step.do), *element]
        if step.value or step.do == "type":
            arguments.append(f"value={value}")
    arguments += [f"{key}={_literal(each)}" for key, each in keys.items()]
    return f"app.{method}({', '.join(arguments)})"


def _literal(value: object, quotes: int = 1) -> str:
    """A value as Python source, with double quotes where they need no more escapes than single ones."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, str) and value.isprintable() and '"' not in value:
        return '"' * quotes + value.replace("\\", "\\\\") + '"' * quotes
    return repr(value)
