"""Requests that are no part of an action's work: analytics, and frames that reload themselves, as ads do."""

import re
from collections import Counter
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from tabyard.core.host_patterns import host_and_port, is_same_site
from tabyard.core.json_types import Json

if TYPE_CHECKING:
    from tabyard.browser.page.loading.request_log import Request

_ANALYTICS_HOST = re.compile(r"(^|[.-])(analytics|stats|telemetry|metrics|rum|beacons?|pixel|collector)\d*[.-]")
_ANALYTICS_PATH = re.compile(r"/(analytics|telemetry|rum|beacons?|pixel|collect|track|pageview)/?$")
_REPORTING_PATH = re.compile(r"/(batch|events?|logs?|hit|stats|metrics|ingest)/?$")
# A frame that reloads this soon after the input was reloaded by it.
_PROMPT_S = 0.15
_PROMPT_FOR_KNOWN_S = 0.03
_MAX_KEYS = 1000


def is_analytics(request: "Request", page_host: str, has_token: bool) -> bool:
    """Whether its address says that it only reports on the visitor. A request to the page's own host never does."""
    host, path = host_and_port(request.url)[0], urlsplit(request.url).path
    if request.kind not in ("XHR", "Fetch") or has_token or host == page_host:
        return False
    if _ANALYTICS_HOST.search(host):
        return bool(_ANALYTICS_PATH.search(path) or _REPORTING_PATH.search(path))
    return bool(_ANALYTICS_PATH.search(path)) and not request.calls_an_api and not is_same_site(host, page_host)


class SelfLoadingFrames:
    """The child frames whose latest load was their own doing, or that of the page's timers."""

    def __init__(self, main_frame: str) -> None:
        self.ids: set[str] = set()
        self._main_frame = main_frame
        # The loose keys of the addresses that frames have loaded, and how often each was loaded again between actions.
        self._loaded: set[int] = set()
        self._reloads = Counter[int]()
        self._reasons: dict[str, str] = {}

    def clear(self) -> None:
        self.ids.clear()
        self._loaded.clear()
        self._reloads.clear()
        self._reasons.clear()

    def note_reason(self, event: Json) -> None:
        self._reasons[event["frameId"]] = event["reason"]

    def note_load(
        self, request: "Request", page_host: str, since_input: float | None, may_be_caused: bool, is_due: bool
    ) -> None:
        """Judges a frame's request for a document. `since_input` is None between actions.

        `may_be_caused` means that the action has sent something, whose answer may be what reloads the frame.
        `is_due` means that it comes no sooner than the pauses between its earlier loads suggest.
        """
        frame, key = request.frame_id, request.loose_key
        reason = self._reasons.pop(frame, "")
        if len(self._loaded) > _MAX_KEYS:
            self.clear()
        is_reload = key in self._loaded and request.method == "GET" and frame != self._main_frame
        self._loaded.add(key)
        if not is_reload or reason.startswith(("anchor", "form")):
            is_own = False
        elif since_input is None:
            self._reloads[key] += 1
            is_own = self._reloads[key] > 1 or reason.endswith("Refresh")
        elif reason.endswith("Refresh"):
            is_own = True
        else:
            is_foreign = not is_same_site(host_and_port(request.url)[0], page_host)
            if self._reloads[key] > (0 if is_foreign else 1):
                # Its turn may fall on the very moment of the input, and on a busy machine a turn may seem early.
                is_unprompted = since_input > _PROMPT_FOR_KNOWN_S or (frame in self.ids and (is_due or is_foreign))
                is_own = is_unprompted and (is_foreign or not may_be_caused)
            else:
                is_own = is_foreign and since_input > _PROMPT_S and not may_be_caused
        if is_own:
            self.ids.add(frame)
        else:
            self.ids.discard(frame)
