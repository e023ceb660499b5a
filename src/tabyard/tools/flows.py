"""The `flows` set: save what a session did, or a script, and call it as a tool from then on."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, StrictBool, StrictFloat, StrictInt

from tabyard.core.settings import Settings
from tabyard.core.templates import VARIABLE_NAME
from tabyard.core.untrusted_text import count
from tabyard.errors import Blocked, InvalidArgument, TooLarge
from tabyard.intent_results import SavedFlow
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.dispatch.tool_registry import TOOLS, Arguments, Effect, Needs, SavedTools, Tool, Trait, tool
from tabyard.tools.arguments import Code, SessionName, TypedText

if TYPE_CHECKING:
    from tabyard.features.flows.flow_format import Flow

_STEPS_LISTED = 40


def _all(settings: Settings, caller: str) -> list[Tool]:
    from tabyard.features.flows.flow_tool import saved_tools

    return saved_tools(settings, caller)


def _one(settings: Settings, caller: str, name: str) -> Tool | None:
    from tabyard.features.flows.flow_tool import saved_tool

    return saved_tool(settings, caller, name)


def _traits(arguments: Arguments) -> Trait:
    return Trait.SAVES_FLOW if arguments.get("code") else Trait.SAVES_FLOW | Trait.NEEDS_OPEN_SESSION


@tool(
    "flows",
    Effect.LOCAL,
    needs=Needs.SESSION,
    traits=_traits,
    typed=["variables"],
    instruction="code",
    saved_tools=SavedTools(_all, _one),
)
async def save_flow(
    call: ToolCall,
    # Clients put the server's name before a tool's, and take 60 or 64 characters in all.
    name: Annotated[str, Field(max_length=50)],
    description: Annotated[str, Field(max_length=1000)] = "",
    variables: Annotated[dict[str, StrictBool | StrictInt | StrictFloat | TypedText], Field(max_length=100)]
    | None = None,
    first_step: Annotated[int, Field(ge=1, description="Leave out the steps before this one")] = 1,
    session: SessionName = "default",
    code: Code = "",
    fail_on_page_error: Annotated[bool, Field(description="Fail a run in which the page throws")] = False,
) -> SavedFlow:
    """Save this session's steps as a new tool that replays them with no model.
    variables maps each of its arguments to the value that you used: {"customer": "Ada"}.
    With code, save that run script instead: variables are its global names, and a last assert confirms its work.
    An evaluate step that gave true must give true again."""
    from tabyard.features.flows import flow_files
    from tabyard.features.flows.flow_builder import FlowBuilder
    from tabyard.features.flows.replay import describe_step

    folder = call.settings.flows_of(call.caller)
    if not (path := flow_files.path_for_name(folder, name)) or name in TOOLS:
        raise InvalidArgument(f"{name!r} cannot name a flow. Use lower case, such as add_order, and no tool's name.")
    if odd := [each for each in variables or {} if not re.fullmatch(VARIABLE_NAME, each) or each == "session"]:
        raise InvalidArgument(f"{odd[0][:64]!r} cannot name a variable. Use a word such as first_name.")
    if not (replaces := path.exists()) and len(flow_files.saved_names(folder)) >= flow_files.MAX_FLOWS:
        raise TooLarge(f"you have {flow_files.MAX_FLOWS} flows. Reuse a name, or remove a file from {folder}.")
    kept = f" The one before is kept as {path.name}.old." if replaces else ""
    if code:
        flow, notes = await _from_script(call, name, description, variables or {}, code, first_step)
        flow = flow.model_copy(update={"fail_on_page_error": fail_on_page_error})
        flow_files.save(flow, path)
        size = count(flow.code.count("\n"), "line")
        saved = f"Saved {name}({', '.join(flow.variables)}), a script of {size}, as {path}. It was not run.{kept}"
        if (owner := call.sessions.find(call.caller, session)) and owner.shared.overrides.needed_capability:
            notes.append("The flow has only the mocks and emulation that its code sets, and none of this session's.")
        return SavedFlow(text="\n".join([saved, *notes]), name=name, path=str(path))
    call.session(session)
    slot = call.sessions.slot(call.caller, session)
    assert slot
    resources = call.account.resources
    draft = FlowBuilder(slot.recording, first_step, variables or {}, frozenset(resources.secret_origins))
    flow = draft.build(name, description).model_copy(update={"fail_on_page_error": fail_on_page_error})
    flow_files.save(flow.model_validate(resources.redactor.redact(flow.model_dump(), keys_too=False)), path)
    listed = [f"{n}. {describe_step(step, {})}" for n, step in enumerate(flow.steps[:_STEPS_LISTED], first_step)]
    if len(flow.steps) > _STEPS_LISTED:
        listed.append(f"+{len(flow.steps) - _STEPS_LISTED} more")
    lines = [
        f"Saved {name}({', '.join(flow.variables)}), {count(len(flow.steps), 'step')}, as {path}.{kept}",
        *listed,
        *dict.fromkeys(draft.notes),
        *(f"The flow leaves out {gap}." for gap in sorted(slot.recording.gaps)),
    ]
    return SavedFlow(text="\n".join(lines), name=name, path=str(path))


async def _from_script(
    call: ToolCall, name: str, description: str, variables: Mapping[str, str | float], code: str, first_step: int
) -> tuple["Flow", list[str]]:
    from tabyard.features.flows.script_flows.builder import build_script_flow

    if first_step != 1 or not code.strip():
        raise InvalidArgument("give either code, or first_step for the session's steps. Nothing was saved.")
    try:
        return await build_script_flow(call, name, description, variables, code)
    except (InvalidArgument, Blocked) as error:
        error.message += " Nothing was saved."
        raise
