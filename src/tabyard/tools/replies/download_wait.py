"""Waits for the downloads that a call began."""

from tabyard.browser.engines.capabilities import Capability
from tabyard.core import deadline
from tabyard.core.reply_blocks import Notice
from tabyard.runtime.sessions.downloads import Download
from tabyard.runtime.sessions.session import Session

_DOWNLOAD_S = 10.0


def new_downloads(session: Session) -> list[Download]:
    return [download for download in session.downloads if not download.is_reported]


async def await_downloads(session: Session, one_is_coming: bool = False) -> None:
    signal = session.shared.signal
    if one_is_coming:
        session.context.browser.require(Capability.DOWNLOADS)
    if one_is_coming and not await signal.until(lambda: new_downloads(session), deadline.current().allow(_DOWNLOAD_S)):
        session.notices.append(
            Notice("The link is a download that has not begun yet; a later reply will name it.", "download")
        )
    for download in new_downloads(session):
        await download.request_approval()
    await signal.until(
        lambda: all(download.saving.done() for download in new_downloads(session)),
        deadline.current().allow(_DOWNLOAD_S),
    )
