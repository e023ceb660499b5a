"""What the model made of a clause, kept for each site so that it need not be asked again."""

import hashlib
import json
import logging
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from tabyard.browser.view import locators
from tabyard.browser.view.elements import Element, Elements
from tabyard.browser.view.refs import Refs
from tabyard.core import templates
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.errors import StorageFailed
from tabyard.features.intent.planned_action import PlannedAction

_KIND = "resolutions"
_KEPT_FOR_A_SITE = 200

logger = logging.getLogger(__name__)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


class CacheEntry:
    """The place of one clause on one page."""

    def __init__(
        self, store: EncryptedStore, caller: str, elements: Elements, clause: str, values: Mapping[str, str]
    ) -> None:
        address = urlsplit(elements.page.url)
        self._store, self._caller, self._elements = store, caller, elements
        self._site, self._key = _digest(address.netloc), _digest([address.path, clause])
        self._values = {name: values.get(name) for name in templates.variables_in(clause)}

    def recall(self, refs: Refs) -> list[PlannedAction] | None:
        """Only if each element is there again, alone, and among the same things as when it was chosen."""
        if not (kept := self._all().get(self._key)) or kept["values"] != self._deciding(kept["moves"]):
            return None
        moves = []
        for each in kept["moves"]:
            if not each["element"]:
                moves.append(PlannedAction(each["verb"], value=each["value"], source="cache"))
                continue
            locator = locators.Locator.model_validate(each["element"])
            element = locators.the_one(locators.find(self._elements, locator, {}), locator)
            if not element or self._rivals(element) != each["rivals"]:
                return None
            moves.append(
                PlannedAction(each["verb"], refs.name(element.control), element.control, each["value"], "cache")
            )
        return moves

    def keep(self, moves: list[PlannedAction]) -> None:
        records = []
        for move in moves:
            record: dict[str, Any] = {"verb": move.verb, "value": move.value, "element": None}
            if element := move.control and self._elements.of(move.control.key):
                record["element"] = locators.describe(self._elements, element).model_dump(exclude_defaults=True)
                record["rivals"] = self._rivals(element)
            records.append(record)
        self._put({"moves": records, "values": self._deciding(records)})

    def drop(self) -> None:
        self._put(None)

    def _deciding(self, records: list[dict[str, Any]]) -> str:
        """A value that is only typed cannot have decided which element was chosen."""
        typed = {name for record in records for name in templates.variables_in(record["value"])}
        return _digest({name: value for name, value in self._values.items() if name not in typed})

    def _rivals(self, element: Element) -> str:
        """ "The cheapest" and "the top story" stay on the page when they are no longer so."""
        elements, box = self._elements, element.box
        is_content = element.control.role == "link" and not box.inside("navigation", "header", "footer", "menu")
        if not is_content and len(elements.twins(element)) == 1 and not elements.row(element):
            return ""
        region = box.regions[-1] if box.regions else None
        return _digest([line.text() for line in elements.page.lines if not region or region in line.box.regions])

    def _all(self) -> dict[str, Any]:
        try:
            return dict(self._store.get(self._caller, _KIND, self._site) or {})
        except StorageFailed:
            return {}

    def _put(self, record: dict[str, Any] | None) -> None:
        records = [pair for pair in self._all().items() if pair[0] != self._key] + [(self._key, record)] * bool(record)
        try:
            self._store.put(self._caller, _KIND, self._site, dict(records[-_KEPT_FOR_A_SITE:]))
        except StorageFailed as error:
            logger.warning("a resolution was not cached", extra={"reason": error.message})
