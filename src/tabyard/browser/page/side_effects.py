"""What an action did that a view does not show, as injected/isolated_world/side_effects.js reports it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from tabyard.browser.cdp.connection import CdpSession
from tabyard.core.json_types import Json

_MAX_KEYS = 500


class BriefText(NamedTuple):
    """A text that appeared during an action, and may be gone."""

    text: str
    is_toast: bool
    # It only led to another text in its place, as a count or a state does.
    is_passing: bool


@dataclass
class SideEffects:
    """One document's report on the running action."""

    # Names such as "drawing" or "print".
    kinds: list[str] = field(default_factory=list)
    # The delay of the longest timer that the input started and that is still running.
    timer_ms: float = 0
    brief_texts: list[BriefText] = field(default_factory=list)
    may_have_removed: bool = False
    # The storage keys that the page's own timers wrote meanwhile.
    own_keys: list[str] = field(default_factory=list)
    # The texts of what those timers removed or may have hidden, such as a toast that expired.
    own_removed_texts: list[str] = field(default_factory=list)

    @classmethod
    def parse(cls, raw: Json) -> "SideEffects":
        texts = [BriefText(each["text"], each["isToast"], each["isPassing"]) for each in raw["briefTexts"]]
        kinds = [*raw["effects"], *filter(None, [raw["markup"]])]
        return cls(kinds, raw["timerMs"], texts, raw["mayHaveRemoved"], raw["ownKeys"], raw["ownRemovedTexts"])


class BrowserEffects:
    """The side effects that only the browser reports: writes to web storage, and links for other programs."""

    def __init__(self) -> None:
        self.is_acting = False
        self.stored_keys: set[str] = set()
        self.external_url = ""
        # The keys that the page writes between actions, and so by itself.
        self._routine_keys: set[str] = set()
        self._keys_while_idle: set[str] = set()

    def watch(self, cdp: CdpSession) -> None:
        for change in ("ItemAdded", "ItemUpdated", "ItemRemoved", "ItemsCleared"):
            cdp.on(f"DOMStorage.domStorage{change}", self._stored)
        cdp.on("Page.frameRequestedNavigation", self._requested)
        cdp.on("Page.windowOpen", self._requested)

    def end_action(self) -> None:
        self.is_acting = False
        self.stored_keys.clear()
        self.external_url = ""

    def _stored(self, event: Json) -> None:
        key = event.get("key", "")
        if self.is_acting:
            if key not in self._routine_keys and len(self.stored_keys) < _MAX_KEYS:
                self.stored_keys.add(key)
        elif key in self._keys_while_idle:
            self._routine_keys.add(key)
        elif len(self._keys_while_idle) < _MAX_KEYS:
            self._keys_while_idle.add(key)

    def _requested(self, event: Json) -> None:
        scheme = event["url"].partition(":")[0]
        if self.is_acting and scheme not in ("", "http", "https", "about", "blob", "data", "javascript", "file"):
            self.external_url = event["url"]
