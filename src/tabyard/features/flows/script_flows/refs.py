"""Keeps a flow's script from acting on a ref that it did not get itself: in another run, e12 is another element."""

import ast
import re
from collections.abc import Collection, Iterator

from tabyard.browser.page.selector_syntax import is_ref, split_chain
from tabyard.errors import InvalidArgument
from tabyard.features.flows.script_flows.parsed_script import ParsedScript, fault, is_text
from tabyard.intent_results import Observed
from tabyard.results import Found, Outcome, Result, View
from tabyard.runtime.dispatch.tool_registry import TOOLS, Arguments, Tool

_SELECTORS = ("selector", "submit_button")
_INSTRUCTIONS = ("action", "instruction")
_DESTINATION = re.compile(r"^(?:before|after)=")
_REF_OR_QUOTED = re.compile(r""""[^"]*"|(?<!\w)'[^']*'|(?<![\w@./-])(e[1-9]\d*)(?![\w@/-])""")
# As a view writes a control, and a link.
_SHOWN_REF = re.compile(r'(?<!\w)(e\d+) \w+ "|\]\((e\d+)\b')


def _advice(ref: str) -> str:
    return f'Name the element, as in "Ada >> Edit", or take it from find(). If it is a text, write text={ref}.'


def _in_selector(selector: str) -> list[str]:
    # In a part of an f-string, nothing need follow the >>.
    first = split_chain(selector)[0].removesuffix(" >>")
    return [first] if is_ref(first) else []


def _in_instruction(instruction: str) -> list[str]:
    return list(filter(None, _REF_OR_QUOTED.findall(instruction)))


def refuse_written_refs(script: ParsedScript) -> None:
    selectors = [selector for selector, _ in script.entries()]
    instructions: list[ast.expr] = []
    for arguments in script.calls(*TOOLS):
        selectors += [arguments[name] for name in _SELECTORS if name in arguments]
        instructions += [arguments[name] for name in _INSTRUCTIONS if name in arguments]
        if is_text(action := arguments.get("action")) and action.value == "drag" and "value" in arguments:
            selectors.append(arguments["value"])
    for values, refs_in in ((selectors, _in_selector), (instructions, _in_instruction)):
        for node in (origin for value in values for origin in script.origins(value)):
            if is_text(node) and (refs := refs_in(_DESTINATION.sub("", str(node.value)))):
                raise fault(node, f"{refs[0]} is a ref, which is another element in each run. {_advice(refs[0])}")


class OwnRefs:
    """The refs that one run has been given."""

    def __init__(self, values: Collection[str]) -> None:
        """`values` are those of the variables. One that looks like a ref is data, whatever the run has found."""
        self._given: set[str] = set()
        self._data = {value.strip() for value in values}

    def add(self, result: Result) -> None:
        if isinstance(result, Found):
            self._given.update(element.ref for element in result.elements)
        elif isinstance(result, View | Outcome | Observed):
            self.add_shown(result.text)

    def add_shown(self, text: str) -> None:
        self._given.update(control or link for control, link in _SHOWN_REF.findall(text))

    def refuse_others(self, tool: Tool, arguments: Arguments) -> None:
        # Another flow's arguments are its variables, and it guards its own steps.
        if tool.tool_set == "flows":
            return
        for ref in _refs_in(arguments):
            if ref in self._data:
                raise InvalidArgument(f"a variable's value, {ref}, would be taken for a ref. Put text= before it.")
            if ref not in self._given:
                raise InvalidArgument(f"this run did not get the ref {ref} from find or a view. {_advice(ref)}")


def _refs_in(arguments: Arguments) -> Iterator[str]:
    selectors = [arguments.get(name) for name in _SELECTORS]
    if isinstance(fields := arguments.get("fields"), dict):
        selectors += fields
    if arguments.get("action") == "drag":
        selectors.append(_DESTINATION.sub("", str(arguments.get("value"))))
    for selector in selectors:
        yield from _in_selector(str(selector))
    for name in _INSTRUCTIONS:
        yield from _in_instruction(str(arguments.get(name)))
