"""Warms up a new page process, which is slow at first: it has loaded no font, and compiled none of the walker."""

from importlib.resources import files

from tabyard.browser.engines.capabilities import Capability
from tabyard.browser.page.snapshotter import read_page
from tabyard.browser.page.tab import Tab


async def warm_up(tab: Tab) -> None:
    """Takes a snapshot of sample content, put in the blank page: navigating would tie the process to a site."""
    if not tab.has(Capability.LAYOUT):
        return
    sample = (files("tabyard.browser.page") / "warmup.html").read_text(encoding="utf-8")
    await tab.send("Page.setDocumentContent", frameId=tab.id, html=sample)
    await read_page(tab)
    await tab.send("Page.setDocumentContent", frameId=tab.id, html="")
    tab.end_action()
