"""One call's conversation with a worker, from which nothing is believed that it could not have done anyway."""

import asyncio
import re
from collections.abc import Coroutine
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tabyard.cluster import wire
from tabyard.cluster.keeping import BucketFiles, Flows, spool
from tabyard.cluster.lending import Lending
from tabyard.cluster.links import Link
from tabyard.dispatch.audit import AuditLog, bounded
from tabyard.dispatch.files import DOWNLOADS
from tabyard.dispatch.reception import Admitted
from tabyard.errand import Asked
from tabyard.errors import TabyardError
from tabyard.intent_results import SavedFlow
from tabyard.results import Result, Screenshot
from tabyard.sessions.account import Account
from tabyard.settings import MIB, Settings
from tabyard.view.quoting import quote, readable

_MOST_MESSAGES = 100_000
_MOST_STEPS_LOGGED = 3000
_MOST_LOGGED_CHARACTERS = 16 * MIB
_PICTURE_BYTES = 64 * MIB
_STEP_FACTS = ("tool", "outcome", "tokens", "ms", "arguments", "label", "url", "blocked", "approvals")


@dataclass
class Forwarding:
    settings: Settings
    account: Account
    audit: AuditLog
    files: BucketFiles
    flows: Flows
    call: Admitted
    _logged: int = field(default=0, init=False)
    _logged_characters: int = field(default=0, init=False)

    async def run(self, line: Link, message: wire.Call) -> tuple[wire.Reply, Result | TabyardError, bytes]:
        """The reply, what it comes to, and the session's checkpoint or trace."""
        await line.send(message)
        async with Lending(self.settings, self.account, self.files, self.call) as lending:
            reply = await self._until_reply(line, lending)
        self._note(reply)
        pictures: list[bytes] = []
        for _ in range(reply.pictures):
            pictures.append(await line.blob(_PICTURE_BYTES - sum(map(len, pictures))))
        text = await self._take_files(line, reply)
        flow, last = await line.blob(wire.LARGEST_MESSAGE), await line.blob()
        try:
            return reply, await self._outcome(reply, text, pictures, flow), last
        except TabyardError as error:
            return reply, error, last

    async def _until_reply(self, line: Link, lending: Lending) -> wire.Reply:
        for _ in range(_MOST_MESSAGES):
            match await line.receive(wire.Reply, wire.Progress, wire.Logged, wire.Want):
                case wire.Reply() as reply:
                    return reply
                case wire.Progress(progress=progress):
                    self.call.errand.report_progress(progress)
                case wire.Logged(record=record):
                    self._log_step(record)
                case wire.Want() as want:
                    await _answer(line, want, lending.give(want, await line.blob()))
        raise wire.Broken("too many messages")

    def _log_step(self, record: dict[str, Any]) -> None:
        self._logged += 1
        facts = {name: bounded(record[name], self.account.redactor) for name in _STEP_FACTS if name in record}
        self._logged_characters += len(str(facts))
        if self._logged > _MOST_STEPS_LOGGED or self._logged_characters > _MOST_LOGGED_CHARACTERS:
            raise wire.Broken("too much for the audit log")
        if self.settings.audit != "off":
            self.audit.append(facts | {"caller": self.call.caller, "session": self.call.seen.session, "step": True})

    def _note(self, reply: wire.Reply) -> None:
        errand = self.call.errand
        errand.url, errand.label, errand.blocked = reply.url, reply.label, reply.blocked
        errand.approvals, errand.open_values = reply.approvals, set(reply.open_values)
        self.account.add_bytes(reply.traffic)
        self.account.add_seconds(reply.seconds)

    async def _take_files(self, line: Link, reply: wire.Reply) -> str:
        """Returns the reply's text, with the names that the files have in the store."""
        text, kept, notes = reply.failure.message if reply.failure else reply.text, {}, []
        for name in reply.files:
            with spool(self.settings) as draft:
                with draft.open("wb") as file:
                    await line.blob_into(file, self.settings.max_download * MIB)
                try:
                    shown = self.account.redactor.clean(name)
                    async with line.reading_ahead():
                        kept[name] = await asyncio.to_thread(self.files.keep_download, self.call.caller, shown, draft)
                except TabyardError as error:
                    notes.append(f"The file {quote(name)} is lost: {error.message}")
        self.call.errand.files += map(Path, kept.values())
        if kept:
            names = "|".join(map(re.escape, sorted(kept, key=len, reverse=True)))
            text = re.sub(f"(?<={DOWNLOADS})({names})", lambda found: kept[found[0]], text)
        return readable("\n".join([text, *notes]))

    async def _outcome(self, reply: wire.Reply, text: str, pictures: list[bytes], flow: bytes) -> Result:
        call = self.call
        if reply.question and call.errand.asks_by_reply:
            call.errand.question = reply.question[0]
            raise Asked(reply.question[1])
        if reply.failure:
            raise reply.failure.model_copy(update={"message": text}).as_error()
        if call.tool.name == "save_flow" and flow:
            await asyncio.to_thread(self.flows.keep, call.caller, name := call.checked["name"], flow)
            return SavedFlow(text=text, name=name, path=f"{name}.yaml")
        return Screenshot(text=text, parts=pictures, mime_type=reply.picture_type) if pictures else Result(text=text)


async def _answer(line: Link, want: wire.Want, giving: Coroutine[Any, Any, bytes | Path]) -> None:
    try:
        async with line.reading_ahead():
            given = await giving
    except TabyardError as error:
        await line.send(wire.Given(number=want.number, failure=wire.Failure.of(error)), b"")
    else:
        await line.send(wire.Given(number=want.number), given)
