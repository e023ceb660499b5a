"""Uploads files to a page, from the uploads folder only."""

from pathlib import Path

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.input import mouse, remote_uploads
from tabyard.browser.page.selectors import Target, retry_until_actionable
from tabyard.browser.page.tab import Tab
from tabyard.core import deadline
from tabyard.core.untrusted_text import quote
from tabyard.errors import Blocked, InvalidArgument, NotFound

_CHOOSER_S = 2.0


async def stage_files(tab: Tab, names: list[str]) -> list[str]:
    """Checks the named files, and copies them to where the browser can read them. Returns the copies' paths."""
    tab.shared.context.browser.require(Capability.UPLOADS)
    await tab.shared.vault.source.fetch_uploads(names)
    paths = _checked_paths(tab.shared.uploads, names)
    if tab.shared.needs_upload_approval:
        files = ", ".join(quote(path.name, 100) for path in paths)
        await tab.require_approval(f"upload {files} to {quote(tab.loading.url, 200)}")
    return [await tab.shared.context.stage_upload(path) for path in paths]


def _checked_paths(folder: Path, names: list[str]) -> list[Path]:
    """Resolves file names in the uploads folder. Links are followed first, so that none can lead out of it."""
    paths = []
    for name in names:
        try:
            path = (folder / name).resolve()
            is_file = path.is_relative_to(folder.resolve()) and path.is_file()
        except (OSError, ValueError, RuntimeError):
            raise InvalidArgument(f"{name[:80]!r} is not a usable path. Name a file in {folder}.") from None
        if not path.is_relative_to(folder.resolve()):
            raise Blocked(f"{name} is outside the uploads folder. Copy it into {folder}, or start with --uploads DIR.")
        if not is_file:
            raise NotFound(f"there is no file {name!r} in the uploads folder. Put it in {folder}.")
        paths.append(path)
    return paths


async def upload(target: Target, paths: list[str]) -> None:
    tab = target.tab
    tab.begin_action(target.document.chain)
    if raw := await target.call("fileInputOf"):
        field = target.related(raw)
        facts = await field.call("inspectField")
        if facts["disabled"]:
            raise target.disabled_error()
        _check_file_count(paths, facts["multiple"])
        handle = await target.document.evaluate(f"tabyard.elementOf({field.control.key.element})")
        if tab.shared.context.browser.shares_file_system:
            deadline.current().sent_input = True
            await target.document.send("DOM.setFileInputFiles", files=paths, objectId=handle["objectId"])
        else:
            await remote_uploads.send_files(target.document.cdp, target.document.await_reply, handle["objectId"], paths)
        return
    tab.file_chooser = None
    await retry_until_actionable(tab, lambda attempt: mouse.click(target, attempt))
    if not await tab.signal.until(lambda: tab.file_chooser, deadline.current().allow(_CHOOSER_S)):
        raise InvalidArgument(
            f"{target.label} was clicked, but opened no file chooser. Name the input, as in css=input[type=file]."
        )
    await answer_chooser(tab, paths)


async def answer_chooser(tab: Tab, paths: list[str]) -> None:
    if not (chooser := tab.file_chooser):
        raise InvalidArgument("upload needs a selector: the file input, or the control that opens the file chooser.")
    _check_file_count(paths, chooser.multiple)
    tab.file_chooser = None
    tab.begin_action(tab.frames.visible)
    if tab.shared.context.browser.shares_file_system:
        deadline.current().sent_input = True
        await tab.await_reply(chooser.cdp.send("DOM.setFileInputFiles", files=paths, backendNodeId=chooser.node))
    else:
        node = await tab.await_reply(chooser.cdp.send("DOM.resolveNode", backendNodeId=chooser.node))
        await remote_uploads.send_files(chooser.cdp, tab.await_reply, node["object"]["objectId"], paths)


def _check_file_count(paths: list[str], multiple: bool) -> None:
    if len(paths) > 1 and not multiple:
        raise InvalidArgument("this field takes one file. Give one path.")
