"""Runs a flow one call at a time, with each step's checks as calls of their own. A test is written this way."""

import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from tabyard.features.flows.flow_files import FlowFile
from tabyard.features.flows.flow_format import Flow
from tabyard.features.flows.flow_tool import FlowTool
from tabyard.features.flows.replay import Replay
from tabyard.intent_results import Replayed
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.dispatch.subcalls import SubcallRunner


class StepwiseReplay:
    """Keeps one `Replay` over several calls, so that a check sees what the step before it caused."""

    def __init__(self) -> None:
        self._replay: Replay | None = None
        self._started_at = time.monotonic()

    def tool(self, flow: Flow, work: Callable[[Replay], Awaitable[object]]) -> FlowTool:
        """A tool that does `work` for the one step of `flow`, behind the guards of a whole flow's run."""
        file = FlowFile(flow, Path(flow.name), [0])

        async def run(call: ToolCall, values: dict[str, str], session: str) -> Replayed:
            runner = SubcallRunner(call, session)
            replay = self._replay = self._replay or Replay(runner, file, values, {}, lambda _: None)
            replay.runner, replay.started_at = runner, self._started_at
            replay.data, replay.downloads, replay.heals = {}, [], {}
            await work(replay)
            healed = [locator.label(values) for locator in replay.heals.values()]
            url = tab.loading.url if (tab := runner.current_tab) else ""
            return Replayed(url=url, data=replay.data, healed=healed, unchecked="", downloads=replay.downloads)

        return _StepTool(file, run)


class _StepTool(FlowTool):
    def __init__(self, file: FlowFile, run: Callable[[ToolCall, dict[str, str], str], Awaitable[Replayed]]) -> None:
        super().__init__(file)
        self._run_step = run

    async def _run_steps(self, call: ToolCall, values: dict[str, str], session: str) -> Replayed:
        return await self._run_step(call, values, session)
