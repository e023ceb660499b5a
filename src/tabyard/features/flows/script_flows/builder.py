"""Builds a flow from a script, for `save_flow`. None of the script is run."""

import ast
import re
import textwrap
from collections.abc import Mapping

from tabyard.errors import InvalidArgument
from tabyard.features.flows.flow_format import Flow
from tabyard.features.flows.script_flows import names, refs, variables
from tabyard.features.flows.script_flows.parsed_script import ParsedScript
from tabyard.features.flows.script_flows.secrets import ScriptSecrets
from tabyard.features.flows.secret_variables import SecretHider
from tabyard.features.flows.variable_binding import Example
from tabyard.features.scripts import source
from tabyard.features.scripts.functions import ScriptFunctions
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.dispatch.tool_registry import Effect, Trait
from tabyard.runtime.scripts.sandbox import Raised


async def build_script_flow(
    call: ToolCall, name: str, description: str, examples: Mapping[str, Example], code: str
) -> tuple[Flow, list[str]]:
    """The flow, and sentences about what the caller should check or set."""
    tools, notes = (await ScriptFunctions.of(call)).tools, list[str]()
    redactor, known_secrets = call.account.redactor, call.account.resources.secret_origins
    await redactor.prepare("\n".join([code, description, *map(str, examples.values())]))
    names.refuse_reserved(examples)
    declared = {each: variables.variable_for(example) for each, example in examples.items()}
    script = variables.bind_templates(ParsedScript(tidied(code)), declared)
    await _refuse_unsupported_syntax(call, source.prepare(script.code, tools))
    script = variables.bind_examples(script, examples, notes)
    names.refuse_undefined(script, examples, [*tools, name])
    refs.refuse_written_refs(script)
    secrets = ScriptSecrets(redactor, examples, known_secrets)
    taken = {*examples, *(node.id for node in script.nodes if isinstance(node, ast.Name))}
    hider = SecretHider([], taken, notes)
    script = secrets.hide(script, hider)
    for each in secrets.secret_variables:
        declared[each] = declared[each].model_copy(update={"secret": True, "example": ""})

    notes += secrets.notes
    for each in sorted(secrets.needed.difference(known_secrets)):
        notes.append(f"To run the flow, set TABYARD_SECRET_{each} and TABYARD_ORIGINS_{each}, or make that a variable.")
    read = _names_in_use(script)
    if unused := [each for each in examples if each not in read]:
        notes.append(f"Unused, so every value does the same: {', '.join(unused)}. Write the name in the code.")
    used = [tool for each, tool in tools.items() if each in read - script.global_names - examples.keys()]
    if not any(tool.traits is Trait.OPENS_URL or tool.tool_set == "flows" for tool in used):
        notes.append("It opens no page, so it runs only on the page that its session has.")
    if sets := sorted({tool.tool_set for tool in used} - {"core"}):
        notes.append(f"To replay it outside this server, give --tools +{','.join(sets)}.")
    acts = any(tool.effect is Effect.WRITES and tool.traits is not Trait.OPENS_URL for tool in used)
    if acts and not any(isinstance(node, ast.Assert) for node in script.nodes):
        notes.append(
            "It has no assert, so a run that does more than read and download will be unchecked. "
            'End with one, such as assert find("text=Saved").'
        )
    flow = Flow(
        name=name,
        description=secrets.masked(description),
        variables=declared | hider.variables,
        secrets=sorted(secrets.needed),
        code=script.code.lstrip("\n"),
    )
    return flow, notes


def tidied(code: str) -> str:
    """The code with plain line ends and no common indent. Every line keeps its number."""
    code = re.sub(r"\r\n?", "\n", code)
    if code.lstrip("\n")[:1] in (" ", "\t"):
        code = textwrap.dedent(code)
    return code.rstrip() + "\n"


def _names_in_use(script: ParsedScript) -> set[str]:
    """The global names that it reads, other than in `name = name`, which is what became of a line that set one."""
    kept = {
        statement.value
        for statement in script.tree.body
        if isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) == script.text_of(statement.value)
    }
    return {node.id for node in script.global_reads() if node not in kept}


async def _refuse_unsupported_syntax(call: ToolCall, code: str) -> None:
    """The sandbox lacks some of Python, and says so before it starts. A first line keeps it from going further."""
    sandbox = call.dispatcher.scripts.new_sandbox()
    try:
        event = await sandbox.start(f"raise KeyboardInterrupt\n{code}")
    finally:
        sandbox.close()
    if isinstance(event, Raised) and event.kind != "KeyboardInterrupt":
        raise InvalidArgument(f"line {max(event.line - 1, 1)}: {event.kind}: {event.message[:300]}.")
