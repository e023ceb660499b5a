"""The cache of the actions that the model chose for a clause, so that it is not asked again. Each site has one."""

import hashlib
import json
import logging
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from tabyard.browser.view import stable_locators
from tabyard.browser.view.element_context import Element, Elements
from tabyard.browser.view.ref_numbers import Refs
from tabyard.core import templates
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.errors import StorageFailed
from tabyard.features.intent.planned_action import PlannedAction

_STORE_KIND = "resolutions"
_MAX_ENTRIES_PER_SITE = 200

logger = logging.getLogger(__name__)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


class CacheEntry:
    """The cache's entry for one clause on one page. It may be empty."""

    def __init__(
        self, store: EncryptedStore, caller: str, elements: Elements, clause: str, values: Mapping[str, str]
    ) -> None:
        address = urlsplit(elements.page.url)
        self._store, self._caller, self._elements = store, caller, elements
        self._site = _digest(address.netloc)
        self._key = _digest([address.path, clause])
        self._values = {name: values.get(name) for name in templates.variables_in(clause)}

    def load(self, refs: Refs) -> list[PlannedAction] | None:
        """The cached actions, if each element is there again, is unique, and has the same surroundings as before."""
        if not (cached := self._site_entries().get(self._key)) or cached["values"] != self._values_digest(
            cached["moves"]
        ):
            return None
        actions = []
        for each in cached["moves"]:
            if not each["element"]:
                actions.append(PlannedAction(each["verb"], value=each["value"], source="cache"))
                continue
            locator = stable_locators.Locator.model_validate(each["element"])
            element = stable_locators.single_match(stable_locators.find(self._elements, locator, {}), locator)
            if not element or self._surroundings_digest(element) != each["rivals"]:
                return None
            control = element.control
            actions.append(PlannedAction(each["verb"], refs.ref_for(control), control, each["value"], "cache"))
        return actions

    def save(self, actions: list[PlannedAction]) -> None:
        records = []
        for action in actions:
            record: dict[str, Any] = {"verb": action.verb, "value": action.value, "element": None}
            if element := action.control and self._elements.by_key(action.control.key):
                record["element"] = stable_locators.describe(self._elements, element).model_dump(exclude_defaults=True)
                record["rivals"] = self._surroundings_digest(element)
            records.append(record)
        self._put({"moves": records, "values": self._values_digest(records)})

    def drop(self) -> None:
        self._put(None)

    def _values_digest(self, records: list[dict[str, Any]]) -> str:
        """A digest of the variables that may have decided which element was chosen: those that are not typed."""
        typed = {name for record in records for name in templates.variables_in(record["value"])}
        return _digest({name: value for name, value in self._values.items() if name not in typed})

    def _surroundings_digest(self, element: Element) -> str:
        """A digest of the text around an element: "the cheapest" stays on the page when it no longer is so."""
        elements, box = self._elements, element.box
        is_content = element.control.role == "link" and not box.inside("navigation", "header", "footer", "menu")
        if not is_content and len(elements.lookalikes(element)) == 1 and not elements.row(element):
            return ""
        region = box.regions[-1] if box.regions else None
        return _digest([line.text() for line in elements.page.lines if not region or region in line.box.regions])

    def _site_entries(self) -> dict[str, Any]:
        try:
            return dict(self._store.get(self._caller, _STORE_KIND, self._site) or {})
        except StorageFailed:
            return {}

    def _put(self, record: dict[str, Any] | None) -> None:
        records = [pair for pair in self._site_entries().items() if pair[0] != self._key]
        if record:
            records.append((self._key, record))
        try:
            self._store.put(self._caller, _STORE_KIND, self._site, dict(records[-_MAX_ENTRIES_PER_SITE:]))
        except StorageFailed as error:
            logger.warning("a resolution was not cached", extra={"reason": error.message})
