"""A copy of web storage that follows each change, so that it outlives the browser."""

import asyncio
import json
from collections.abc import Callable

from tabyard.browser.cdp.connection import CdpSession
from tabyard.browser.page import bundle
from tabyard.core.host_patterns import origin_of
from tabyard.core.json_types import Json

Storage = dict[str, dict[str, str]]

_MAX_CHARACTERS = 32_000_000
_BINDING = "tabyardParting"


class StorageCopy:
    """A copy of localStorage or of sessionStorage, by origin, kept current from the browser's events."""

    def __init__(self, is_local: bool) -> None:
        self.origins: Storage = {}
        # Whether an origin was dropped to keep within the limit.
        self.has_gaps = False
        # Whether a frame of another site has stored something, which no copy can give back.
        self.misses_frames = False
        # Origins whose latest changes may have been missed.
        self.outdated: set[str] = set()
        self._is_local = is_local
        self._written_since_size_check = 0
        self._seeds: dict[str, tuple[CdpSession, asyncio.Future[Json]]] = {}

    def watch(self, cdp: CdpSession) -> None:
        def follow(name: str, change: Callable[[str, Json], object]) -> None:
            def handle(event: Json) -> None:
                area = event["storageId"]
                origin = area["securityOrigin"]
                # A frame of another site has a partition of its own, with a longer key, and cannot be given it back.
                if area["isLocalStorage"] == self._is_local and area["storageKey"] == origin + "/":
                    change(origin, event)
                elif area["isLocalStorage"] == self._is_local:
                    self.misses_frames = True

            cdp.on(f"DOMStorage.domStorage{name}", handle)

        follow("ItemAdded", lambda origin, event: self.put(origin, {event["key"]: event["newValue"]}))
        follow("ItemUpdated", lambda origin, event: self.put(origin, {event["key"]: event["newValue"]}))
        follow("ItemRemoved", lambda origin, event: self.origins.get(origin, {}).pop(event["key"], None))
        follow("ItemsCleared", lambda origin, _: self.origins.pop(origin, None))

    def watch_unloads(self, cdp: CdpSession) -> None:
        """Has each page report its whole storage as it navigates away, when its last changes could be missed."""

        def replace(event: Json) -> None:
            origin, items = json.loads(event["payload"])
            self.origins.pop(origin, None)
            if items:
                self.put(origin, dict(items))

        cdp.on("Runtime.bindingCalled", lambda event: replace(event) if event["name"] == _BINDING else None)
        cdp.send("Runtime.addBinding", name=_BINDING, executionContextName=bundle.WORLD)
        source = f"({bundle.function('flush_storage')})({bundle.function('storage_items')}, {json.dumps(_BINDING)})"
        cdp.send("Page.addScriptToEvaluateOnNewDocument", source=source, worldName=bundle.WORLD)

    def put(self, origin: str, items: dict[str, str]) -> None:
        self.origins.setdefault(origin, {}).update(items)
        self._written_since_size_check += size_of(items)
        if self._written_since_size_check > _MAX_CHARACTERS / 8:
            self._written_since_size_check = 0
            sizes = {origin: size_of(items) for origin, items in self.origins.items()}
            while sum(sizes.values()) > _MAX_CHARACTERS:
                largest = max(sizes, key=sizes.__getitem__)
                del sizes[largest], self.origins[largest]
                self.has_gaps = True

    def clear(self) -> None:
        self.origins.clear()
        for origin in list(self._seeds):
            self._withdraw_seed(origin)

    def seed(self, cdp: CdpSession, storage: Storage, overwrites: bool = False) -> None:
        """Writes the items into the tab's next document of each origin, before that document's own scripts run.

        Without `overwrites`, a `sessionStorage` that has items already is left as it is.
        """
        for origin, items in list(storage.items()):
            self.put(origin, items)
            if origin in self._seeds:
                self._withdraw_seed(origin)
            arguments = json.dumps([origin, list(self.origins[origin].items()), self._is_local, overwrites])
            source = f"({bundle.function('seed_storage')})(...{arguments})"
            added = cdp.send("Page.addScriptToEvaluateOnNewDocument", source=source, worldName=bundle.WORLD)
            self._seeds[origin] = cdp, added
        cdp.on("Page.frameNavigated", self._navigated)

    def _navigated(self, event: Json) -> None:
        if "parentId" not in event["frame"] and event["frame"]["securityOrigin"] in self._seeds:
            self._withdraw_seed(event["frame"]["securityOrigin"])

    def _withdraw_seed(self, origin: str) -> None:
        cdp, added = self._seeds.pop(origin)
        added.add_done_callback(
            lambda _: added.exception() or cdp.send("Page.removeScriptToEvaluateOnNewDocument", **added.result())
        )


def watch_clear_site_data(cdp: CdpSession, *listeners: Callable[[str], None]) -> None:
    """Reports each origin that sends Clear-Site-Data, as some do at a logout. No storage event reports that."""

    def check(response: Json | None) -> None:
        if response and "clear-site-data" in map(str.lower, response.get("headers", ())):
            for listener in listeners:
                listener(origin_of(response["url"]))

    cdp.on("Network.responseReceived", lambda event: check(event["response"]))
    cdp.on("Network.requestWillBeSent", lambda event: check(event.get("redirectResponse")))


def size_of(items: dict[str, str]) -> int:
    return sum(len(key) + len(value) for key, value in items.items())
