"""Runs a flow once for each row, several at a time, and never sends a row twice."""

import asyncio
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, cast

from tabyard.core.call_context import LOCAL_CALLER
from tabyard.errors import StorageFailed, TabyardError
from tabyard.features.flows.flow_files import FlowFile
from tabyard.features.flows.flow_tool import FlowTool
from tabyard.features.flows.replay import HealedLocators
from tabyard.features.flows.rows.csv_rows import SETTLED, InputRow, InputRows
from tabyard.features.flows.rows.fingerprints import Fingerprinter
from tabyard.features.flows.rows.journal_file import Journal, Status, new_id
from tabyard.features.flows.rows.journal_matching import match
from tabyard.intent_results import Replayed
from tabyard.runtime.dispatch.dispatcher import Dispatcher

# After so many in a row the flow or the site is broken, and going on would only put more rows in doubt.
MAX_FAILURES = 5
_INTERRUPTED = "The run ended while this row was being sent. Check on the site whether it arrived."


@dataclass
class BatchRun:
    """One run over a file's rows. `left` has those that the journal does not already settle."""

    dispatcher: Dispatcher
    file: FlowFile
    table: InputRows
    fixed: Mapping[str, str]
    journal: Journal
    fingerprints: Fingerprinter
    # Lines to run although they were sent, or may have been.
    again: Collection[int]
    heals: HealedLocators = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._matches = match(self.fingerprints, self.journal.records)
        self._failures = 0
        self.left = [
            row
            for row in self.table.rows
            if self.outcome(row)["status"] in ("not_run", "failed") or row.line in self.again
        ]

    @property
    def gave_up(self) -> bool:
        return self._failures >= MAX_FAILURES

    def outcome(self, row: InputRow) -> dict[str, Any]:
        if reason := self._matches.doubts.get(row.line):
            return {"status": "in_doubt", "message": reason}
        record = self.journal.records.get(self._matches.ids.get(row.line, ""))
        if not record or (row.is_settled and record["status"] == "failed"):
            return {"status": row.status if row.is_settled else "not_run"}
        return {"status": "in_doubt", "message": _INTERRUPTED} if record["status"] == "begun" else record

    async def run(self, parallel: int, report: Callable[[InputRow], None]) -> None:
        queue = iter(self.left)
        workers = [asyncio.create_task(self._work(f"row-{n + 1}", queue, report)) for n in range(parallel)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.wait(workers)

    async def _work(self, session: str, queue: Iterator[InputRow], report: Callable[[InputRow], None]) -> None:
        while not self.gave_up and (row := next(queue, None)):
            try:
                status = await self._run_row(session, row)
            finally:
                # Each row starts with no cookies, as the recording did.
                self.dispatcher.sessions.end(LOCAL_CALLER, session)
            self._failures = self._failures + 1 if status in ("failed", "in_doubt") or self.gave_up else 0
            report(row)

    async def _run_row(self, session: str, row: InputRow) -> Status:
        before = self.outcome(row)
        traffic: list[object] = []
        read: dict[str, Any] = {}

        def before_input(variables: Collection[str]) -> None:
            if not traffic and not row.values.keys().isdisjoint(variables):
                self._record(row, "begun")
                traffic.append(self._traffic(session))

        tool = FlowTool(self.file, heals=self.heals, before_input=before_input, shows_page=False, keep_data=read.update)
        try:
            result = await self.dispatcher.call(tool, {**self.fixed, **row.values, "session": session})
        except TabyardError as error:
            if isinstance(error, StorageFailed) and str(self.journal.path) in error.message:
                raise
            is_unsent = not traffic or (traffic[0] is not None and traffic[0] == self._traffic(session))
            # What an earlier run sent stays sent.
            status: Status = "in_doubt" if not is_unsent or before["status"] in SETTLED else "failed"
            self._record(row, status, message=str(error), data=read)
            return status
        replayed = cast(Replayed, result)
        if replayed.unchecked:
            self._record(row, "unchecked", message=replayed.unchecked, data=replayed.data)
            return "unchecked"
        self._record(row, "done", data=replayed.data)
        return "done"

    def _record(self, row: InputRow, status: Status, **facts: Any) -> None:
        self.journal.append(
            self._matches.ids.setdefault(row.line, new_id()), status, self.fingerprints.of(row), **facts
        )
        self._matches.doubts.pop(row.line, None)

    def _traffic(self, name: str) -> object:
        """A value that stays the same as long as nothing leaves the session. None where that cannot be seen."""
        session = self.dispatcher.sessions.find(LOCAL_CALLER, name)
        if not session or not session.context.alive or not session.context.browser.shares_network:
            return None
        return session, session.context.route.bytes_transferred
