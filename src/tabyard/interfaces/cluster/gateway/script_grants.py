"""What the worker of a script may be given: whatever the caller has written out in the session's scripts.

A script can use the functions and variables of earlier ones, and a paused one goes on in a call that has no code. So a
gateway seals the names in each script, and the worker hands them back with every later script.
"""

import asyncio
import logging
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from tabyard.core import templates
from tabyard.core.decoding import decode_text
from tabyard.core.settings import Settings
from tabyard.errors import StorageFailed, TabyardError
from tabyard.features.flows import flow_files
from tabyard.features.flows.flow_format import Flow
from tabyard.interfaces.cluster.gateway.pod_seal import PodSeal
from tabyard.interfaces.cluster.gateway.script_source import ScriptSource
from tabyard.interfaces.cluster.gateway.storage import BucketFlows
from tabyard.runtime.dispatch.tool_registry import Tool, Trait

# The tool sets that may ask the model.
MODEL_TOOL_SETS = ("intent", "flows")

logger = logging.getLogger(__name__)


def login_in(arguments: Mapping[str, Any]) -> str | None:
    """The saved login that a call loads or saves, if its arguments name one."""
    name: str | None = arguments.get("login") or arguments.get("name")
    return name


class ScriptNames(BaseModel):
    """What one or more scripts name."""

    strings: set[str] = set()
    # Of tools, flows, variables and the like.
    names: set[str] = set()
    # The logins that they load and save. None stands for a name that is not in the call, and may be any of `strings`.
    loaded: set[str | None] = set()
    saved: set[str | None] = set()

    def add_code(self, code: str, tools: Mapping[str, Tool]) -> None:
        source = ScriptSource(code)
        self.strings.update(source.strings())
        self.names |= source.names()
        for call in source.calls(tools):
            traits = call.tool.traits_of(call.arguments)
            if Trait.LOADS_LOGIN in traits:
                self.loaded.add(login_in(call.arguments))
            if Trait.SAVES_LOGIN in traits:
                self.saved.add(login_in(call.arguments))

    def add_flow(self, flow: Flow, tools: Mapping[str, Tool], given: Mapping[str, str]) -> None:
        """`given` are the values of its variables. If a script calls it, those are among the script's strings."""
        values = {name: each.default for name, each in flow.variables.items() if each.default is not None} | dict(given)
        own = ScriptNames()
        own.add_code(flow.code, tools)
        for step in flow.steps:
            if step.do in ("open", "type", "fill", "insert_text", "upload"):
                own.strings.update(step.values)
            elif step.do == "load_login":
                own.loaded.update(step.values)
        own.strings = {*values.values(), *(templates.expand(text, values) for text in own.strings)}
        for logins in (own.loaded, own.saved):
            for name in [name for name in logins if name and templates.variables_in(name)]:
                logins.update([templates.expand(name, values), *([] if given else [None])])
        self.add(own)

    def add(self, other: "ScriptNames") -> None:
        self.strings |= other.strings
        self.names |= other.names
        self.loaded |= other.loaded
        self.saved |= other.saved

    def logins(self, trait: Trait) -> set[str]:
        written = self.loaded if trait is Trait.LOADS_LOGIN else self.saved
        return {name.strip().lower() for name in (written | self.strings if None in written else written) if name}


class ScriptGrants:
    """The names in a call's script, in the earlier scripts of its pod, and in the flows that any of them calls."""

    def __init__(
        self,
        settings: Settings,
        caller: str,
        tools: Mapping[str, Tool],
        flows: BucketFlows,
        seal: PodSeal,
        own: ScriptNames,
    ) -> None:
        """`tools` are those that the caller may use."""
        self._settings, self._caller, self._tools, self._flows, self._seal = settings, caller, tools, flows, seal
        self._names = own
        self._earlier: list[str] = []
        # The text of each flow that is named. None until a request needs the names, which most scripts never make.
        self._flow_texts: dict[str, str] | None = None

    def add_earlier(self, sealed: list[str]) -> None:
        self._earlier = sealed

    async def names(self) -> ScriptNames:
        await self.flow_texts()
        return self._names

    async def flow_texts(self) -> dict[str, str]:
        if self._flow_texts is None:
            self._flow_texts = await asyncio.to_thread(self._gather)
        return self._flow_texts

    async def may_ask_model(self) -> bool:
        named = (self._tools[name] for name in (await self.names()).names & self._tools.keys())
        return bool(self._flow_texts) or any(tool.tool_set in MODEL_TOOL_SETS for tool in named)

    def _gather(self) -> dict[str, str]:
        for sealed in self._earlier:
            if record := self._seal.open("script", sealed):
                self._names.add(ScriptNames.model_validate(record))
        return self._add_flows() if any(tool.saved_tools for tool in self._tools.values()) else {}

    def _add_flows(self) -> dict[str, str]:
        try:
            self._flows.fetch(self._caller)
        except StorageFailed as error:
            logger.error("the flows that a script gets may be out of date", extra={"reason": error.message})
        folder = self._settings.flows_of(self._caller)
        unread = set(flow_files.saved_names(folder))
        texts = {}
        # A flow's own code may call further flows.
        while named := unread & self._names.names:
            unread -= named
            for name in named:
                path = folder / f"{name}.yaml"
                try:
                    self._names.add_flow(flow_files.load(path).flow, self._tools, {})
                    texts[name] = decode_text(path.read_bytes())
                except (TabyardError, FileNotFoundError) as error:
                    logger.warning("a flow is left out of a script's functions", extra={"reason": str(error)})
        return texts
