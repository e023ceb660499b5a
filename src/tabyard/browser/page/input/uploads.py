"""Uploads files to a page, from the uploads folder only."""

import re
from contextlib import suppress
from pathlib import Path

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.element_target import Target
from tabyard.browser.page.input import mouse, remote_uploads
from tabyard.browser.page.selectors import retry_until_actionable
from tabyard.browser.page.tab import Tab
from tabyard.core import deadline
from tabyard.core.untrusted_text import quote
from tabyard.errors import Blocked, Covered, InvalidArgument, NotFound, NotVisible, StaleRef

_CHOOSER_S = 2.0


async def listed_files(tab: Tab, value: str) -> list[str]:
    """The names in a text that parts them by line breaks or commas. A file's own name may have a comma."""
    value = value.strip("\r\n") or value
    names = [name for name in re.split(r"\s*\n\s*" if "\n" in value else r"\s*,\s*", value.strip()) if name]
    if len(names) > 1 and "\n" not in value:
        with suppress(NotFound, InvalidArgument, Blocked):
            await tab.shared.vault.source.fetch_uploads([value])
            _checked_paths(tab.shared.uploads, [value])
            return [value]
    return names if len(names) > 1 else [value]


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
    """Gives files to the widget that the target is a part of: to its input, its file chooser or its drop area."""
    tab = target.tab
    tab.begin_action(target.document.chain)
    if raw := await target.call("fileInputOf"):
        await _set_input(target.related(raw), paths)
        return
    parts = await target.call("uploadPartsOf")
    # Only a button knows which input is its own.
    if parts["input"] and not parts["isControl"]:
        await _set_input(target.related(parts["input"]), paths)
        return
    area = target.related(parts["area"]) if parts["area"] else target
    is_dropped_first = bool(parts["area"]) or not parts["isControl"]
    if is_dropped_first and await _drop(area, paths):
        return
    opener = target.related(parts["opener"])
    tab.file_chooser = None
    await retry_until_actionable(tab, lambda attempt: mouse.click(opener, attempt))
    if await tab.signal.until(lambda: tab.file_chooser, deadline.current().allow(_CHOOSER_S)):
        await answer_chooser(tab, paths)
        return
    # The click may have taken it away, and then it has not been given anything.
    with suppress(StaleRef, NotVisible, Covered):
        if not is_dropped_first and await _drop(area, paths):
            return
    raise InvalidArgument(
        f"{opener.label} was clicked, but opened no file chooser, and it takes no dropped file. "
        "Name the input, as in css=input[type=file]."
    )


async def _set_input(field: Target, paths: list[str]) -> None:
    document = field.document
    facts = await field.call("inspectField")
    if facts["disabled"]:
        raise field.disabled_error()
    _check_file_count(paths, facts["multiple"])
    handle = await document.evaluate(f"tabyard.elementOf({field.control.key.element})")
    if field.tab.shared.context.browser.shares_file_system:
        deadline.current().sent_input = True
        await document.send("DOM.setFileInputFiles", files=paths, objectId=handle["objectId"])
    else:
        await remote_uploads.send_files(document.cdp, document.await_reply, handle["objectId"], paths)


async def _drop(area: Target, paths: list[str]) -> bool:
    """Returns whether the page took the files. The events are a script's: after a real drop that a page does not take,
    the browser would open the file."""
    document = area.document
    await retry_until_actionable(area.tab, lambda attempt: mouse.click_point(area, attempt))
    async with area.explaining_errors():
        handle = await document.evaluate(f"tabyard.elementOf({area.control.key.element})")
        node = await document.send("DOM.describeNode", objectId=handle["objectId"])
        in_page = await document.send("DOM.resolveNode", backendNodeId=node["node"]["backendNodeId"])
        return bool(
            await remote_uploads.send_files(
                document.cdp, document.await_reply, in_page["object"]["objectId"], paths, "drop_files"
            )
        )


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
