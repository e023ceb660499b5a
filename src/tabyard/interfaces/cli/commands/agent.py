"""`tabyard agent`: a model works towards a goal."""

import dataclasses
import re
import sys
from typing import cast

import click

from tabyard.core.call_context import LOCAL_CALLER
from tabyard.core.settings import Settings
from tabyard.core.untrusted_text import count, readable
from tabyard.errors import TabyardError
from tabyard.features.flows import flow_files
from tabyard.features.intent.llm.agent_loop import AgentLoop
from tabyard.intent_results import SavedFlow
from tabyard.interfaces.cli.command_group import json_flag
from tabyard.interfaces.cli.in_process import run_with_dispatcher, typed_line
from tabyard.interfaces.cli.output import CommandOutput, note, to_json
from tabyard.interfaces.cli.setting_flags import SettingsCommand, variable_option
from tabyard.runtime.dispatch.dispatcher import Dispatcher
from tabyard.runtime.dispatch.tool_registry import TOOLS


@click.command(params=[json_flag()], cls=SettingsCommand, shown_settings=("model", "model_url"))
@click.argument("goal")
@click.option("--url", required=True, help="The page to start on.")
@variable_option
@click.option("--max-steps", type=click.IntRange(1, 200), default=20, show_default=True)
@click.option("--save", metavar="NAME", help="The name of the flow; else one is made from the goal.")
@click.option("--no-save", is_flag=True, help="Save no flow.")
def agent(
    settings: Settings,
    goal: str,
    url: str,
    variables: dict[str, str],
    max_steps: int,
    save: str | None,
    no_save: bool,
    as_json: bool,
) -> CommandOutput:
    """Let a model work towards a goal, and save what worked as a flow. It needs --model."""
    folder = settings.flows_of(LOCAL_CALLER)
    if save and (not flow_files.path_for_name(folder, save) or save in TOOLS):
        raise click.UsageError("--save takes a name in lower case, such as add_order, that no tool has.")

    async def run(dispatcher: Dispatcher) -> CommandOutput:
        loop = AgentLoop(dispatcher, goal, variables, max_steps, ask=_ask, on_step=lambda line: note(readable(line)))
        ending = await loop.run(url)
        saved = None
        if ending.outcome == "done" and not no_save:
            arguments = {"name": save or _free_name(goal, flow_files.saved_names(folder)), "description": goal[:1000]}
            try:
                saved = cast(SavedFlow, await dispatcher.call("save_flow", arguments))
                note(saved.text)
            except TabyardError as error:
                note(f"The goal is met, but no flow was saved. {error}")
        usage = dispatcher.sessions.account(LOCAL_CALLER).usage
        cost = usage.cost if usage.is_priced else None
        code = 0 if ending.outcome == "done" else 1
        if as_json:
            facts = {"flow": saved and saved.path, "tokens": usage.tokens, "cost": cost}
            return CommandOutput(to_json(dataclasses.asdict(ending) | facts), code=code)
        spent = f"{count(ending.steps, 'step')}, {usage.tokens:,} tokens" + ("" if cost is None else f", ${cost:.4f}")
        lead = {"done": "", "unclear": "The goal is unclear. Run it again with the answer to this: "}
        return CommandOutput(readable(lead.get(ending.outcome, "Not done: ") + ending.text), f"{spent}.", code)

    return run_with_dispatcher(settings, run)


async def _ask(question: str) -> str | None:
    if not sys.stdin or not sys.stdin.isatty():
        return None
    note("Your answer, or an empty line to stop:")
    return (await typed_line()).strip()


def _free_name(goal: str, taken: list[str]) -> str:
    """A name made from the goal, which no flow or tool has yet."""
    stem = "_".join(re.findall(r"[a-z]+", re.sub(r'"[^"]*"', "", goal.lower()))[:5])[:50] or "flow"
    names = (f"{stem}_{number}" if number > 1 else stem for number in range(1, len(taken) + 3))
    return next(name for name in names if name not in taken and name not in TOOLS)
