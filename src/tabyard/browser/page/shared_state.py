"""What the tabs of one session have in common."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tabyard.browser.engines.browser import BrowserContext
from tabyard.browser.page.earlier_pictures import EarlierPictures
from tabyard.browser.page.input.secret_origins import SecretVault
from tabyard.browser.page.loading.loopback_certificates import LoopbackCertificates
from tabyard.browser.page.loading.pending_requests import PendingRequests
from tabyard.browser.page.loading.request_headers import HeaderSource
from tabyard.browser.page.overrides.session_overrides import SessionOverrides
from tabyard.browser.page.recorded_targets import TargetLog
from tabyard.browser.page.storage.indexed_db import IndexedDbCopy
from tabyard.browser.page.storage.web_storage import StorageCopy
from tabyard.browser.page.uncaught_errors import UncaughtErrors
from tabyard.browser.view.ref_numbers import Refs
from tabyard.browser.view.seen_menus import SeenMenus
from tabyard.core.redaction.redactor import Redactor
from tabyard.core.reply_blocks import Notice
from tabyard.core.signal import Signal


@dataclass
class SharedTabState:
    """The browser context, refs, secrets and storage copies that every tab of a session uses."""

    context: BrowserContext
    overrides: SessionOverrides
    headers: HeaderSource
    # The URL patterns of the requests that may need a header from `headers`.
    header_patterns: list[str]
    # Notices that no reply has reported yet.
    notices: list[Notice]
    # Masks the operator's secrets and the sites' tokens in whatever is read from a page, before it is searched or cut.
    secret_redactor: Redactor
    needs_upload_approval: bool
    # The kinds of resource (images, fonts, media) that are not loaded.
    block: Sequence[str]
    # These three are the caller's, and are set when the session is claimed.
    uploads: Path = field(init=False)
    vault: SecretVault = field(init=False)
    redactor: Redactor = field(init=False)
    certificates: LoopbackCertificates = field(init=False)
    uncaught_errors: UncaughtErrors = field(init=False)
    refs: Refs = field(default_factory=Refs)
    seen_menus: SeenMenus = field(default_factory=SeenMenus)
    pictures: EarlierPictures = field(default_factory=EarlierPictures)
    signal: Signal = field(default_factory=Signal)
    local_storage: StorageCopy = field(default_factory=lambda: StorageCopy(is_local=True))
    indexed_db: IndexedDbCopy = field(default_factory=IndexedDbCopy)
    pending: PendingRequests = field(default_factory=PendingRequests)
    # Whether the tabs keep all that `page_log` shows, which costs CPU and memory.
    records_log: bool = False
    # Set for a call whose session could be saved as a flow.
    target_log: TargetLog | None = None

    def __post_init__(self) -> None:
        self.redactor = self.secret_redactor
        self.uncaught_errors = UncaughtErrors(lambda text: self.redactor.redact(text))
        self.certificates = LoopbackCertificates(self.notices)

    async def masked(self, text: str) -> str:
        """A title or URL that the browser gave, as it may be searched and cut."""
        await self.redactor.prepare(text)
        return self.redactor.redact(text)
