"""Makes a script read its variables by name. A value is never put into the source."""

import ast
import re
from collections.abc import Collection, Mapping
from decimal import Decimal

from tabyard.browser.page.selector_syntax import split_chain
from tabyard.core import templates
from tabyard.features.flows.flow_format import Variable
from tabyard.features.flows.script_flows.parsed_script import ParsedScript, fault, is_text
from tabyard.features.flows.variable_binding import Example, text_of

_SLOT = re.compile(rf"(?<!\{{)\{{\{{ ?({templates.VARIABLE_NAME}) ?\}}\}}")
# A shorter text, a number or a boolean is in most scripts by chance, so it is bound only where it is typed.
_MIN_DISTINCTIVE_LENGTH = 3


def variable_for(example: Example) -> Variable:
    if isinstance(example, bool):
        return Variable(type="boolean", example=text_of(example))
    return Variable(type="string" if isinstance(example, str) else "number", example=text_of(example))


def as_input(variable: Variable, text: str) -> str | bool | int | float | None:
    """A validated value as the script gets it."""
    if variable.type == "boolean":
        return text == "true"
    if variable.type != "number":
        return text
    if not text.strip():
        return None
    number = Decimal(text)
    return int(number) if number == number.to_integral_value() else float(number)


def bind_templates(script: ParsedScript, variables: Mapping[str, Variable]) -> ParsedScript:
    """Writes each `{{name}}` as Python."""
    # `act` fills in its own.
    kept = {script.resolve(each["action"]) for each in script.calls("act") if "action" in each and "variables" in each}
    as_code = {
        origin: advice
        for tool, argument, advice in (
            ("evaluate", "code", "Join it to the JavaScript with json.dumps(NAME)"),
            ("act", "action", 'Give act variables={"NAME": NAME}'),
        )
        for arguments in script.calls(tool)
        if argument in arguments
        for origin in script.origins(arguments[argument])
    }
    texts: dict[ast.expr, str] = {}
    for node in script.nodes:
        if isinstance(node, ast.Set) and (slot := _SLOT.fullmatch(script.text_of(node))):
            texts[node] = slot[1]
        elif isinstance(node, ast.JoinedStr) and (names := [*variables.keys() & _SLOT.findall(script.text_of(node))]):
            raise fault(node, f"in an f-string, write {{{names[0]}}} with single braces.")
    for node in script.literals:
        if not is_text(node) or node in kept or not (names := _SLOT.findall(str(node.value))):
            continue
        if unknown := [name for name in names if name not in variables]:
            raise fault(
                node,
                f'there is no variable {unknown[0]}. Add it to variables; for plain braces, write "{{" + "{{...}}}}".',
            )
        if node in as_code:
            raise fault(node, f"the value of {names[0]} would be run. {as_code[node].replace('NAME', names[0])}.")
        texts[node] = _expression(_SLOT.split(str(node.value)), variables)
    return script.replaced(texts)


def _expression(parts: list[str], variables: Mapping[str, Variable]) -> str:
    """`parts` has texts, and between each two the name of a variable."""
    if len(parts) == 3 and not parts[0] + parts[2] and variables[parts[1]].type != "number":
        return parts[1]
    return "f" + repr(
        "".join(f"{{{part}}}" if n % 2 else re.sub("[{}]", r"\g<0>\g<0>", part) for n, part in enumerate(parts))
    )


