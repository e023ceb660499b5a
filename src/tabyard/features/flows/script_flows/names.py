"""Checks the names of a flow's script before anything runs: each must be a variable, a function or its own."""

import builtins
import difflib
import keyword
from collections.abc import Collection
from functools import cache

from tabyard.errors import Blocked, InvalidArgument
from tabyard.features.flows.script_flows.parsed_script import ParsedScript, fault
from tabyard.features.scripts.script import prelude
from tabyard.runtime.dispatch.tool_registry import TOOLS, Trait


def refuse_reserved(variables: Collection[str]) -> None:
    """Refuses a variable that cannot be a global name, or that would replace one which the steps need."""
    needed = {name.id for name in _prelude().global_reads()} | _prelude().global_names | TOOLS.keys()
    if taken := [name for name in variables if keyword.iskeyword(name) or name in needed]:
        raise InvalidArgument(f"a script needs the name {taken[0]} itself. Call the variable {taken[0]}_value.")


def refuse_undefined(script: ParsedScript, variables: Collection[str], functions: Collection[str]) -> None:
    """`functions` are the tools that the script may call."""
    known = {*variables, *functions, *script.global_names, *_prelude().global_names, *dir(builtins)}
    for node in script.global_reads():
        if (name := node.id) in known:
            continue
        if name in TOOLS and TOOLS[name].traits is Trait.RUNS_SCRIPT:
            raise fault(node, f"a script cannot call {name}. Write its code in place.")
        if name in TOOLS:
            raise Blocked(
                f"line {node.lineno}: {name} is switched off here. "
                f"It needs --tools +{TOOLS[name].tool_set}, and a token with that scope if you use one."
            )
        close = difflib.get_close_matches(name, [*variables, *functions], n=1, cutoff=0.75)
        raise fault(
            node,
            f"{name[:64]} is not defined. A flow starts afresh, with no names from earlier runs. "
            + (f"Did you mean {close[0]}? If not, define" if close else "Define")
            + " it in the code, or add it to variables. Another flow is a function only with --tools +flows.",
        )


@cache
def _prelude() -> ParsedScript:
    return ParsedScript(prelude())
