"""Builds each step's check (`expect:`) from its recorded effects, loosely enough to hold for other values."""

import re
from dataclasses import dataclass, field

from tabyard.core import templates
from tabyard.features.flows.flow_format import Expect, FlowStep, checked_path
from tabyard.features.flows.variable_binding import VariableBinder, is_whole_variable, letters_of, text_of
from tabyard.runtime.sessions.recording import RecordedAction


@dataclass
class CheckBuilder:
    """Builds the checks of one flow. It must be given the steps in order."""

    binder: VariableBinder
    # Texts that a check must not hold: those of the rows that variables picked, and sensitive values.
    _run_specific_texts: set[str] = field(default_factory=set)
    _has_used_variable: bool = False

    def build(self, action: RecordedAction, step: FlowStep) -> Expect:
        effects = action.effects
        picks_by_variable = bool(step.element and any(map(templates.variables_in, step.element.texts())))
        if picks_by_variable and action.target:
            # "Owner: Ada" comes back as "Ada".
            for piece, _ in action.target.row:
                self._run_specific_texts.update([piece.text, *piece.text.split(": ")[1:]])
        if action.sensitive and action.value:
            self._run_specific_texts.add(str(action.value))
        self._has_used_variable |= bool(step.variables())
        text = self.binder.bind_text(templates.escape(effects.text), action)
        # A heading may be a record's name, which other values would change.
        if self._has_used_variable and not effects.is_notice and not is_whole_variable(text):
            text = ""
        opens_any_url = action.verb == "open" and is_whole_variable(step.values[0])
        url = self._path_pattern(action, picks_by_variable) if effects.url and not opens_any_url else ""
        has_left = bool(effects.url_before) and checked_path(effects.url_before) != checked_path(effects.url)
        return Expect(
            url=url,
            leaves=templates.ANY_TEXT in url and has_left,
            text=templates.with_any_numbers(self.generalize(text)),
            changed=effects.changed and not (url or text or effects.download),
            download=effects.download,
            refused=effects.was_refused,
            returns="true" if effects.was_true else None,
        )

    def generalize(self, text: str) -> str:
        for piece in sorted(self._run_specific_texts, key=len, reverse=True):
            text = re.sub(rf"(?<![\w{{]){re.escape(piece)}(?![\w}}])", templates.ANY_TEXT, text)
        return text

    def _path_pattern(self, action: RecordedAction, picks_by_variable: bool) -> str:
        segments = [self._segment_pattern(segment, action) for segment in checked_path(action.effects.url).split("/")]
        if picks_by_variable and not any("{{" in segment for segment in segments) and any(segments):
            segments[max(n for n, segment in enumerate(segments) if segment)] = templates.ANY_TEXT
        return "/".join(segments)

    def _segment_pattern(self, segment: str, action: RecordedAction) -> str:
        """The pattern for a path segment. An id or a slug becomes a wildcard, since it will differ next time."""
        if "{{" in (bound := self.binder.bind_text(templates.escape(segment), action, binds_words=False)):
            return bound
        if segment.isdecimal():
            return templates.ANY_NUMBER
        letters = letters_of(segment)
        slugs = (letters_of(text_of(value)) for value in self.binder.examples.values())
        was_there = segment in checked_path(action.effects.url_before or str(action.value)).split("/")
        is_slug = not was_there and any(len(slug) > 2 and slug in letters for slug in slugs)
        return templates.ANY_TEXT if is_slug or re.search(r"\d", segment) else bound