def bind_examples(script: ParsedScript, examples: Mapping[str, Example], notes: list[str]) -> ParsedScript:
    """Puts each variable that the script does not read in place of its example. Adds what it did to `notes`."""
    script = _without_settings(script, examples, notes)
    read = {node.id for node in script.global_reads()}
    variables = {name: variable_for(example) for name, example in examples.items()}
    typed = {script.resolve(value) for _, value in script.entries()}
    bound: dict[ast.expr, str] = {}
    texts: dict[ast.expr, str] = {}
    for name, example in examples.items():
        text = text_of(example)
        is_distinctive = isinstance(example, str) and len(text.strip()) >= _MIN_DISTINCTIVE_LENGTH
        whole = [node for node in script.literals if text and text_of(node.value) == text]
        whole = [node for node in whole if is_distinctive or node in typed]
        chains = [node for node in script.literals if is_text(node) and _is_side_of_chain(text, str(node.value))]
        mentions = [node for node in script.nodes if is_text(node) and len(text) >= _MIN_DISTINCTIVE_LENGTH]
        mentions = [node for node in mentions if re.search(rf"(?<![^\W_]){re.escape(text)}(?![^\W_])", str(node.value))]
        if name in read:
            if left := [*whole, *chains, *mentions]:
                notes.append(f"The example of {name} is written out at {_lines(left)}, and stays so in every run.")
            continue
        doubtful = [node for node in mentions if node not in whole and node not in chains]
        doubtful += [node for node in (*whole, *chains) if node in bound or name in script.local_names[node]]
        if not is_distinctive:
            doubtful += whole[1:]
        if doubtful:
            raise fault(
                doubtful[0],
                f"it is not clear whether this is the value of {name}. Write the name wherever you mean it, "
                f'as in f"/orders/{{{name}}}".',
            )
        for node in whole:
            bound[node] = name
            texts[node] = _expression(["", name, ""], variables) if is_text(node) else name
        for node in chains:
            bound[node] = name
            sides = ["{{" + name + "}}" if side == text else side for side in split_chain(str(node.value))]
            texts[node] = _expression(_SLOT.split(" >> ".join(sides)), variables)
        if whole or chains:
            notes.append(f"{name} took the place of its example at {_lines([*whole, *chains])}.")
    return script.replaced(texts)


def _is_side_of_chain(text: str, selector: str) -> bool:
    sides = split_chain(selector)
    return len(sides) > 1 and text in sides


def _without_settings(script: ParsedScript, examples: Mapping[str, Example], notes: list[str]) -> ParsedScript:
    """Makes `name = "example"`, with which a script was tried out, keep the argument."""
    texts: dict[ast.expr, str] = {}
    for name, example in examples.items():
        values = script.assignments.get(name, [])
        if not (setting := _first_setting(script, name)):
            continue
        inside = [value for value in values if value in set(ast.walk(setting)) and value in script.literals]
        if isinstance(setting, ast.For) or [text_of(ast.literal_eval(value)) for value in inside] != [text_of(example)]:
            raise _overwritten(setting, name)
        texts[inside[0]] = name
        notes.append(f"Line {setting.lineno} no longer sets {name} to its example.")
    return script.replaced(texts)


def refuse_overwritten(script: ParsedScript, variables: Collection[str]) -> None:
    for name in variables:
        if setting := _first_setting(script, name):
            raise _overwritten(setting, name)


def _overwritten(setting: ast.stmt, name: str) -> Exception:
    return fault(setting, f"this sets {name}, so the flow would ignore that variable. Remove it, or use another name.")


def _first_setting(script: ParsedScript, name: str) -> ast.stmt | None:
    """The statement that sets a global name before anything has read it."""
    for statement in script.tree.body:
        if isinstance(statement, ast.FunctionDef):
            continue
        head = [statement.target, statement.iter] if isinstance(statement, ast.For) else [statement]
        if any(node.id == name for part in head for node in script.global_reads(part)):
            return None
        names = (node for part in head for node in ast.walk(part) if isinstance(node, ast.Name))
        if any(node.id == name and name not in script.local_names[node] for node in names):
            return statement
        if any(node.id == name for node in script.global_reads(statement)):
            return None
    return None


def _lines(nodes: list[ast.Constant]) -> str:
    numbers = sorted({node.lineno for node in nodes})
    return f"line{'s' if len(numbers) > 1 else ''} {', '.join(map(str, numbers))}"
