"""File inputs, and the buttons and drop areas that stand for them."""

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.element_target import Target
from tabyard.browser.page.input import uploads
from tabyard.browser.page.tab import Tab
from tabyard.browser.page.widgets.base import FilledField, Value, as_list
from tabyard.core.json_types import Json
from tabyard.errors import InvalidArgument


async def set_value(field: Target, facts: Json, value: Value) -> list[FilledField]:
    field.tab.require(Capability.UPLOADS)
    if value in ("", []):
        await _clear(field)
    else:
        await uploads.upload(field, await uploads.stage_files(field.tab, as_list(field, value)))
    # Uploaders often empty their input once they have read it, so there is nothing to read back.
    return [FilledField(field, None)]


async def _clear(field: Target) -> None:
    field.tab.begin_action(field.document.chain)
    raw = await field.call("fileInputOf")
    if not raw or not await field.related(raw).call("clearFileInput"):
        raise InvalidArgument(f"{field.label} keeps its own list of files. Click the button that removes each one.")


def are_uploads(tab: Tab, value: Value) -> bool:
    """Whether the value names files of the uploads folder, and nothing else."""
    names = value if isinstance(value, list) else [str(value)]
    return bool(names) and all(
        "\0" not in name and len(name) < 250 and (tab.shared.uploads / name).is_file() for name in names
    )
