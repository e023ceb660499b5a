"""Makes a check of what a step was seen to bring about, loose enough to hold for other values."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from tabyard.core import templates
from tabyard.features.flows.flow_format import Expect, FlowStep
from tabyard.features.flows.variable_binding import Binder, is_slot, text_of
from tabyard.runtime.sessions.recording import RecordedAction


def path_of(url: str) -> str:
    """What a check compares: the path, and a fragment that an app uses as one."""
    parts = urlsplit(url)
    return unquote(parts.path + f"#{parts.fragment.partition('?')[0]}" * parts.fragment.startswith(("/", "!/")))


@dataclass
class CheckBuilder:
    """It is shown the steps in order."""

    binder: Binder
    # Texts of the rows that variables picked, and passwords.
    _data: set[str] = field(default_factory=set)
    _is_varying: bool = False

    def of(self, deed: RecordedAction, step: FlowStep) -> Expect:
        after = deed.aftermath
        picks = bool(step.element and any(map(templates.variables_in, step.element.texts())))
        if picks and deed.target:
            # "Owner: Ada" comes back as "Ada".
            self._data |= {part for piece, _ in deed.target.row for part in (piece.text, *piece.text.split(": ")[1:])}
        self._data |= {str(deed.value)} if deed.is_password and deed.value else set()
        self._is_varying |= bool(step.variables())
        text = self.binder.text(templates.escape(after.text), deed)
        # A heading may be a record's name, which other values would change.
        if self._is_varying and not after.is_notice and not is_slot(text):
            text = ""
        is_open_ended = deed.verb == "open" and is_slot(step.values[0])
        url = self._path(deed, picks) if after.url and not is_open_ended else ""
        return Expect(
            url=url,
            leaves="{{*}}" in url and bool(after.left) and path_of(after.left) != path_of(after.url),
            text=templates.with_any_numbers(self.without_data(text)),
            changed=after.changed and not (url or text or after.download),
            download=after.download,
            refused=after.was_refused,
        )

    def without_data(self, text: str) -> str:
        for piece in sorted(self._data, key=len, reverse=True):
            text = re.sub(rf"(?<![\w{{]){re.escape(piece)}(?![\w}}])", templates.ANY_TEXT, text)
        return text

    def _path(self, deed: RecordedAction, picks: bool) -> str:
        segments = [self._segment(segment, deed) for segment in path_of(deed.aftermath.url).split("/")]
        if picks and not any("{{" in segment for segment in segments) and any(segments):
            segments[max(n for n, segment in enumerate(segments) if segment)] = templates.ANY_TEXT
        return "/".join(segments)

    def _segment(self, segment: str, deed: RecordedAction) -> str:
        """An id or a slug will be another one next time."""
        if "{{" in (bound := self.binder.text(templates.escape(segment), deed, takes_words=False)):
            return bound
        if segment.isdecimal():
            return templates.ANY_NUMBER
        letters = re.sub(r"[\W_]", "", segment).casefold()
        slugs = (re.sub(r"[\W_]", "", text_of(value)).casefold() for value in self.binder.examples.values())
        was_there = segment in path_of(deed.aftermath.left or str(deed.value)).split("/")
        is_slug = not was_there and any(len(slug) > 2 and slug in letters for slug in slugs)
        return templates.ANY_TEXT if is_slug or re.search(r"\d", segment) else bound
