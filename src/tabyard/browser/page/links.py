"""Reads the links of a tab's main document."""

import json
from dataclasses import dataclass, field

from tabyard.browser.page import bundle
from tabyard.browser.page.document import DocumentGone
from tabyard.browser.page.snapshotter import main_document
from tabyard.browser.page.tab import Tab


@dataclass(frozen=True)
class Link:
    """An address that a document links to, with what all the links to it say."""

    url: str
    labels: list[str]
    # Whether a click asks for confirmation, or is sent with another method than GET.
    is_action: bool
    is_nofollow: bool


@dataclass(frozen=True)
class DocumentLinks:
    links: list[Link] = field(default_factory=list)
    canonical: str = ""
    # Whether the document shows one password field, as a sign-in form does.
    asks_for_password: bool = False


async def read_links(tab: Tab) -> DocumentLinks:
    """The document's links, hidden ones too, with secrets masked."""
    if tab.opened_file:
        return DocumentLinks()
    while True:
        document = await main_document(tab)
        try:
            text = (await document.evaluate(f"JSON.stringify(({bundle.function('read_links')})())"))["value"]
        except DocumentGone:
            continue
        await tab.shared.redactor.prepare(text)
        found = tab.shared.redactor.redact(json.loads(text), keys_too=False)
        return DocumentLinks([Link(**link) for link in found["links"]], found["canonical"], found["asks_for_password"])
