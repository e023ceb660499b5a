"""Keeps sensitive values out of a flow that is being saved, by putting secret variables in their place."""

import re
from collections.abc import Collection, Iterable
from typing import TypeVar
from urllib.parse import unquote

from tabyard.browser.page.input.unset_secrets import is_placeholder
from tabyard.core import templates
from tabyard.core.redaction.cards_and_keys import Span
from tabyard.core.redaction.redactor import Redactor, is_distinctive
from tabyard.core.redaction.sensitive_names import SensitiveKind, words_in
from tabyard.core.redaction.sensitive_values import kind_of
from tabyard.core.redaction.url_tokens import parameters
from tabyard.core.untrusted_text import redact
from tabyard.features.flows.flow_format import Variable
from tabyard.features.flows.variable_binding import is_whole_variable, template_for
from tabyard.runtime.sessions.recording import RecordedAction

_T = TypeVar("_T")

_KIND_DESCRIPTIONS = {
    SensitiveKind.PASSWORD: "A password",
    SensitiveKind.CARD_NUMBER: "A card number",
    SensitiveKind.CARD_CODE: "A card's security code",
    SensitiveKind.CARD_EXPIRY: "A card's expiry date",
    SensitiveKind.ONE_TIME_CODE: "A one-time code",
    SensitiveKind.PIN: "A PIN",
    SensitiveKind.RECOVERY_CODE: "A recovery code",
    SensitiveKind.KEY: "A key or token",
}


class SecretHider:
    """Finds the sensitive values of a recording in a flow's texts, and collects the variables that replace them."""

    def __init__(self, actions: Iterable[RecordedAction], taken: Collection[str], notes: list[str]) -> None:
        """`taken` has the names of the caller's variables. A sentence for each new variable is added to `notes`."""
        self.variables: dict[str, Variable] = {}
        # Those of the caller's variables that turned out to be a URL's token.
        self.token_variables: set[str] = set()
        self._taken = taken
        self._notes = notes
        self._names: dict[tuple[str, str], str] = {}
        self._redactor = Redactor()
        for action in actions:
            if action.sensitive is SensitiveKind.PASSWORD and action.verb != "press":
                self._redactor.remember_password(str(action.value))
            elif action.sensitive and is_distinctive(str(action.value)):
                self._redactor.remember_sensitive(str(action.value))

    def contains_sensitive(self, text: str) -> bool:
        return any(self._redactor.record_spans(text))

    def masked(self, value: _T) -> _T:
        return self._redactor.redact_record(value)

    def hide_in_text(self, template: str) -> str:
        """The template with a variable in place of each sensitive part."""
        for start, stop in reversed(_merged(self._redactor.record_spans(template))):
            if "{{" not in (part := template[start:stop]):
                variable = self.variable(part, kind_of([], part) or SensitiveKind.KEY)
                template = template[:start] + variable + template[stop:]
        return template

    def variable(self, value: str, kind: SensitiveKind, name: str = "", label: str = "", place: str = "") -> str:
        """Returns `{{name}}` for a value, and declares that secret variable if it is new.

        Short values can be equal by chance, as two digits of a code are, so those are also told apart by `place`.
        """
        key = value, "" if is_distinctive(value) else place or name or label
        if key not in self._names:
            stem = name or kind.value
            names = (f"{stem}_{n}" if n > 1 else stem for n in range(1, len(self.variables) + len(self._taken) + 2))
            free = next(each for each in names if each not in self.variables and each not in self._taken)
            self._names[key] = free
            self.variables[free] = Variable(secret=True, description=self.masked(label.strip(" :*"))[:60])
            self._notes.append(f"{_KIND_DESCRIPTIONS[kind]} is not stored: it became the variable {free}.")
        return template_for(self._names[key])

    def hide_in_url(self, template: str) -> str:
        """The URL with a variable in place of its password and of each of its tokens."""
        names = {span: name for name, span in parameters(template)}
        # The caller's secrets, and the passwords of its other sessions.
        spans = [span for span, name in names.items() if _is_masked(f"?{name}={template[slice(*span)]}")]
        pieces, end = [], 0
        for start, stop in _merged([*spans, *self._redactor.record_spans(template)]):
            is_login = template[stop : stop + 1] == "@" and "/" not in template[:start].replace("://", "")
            user, colon, password = template[start:stop].partition(":")
            if is_login and colon:
                hidden = user + colon + self._hide_url_part(password, SensitiveKind.PASSWORD, "url_password")
            else:
                name = _as_variable_name(names.get((start, stop), ""))
                hidden = self._hide_url_part(template[start:stop], SensitiveKind.KEY, name)
            pieces += [template[end:start], hidden]
            end = stop
        return "".join(pieces) + template[end:]

    def _hide_url_part(self, text: str, kind: SensitiveKind, name: str) -> str:
        if is_whole_variable(text):
            self.token_variables.update(templates.variables_in(text))
            return text
        return text if is_placeholder(text) else self.variable(unquote(text), kind, name)


def _is_masked(text: str) -> bool:
    return redact(text) != text


def _as_variable_name(parameter: str) -> str:
    name = words_in(parameter).replace(" ", "_")[:40]
    return name if re.fullmatch(templates.VARIABLE_NAME, name) and name != "session" else ""


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, stop in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(stop, merged[-1][1])
        else:
            merged.append((start, stop))
    return merged
