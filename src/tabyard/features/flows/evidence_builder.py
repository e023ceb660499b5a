"""Builds the checks that show that a flow's work was done: the request that a step sent, and the text it showed."""

import re
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from tabyard.core import templates
from tabyard.core.redaction.redactor import MASK
from tabyard.features.flows.check_builder import CheckBuilder
from tabyard.features.flows.flow_format import ACTING_VERBS, ENTERING_VERBS, READING_VERBS, FlowStep
from tabyard.features.flows.variable_binding import letters_of, text_of
from tabyard.runtime.sessions.recording import RecordedAction, RecordedRequest, RecordedText

# More new texts than this are a page's content, and not its answer to the step.
_MAX_ANSWER_TEXTS = 3
_SLOT = re.compile(r"\{\{.*?\}\}")
_WORD_WITH_DIGITS = re.compile(r"\{\{.*?\}\}|([\w-]*\d[\w-]*)")
_CAPITAL_INSIDE_SENTENCE = re.compile(r"[^.!?\s]\s+(\w)")
_AMOUNT_OR_DATE = re.compile(r"-?\d*[.,]\d+|\d{4}-\d\d-\d\d")


@dataclass
class EvidenceBuilder:
    """Builds the `request`, `shows` and `may_show` of each step. `checks` has built the steps' other checks."""

    checks: CheckBuilder
    actions: list[RecordedAction]
    steps: list[FlowStep]

    def build(self) -> list[FlowStep]:
        acting = [n for n, step in enumerate(self.steps) if step.do in ACTING_VERBS]
        steps = list(self.steps)
        for n in acting:
            # A field's request is a suggestion or a validation, unless nothing comes after it to submit the form.
            if steps[n].do not in ENTERING_VERBS or n == acting[-1]:
                expect = steps[n].expect.model_copy(update=self._evidence(n, is_last=n == acting[-1]))
                if expect.request or expect.shows:
                    expect = expect.model_copy(update={"changed": False})
                steps[n] = steps[n].model_copy(update={"expect": expect})
        return steps

    def _evidence(self, n: int, is_last: bool) -> dict[str, str]:
        expect, request = self.steps[n].expect, self.actions[n].effects.request
        if request and request.is_write:
            return {"request": self._request_pattern(request, n)} | self._text_check(n)
        # An answer to a read may come from the page's own store next time, so it is the last thing to rely on.
        if not is_last or expect.url or expect.download:
            return {}
        if request and not expect.text:
            # What it shows is what it looked up, unless that is just the value.
            texts = {key: text for key, text in self._text_check(n).items() if key == "shows" and not _words_of(text)}
            return {"request": self._request_pattern(request, n)} | texts
        return {} if self._was_saved_before(n) else self._text_check(n)

    def _was_saved_before(self, n: int) -> bool:
        """Whether an earlier step sent all that was entered, so that this one only tidies up."""
        for action, step in zip(self.actions[n::-1], self.steps[n::-1], strict=True):
            if action.effects.request and action.effects.request.is_write:
                return True
            if step.enters_data:
                break
        return False

    def _text_check(self, n: int) -> dict[str, str]:
        effects, expect = self.actions[n].effects, self.steps[n].expect
        # A notice that is only a value would also be found in "Error: VALUE exists".
        if expect.text and (_words_of(expect.text) or not effects.new_texts):
            return {}
        # On another page, a list may have the new item on any of its pages.
        texts = [each for each in effects.new_texts if MASK not in each.text and not (effects.url and each.is_item)]
        patterns = [(each, self._text_pattern(each.text, n)) for each in texts if not self._is_read_later(each, n)]
        is_short = len(effects.new_texts) <= _MAX_ANSWER_TEXTS
        with_variable = [
            pattern
            for each, pattern in patterns
            if templates.variables_in(pattern) and (not _words_of(pattern) or each.is_title or is_short)
        ]
        if sure := [pattern for pattern in with_variable if not _may_hold_a_name(pattern)]:
            return {"shows": sure[0]}
        is_record = templates.ANY_TEXT in expect.url or templates.ANY_NUMBER in expect.url
        if expect.text or is_record or any(step.enters_data for step in self.steps[n + 1 :]):
            return {}
        plain = [
            pattern
            for each, pattern in patterns
            if _words_of(pattern) and not each.is_item and (each.is_title or is_short)
        ]
        return {"may_show": likely[0]} if (likely := with_variable or plain) else {}

    def _is_read_later(self, shown: RecordedText, n: int) -> bool:
        """Whether the text is data that the flow goes on to read, which will be another next time."""
        for action in self.actions[n + 1 :]:
            if action.verb in ACTING_VERBS or action.verb == "open":
                break
            if action.verb == "read_table":
                if shown.is_item:
                    return True
            elif action.verb in READING_VERBS and action.verb != "screenshot":
                name = action.target.locator.name.rstrip("…") if action.target else ""
                if name in shown.text or shown.text in name:
                    return True
        return False

    def _text_pattern(self, text: str, n: int) -> str:
        binder = self.checks.binder
        pattern = self.checks.generalize(binder.bind_text(templates.escape(text), self.actions[n]))
        for name, example in binder.examples.items():
            # A page writes amounts and dates in its own way.
            if not isinstance(example, str) or _AMOUNT_OR_DATE.fullmatch(example):
                is_date = text_of(example).count("-") == 2
                pattern = pattern.replace(f"{{{{{name}}}}}", templates.ANY_TEXT if is_date else templates.ANY_NUMBER)
        return templates.with_any_numbers(_WORD_WITH_DIGITS.sub(_loosened_id, pattern))

    def _request_pattern(self, request: RecordedRequest, n: int) -> str:
        """The method and the path, with a wildcard for each segment that may name a record."""
        own_words = {letters_of(text_of(value)) for value in self.checks.binder.examples.values()}
        for action, step in zip(self.actions[: n + 1], self.steps, strict=False):
            if action.target and step.element and any(map(templates.variables_in, step.element.texts())):
                texts = [piece.text for piece, _ in action.target.row if piece.text != step.element.name]
                own_words |= {letters_of(word) for text in texts for word in (text, *text.split())}
            # What stood for a record in a page's path does so in a request's too.
            seen, patterns = urlsplit(action.effects.url).path.split("/"), step.expect.url.split("/")
            own_words |= {letters_of(unquote(a)) for a, b in zip(seen, patterns, strict=False) if "{{" in b}

        def segment_pattern(segment: str) -> str:
            letters = letters_of(segment)
            is_own = any(word == letters or (len(word) > 3 and word in letters) for word in own_words if word)
            is_id = re.search(r"\d|[a-z][A-Z].*[A-Z]{2}", segment) and not re.fullmatch(r"v\d", segment)
            return templates.ANY_TEXT if is_own or is_id or MASK in segment else templates.escape(segment)

        return f"{request.method} " + "/".join(map(segment_pattern, unquote(urlsplit(request.url).path).split("/")))


def _words_of(pattern: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", _SLOT.sub(" ", pattern))


def _loosened_id(found: re.Match[str]) -> str:
    """A wildcard for a word of letters and digits, such as an order's code."""
    return templates.ANY_TEXT if found[1] and re.search(r"[^\W\d_]", found[1]) else found[0]


def _may_hold_a_name(pattern: str) -> bool:
    """Whether a word of it may belong to this one record, as "Lovelace" does in "{{name}} Lovelace"."""
    return any(letter.isupper() for letter in _CAPITAL_INSIDE_SENTENCE.findall(pattern))
