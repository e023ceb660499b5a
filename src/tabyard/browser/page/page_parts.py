"""The snapshot that a reading tool works on: of the page, or of the part that a selector names."""

from tabyard.browser.page.loading import navigation
from tabyard.browser.page.selectors import await_target
from tabyard.browser.page.snapshotter import read_page, read_scope
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.page_model import PageSnapshot
from tabyard.errors import Unsupported


async def read_part(tab: Tab, selector: str, as_table: bool = False, fresh: bool = True) -> PageSnapshot:
    tab.dialogs.raise_if_open()
    if not tab.opened_file and (error := navigation.current_failure(tab)):
        raise error
    page = await read_page(tab, fresh)
    if not selector:
        return page
    if tab.opened_file:
        raise Unsupported("this tab shows a PDF, which has no elements. Leave the selector out.")
    # Replies recommend "body", which a page may also have as a word.
    target = await await_target(tab, "css=body" if selector == "body" else selector)
    async with target.explaining_errors():
        return await read_scope(tab, target.document, target.control.key.element, as_table)
