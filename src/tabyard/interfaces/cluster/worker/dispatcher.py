"""A worker's dispatcher, which holds each step to what the gateway holds a whole call to."""

import asyncio
from pathlib import Path

from tabyard.core.storage.private_files import write_atomically
from tabyard.errors import TabyardError, Unsupported
from tabyard.features.flows import flow_files
from tabyard.interfaces.cluster.wire_protocol import refuse_other_engine
from tabyard.interfaces.cluster.worker.job import running_job
from tabyard.interfaces.cluster.worker.masked_call import Outcome, run_masked_step
from tabyard.interfaces.cluster.worker.resource_client import GatewayResources
from tabyard.interfaces.cluster.worker.script_history import ScriptHistory
from tabyard.interfaces.cluster.worker.stored_downloads import StoredDownloads
from tabyard.results import Renamed, Result
from tabyard.runtime.dispatch.dispatcher import Dispatcher
from tabyard.runtime.dispatch.pipeline import DispatchedCall
from tabyard.runtime.dispatch.tool_registry import Tool, Trait
from tabyard.runtime.sessions.callers.account import Account
from tabyard.runtime.sessions.session import Session


class WorkerDispatcher(Dispatcher):
    """The dispatcher of a worker pod. `bind` must come before its first call."""

    def bind(self, resources: GatewayResources, history: ScriptHistory, downloads: StoredDownloads) -> None:
        self.accounts.resources_of = lambda _: resources
        self.sessions.keeps_spare = False
        self._resources, self._history, self._downloads = resources, history, downloads

    async def tools_of(self, caller: str) -> list[Tool]:
        """A script gets the flows that its code names, as the store has them now."""
        if not self.saved_tools:
            return await super().tools_of(caller)
        texts = await self._resources.named_flows()
        for name, text in texts.items():
            if path := flow_files.path_for_name(self.settings.flows_of(caller), name):
                await asyncio.to_thread(write_atomically, path, text.encode(errors="replace"))
        return [tool for tool in await super().tools_of(caller) if tool.name in self.tools or tool.name in texts]

    async def admit_step(self, account: Account) -> None:
        await running_job.get().stop_if_abandoned()
        await self._resources.admit_step(account)
        await super().admit_step(account)

    async def run(self, call: DispatchedCall) -> Result:
        refuse_other_engine(self._resources.pool, call.arguments)
        if call.is_step and Trait.SAVES_FLOW in call.traits:
            # The worker writes the flow, so it could name any secret there, and then have the script call it.
            raise Unsupported(f"behind a gateway, a script cannot save a flow. Call {call.name} after the script.")
        if Trait.CLOSES_TABS in call.traits:
            self._history.has_closed_page = True
        result = await super().run(call)
        if isinstance(result, Renamed):
            await self._downloads.rename(Path(result.path))
        return result

    async def run_masked(self, step: DispatchedCall) -> Result:
        run_once = super().run_masked

        async def attempt() -> Outcome:
            try:
                return await run_once(step)
            except TabyardError as error:
                return error

        def session() -> Session | None:
            return slot.session if (slot := self.sessions.slot(step.caller, step.session)) else None

        def latest_download() -> Path | None:
            return current.latest_download if (current := session()) else None

        files, held_back = step.context.files, latest_download()
        earlier = len(files)
        handled = running_job.get().handled_secrets
        outcome = await run_masked_step(attempt, step, self._resources.masker, session, handled)
        # The latest download waits for the next, since renaming it here costs nothing.
        renamed = [Path(outcome.path)] if isinstance(outcome, Renamed) else []
        new = [*filter(None, [held_back]), *files[earlier:], *renamed]
        await self._downloads.send([path for path in new if path != latest_download()])
        if isinstance(outcome, TabyardError):
            raise outcome
        return outcome
