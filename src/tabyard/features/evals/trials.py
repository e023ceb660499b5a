"""Runs one task on one model and engine, and checks it from outside."""

import asyncio
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import httpx2

from tabyard.browser.engines.local.find_program import find_program
from tabyard.browser.network.service_client import client_options
from tabyard.core import templates
from tabyard.core.call_context import LOCAL_CALLER
from tabyard.core.untrusted_text import quote
from tabyard.errors import InvalidArgument, InvalidSettings, TabyardError
from tabyard.features.evals.tasks import Check, EvalTask
from tabyard.features.flows import flow_files
from tabyard.features.flows.flow_tool import FlowTool
from tabyard.features.intent.llm.agent_loop import AgentLoop
from tabyard.results import Evaluation, Result
from tabyard.runtime.dispatch.dispatcher import Dispatcher

_PROGRAM_S = 120


@dataclass
class TrialResult:
    task: str
    passed: bool
    seconds: float
    # What stopped the work, or else what the check found.
    remark: str
    instruction: str = ""


@dataclass
class Trial:
    """One run of one task, in a session of its own."""

    dispatcher: Dispatcher
    task: EvalTask
    session: str
    # Where the task's programs run, and its flows are looked for.
    folder: Path
    instruction: str = ""

    async def run(self) -> TrialResult:
        task = self.task
        if task.setup and (failure := await self._program(task.setup, "")):
            raise InvalidArgument(f"the setup of {task.name} failed, so its result would mean nothing: {failure}")
        flow = self._flow()
        stopped_by = ""
        began = time.monotonic()
        try:
            try:
                await self._work(flow)
            except InvalidSettings:
                raise
            except TabyardError as error:
                stopped_by = str(error)
            seconds = time.monotonic() - began
            failure = await self._check(task.check)
        finally:
            self.dispatcher.sessions.end(LOCAL_CALLER, self.session)
        return TrialResult(task.name, not failure, seconds, failure and (stopped_by or failure), self.instruction)

    async def _call(self, tool: str | FlowTool, /, **arguments: Any) -> Result:
        return await self.dispatcher.call(tool, arguments | {"session": self.session})

    async def _evaluate(self, code: str) -> Any:
        return cast(Evaluation, await self._call("evaluate", code=code)).value

    def _flow(self) -> FlowTool | None:
        if not (name := self.task.flow):
            return None
        path = self.folder / name
        if not path.is_file():
            path = flow_files.find_file(self.dispatcher.settings.flows_of(LOCAL_CALLER), name)
        return FlowTool(flow_files.load(path), shows_page=False)

    async def _work(self, flow: FlowTool | None) -> None:
        task, settings = self.task, self.dispatcher.settings
        if task.url:
            await self._call("open_page", url=task.url)
        if flow:
            await self._call(flow, **task.variables)
        elif task.goal and settings.model:
            agent = AgentLoop(self.dispatcher, task.goal, task.variables, task.max_steps, self.session)
            ending = await agent.run(None)
            if ending.outcome != "done":
                raise TabyardError(f"{ending.outcome}: {ending.text}")
        else:
            if task.instruction_script:
                self.instruction = str(await self._evaluate(task.instruction_script))
            actions = self.instruction or task.goal or task.act
            for action in [actions] if isinstance(actions, str) else actions:
                await self._call("act", action=action, variables=task.variables)

    async def _check(self, check: Check) -> str:
        """Runs the task's check. Returns what is wrong, or an empty string."""
        wanted = templates.expand(check.contains, self.task.variables)
        if check.command:
            return await self._program(check.command, wanted)
        if check.script:
            try:
                value = await self._evaluate(check.script)
            except TabyardError as error:
                return f"the check failed with {error}"
            return "" if value and wanted in str(value) else f"the check gave {quote(str(value), 80)}"
        try:
            async with httpx2.AsyncClient(**client_options(self.dispatcher.settings, check.url)) as client:
                answer = await client.get(check.url)
        except httpx2.HTTPError as error:
            return f"the check's address gave no answer: {error}"
        is_right = answer.is_success and wanted in answer.text
        return "" if is_right else f"the check's address answered {answer.status_code}, {quote(answer.text, 80)}"

    async def _program(self, command: list[str], wanted: str) -> str:
        """Runs a program, and returns what is wrong. There is no shell, so that a value stays one argument."""
        arguments = [templates.expand(argument, self.task.variables) for argument in command]
        # A path is relative to the task's folder. A bare name must not be found in the working directory.
        if Path(arguments[0]).name == arguments[0]:
            if not (found := find_program(arguments[0])):
                raise InvalidArgument(f"{self.task.name} cannot run {command[0]}: it is not on the PATH. Correct it.")
            arguments[0] = str(found)
        pipe = asyncio.subprocess
        try:
            program = await asyncio.create_subprocess_exec(
                *arguments, cwd=self.folder, stdin=pipe.DEVNULL, stdout=pipe.PIPE, stderr=pipe.STDOUT
            )
        except OSError as error:
            raise InvalidArgument(f"{self.task.name} cannot run {command[0]}: {error.strerror}. Correct it.") from None
        try:
            output = (await asyncio.wait_for(program.communicate(), _PROGRAM_S))[0].decode(errors="replace")
        except TimeoutError:
            return f"{command[0]} did not end in {_PROGRAM_S} s"
        finally:
            if program.returncode is None:
                program.kill()
        is_right = program.returncode == 0 and wanted in output
        return "" if is_right else f"{command[0]} exited with {program.returncode}, printing {quote(output[-120:])}"
