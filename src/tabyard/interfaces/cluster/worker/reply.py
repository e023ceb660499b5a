"""Builds a worker's Reply from the outcome of a call."""

from pathlib import Path

from tabyard.core.settings import Settings
from tabyard.core.untrusted_text import readable
from tabyard.errors import Expired
from tabyard.intent_results import SavedFlow
from tabyard.interfaces.cluster.wire_protocol import Failure, ReplyMessage
from tabyard.interfaces.cluster.worker.job import Job
from tabyard.interfaces.cluster.worker.masked_call import Outcome
from tabyard.interfaces.cluster.worker.resource_client import GatewayResources
from tabyard.interfaces.cluster.worker.script_history import NAMES_ARE_LOST, ScriptHistory
from tabyard.interfaces.cluster.worker.stored_downloads import StoredDownloads
from tabyard.results import Result, Screenshot, ScriptRun
from tabyard.runtime.dispatch.remote_files import DOWNLOADS, for_remote
from tabyard.runtime.dispatch.tool_registry import TOOLS, Trait
from tabyard.runtime.sessions.callers.account import Account


class ReplyBuilder:
    """Builds the replies of one session."""

    def __init__(
        self, settings: Settings, resources: GatewayResources, history: ScriptHistory, downloads: StoredDownloads
    ) -> None:
        # The downloads of calls that got no reply. They go with the next.
        self.leftover_files: list[Path] = []
        self._settings, self._resources, self._history, self._downloads = settings, resources, history, downloads

    def build(self, job: Job | None, account: Account) -> tuple[ReplyMessage, list[bytes | Path], list[Path]]:
        """The reply, the blobs that follow it, and the downloads among those."""
        if not job or job.task.cancelled():
            expired = Expired("that question is no longer open, and counted as a no. Look, then make the call anew.")
            return ReplyMessage(failure=Failure.of(expired)), [b""], []
        if not job.task.done():
            return ReplyMessage(question=job.question), [b""], []
        context, outcome = job.context, job.task.result()
        text = self._text(job, outcome, account.caller)
        paths, self.leftover_files = [*self.leftover_files, *context.files], []
        files, own_names = self._downloads.unsent(paths), {path.name for path in paths}
        reply = ReplyMessage(
            files=[path.name for path in files],
            stored_files={
                name: stored
                for name, stored in self._downloads.names().items()
                if name in own_names or f"{DOWNLOADS}{name}" in text
            },
            open_values=list(context.log.open_values),
            approvals=[(readable(action), is_given) for action, is_given in context.approvals.history],
            blocked=account.redactor.redact(context.log.blocked[:100]),
            **account.redactor.redact({"url": (context.log.url or "")[:20_000] or None, "label": context.log.label}),
            **self._resources.take_usage(account).model_dump(),
        )
        if isinstance(outcome, Result):
            reply.text = text
        else:
            reply.failure = Failure.of(type(outcome)(text, outcome.retry_after))
        pictures, picture_type = _pictures_of(outcome)
        reply.pictures = len(pictures)
        reply.picture_type = "image/png" if picture_type == "image/png" else "image/jpeg"
        return reply, [*pictures, *files, Path(outcome.path) if isinstance(outcome, SavedFlow) else b""], files

    def _text(self, job: Job, outcome: Outcome, caller: str) -> str:
        text = outcome.text if isinstance(outcome, Result) else outcome.message
        tool = TOOLS.get(job.call.tool)
        if self._history.has_lost_names and tool and Trait.RUNS_SCRIPT in tool.traits_of(job.call.arguments):
            self._history.has_lost_names = False
            text = f"{NAMES_ARE_LOST}\n{text}" if isinstance(outcome, Result) else f"{text}\n{NAMES_ARE_LOST}"
        text = text.replace(f"{self._settings.flows_of(caller)}/", "")
        return readable(for_remote(text, self._settings, caller))


def _pictures_of(outcome: Outcome) -> tuple[list[bytes], str]:
    if isinstance(outcome, Screenshot) and outcome.mime_type.startswith("image/"):
        return outcome.parts, outcome.mime_type
    if isinstance(outcome, ScriptRun):
        return outcome.screenshot, outcome.screenshot_type
    return [], ""
