"""Keeps passwords and other sensitive values out of a script that is being saved."""

import ast
import re
from collections.abc import Collection, Iterator, Mapping

from tabyard.browser.page.input.unset_secrets import is_placeholder
from tabyard.core.redaction.redactor import MASK, Redactor, is_distinctive
from tabyard.core.redaction.sensitive_names import SensitiveKind, kind_of_name
from tabyard.core.redaction.sensitive_values import kind_of, sensitive_spans
from tabyard.errors import InvalidArgument
from tabyard.features.flows.script_flows.parsed_script import ParsedScript, fault, is_text
from tabyard.features.flows.secret_variables import SecretHider
from tabyard.features.flows.variable_binding import Example, text_of
from tabyard.runtime.dispatch.tool_registry import TOOLS

_PLACEHOLDER = re.compile(r"%(\w+)%")
_TYPING_WORDS = re.compile(r"\b(?:type|enter|fill|set|with|as)\b", re.IGNORECASE)
# A shorter value may be a part of the code by chance, so it is looked for only in strings and comments.
_MIN_UNMISTAKABLE_LENGTH = 12
_REFUSAL = (
    "this may hold a password, key or card number, which a flow must not store. "
    'Type "%NAME%" for a secret of the server, or make it a variable and write only its name.'
)


class ScriptSecrets:
    """Replaces a literal that is typed into a sensitive field, and refuses one that may be sensitive anywhere else."""

    def __init__(self, redactor: Redactor, examples: Mapping[str, Example], known: Collection[str]) -> None:
        """`known` are the names of the caller's secrets."""
        self.notes: list[str] = []
        # The names of the secrets that the script types.
        self.needed: set[str] = set()
        self.secret_variables = {
            name
            for name, example in examples.items()
            if not isinstance(example, bool)
            if kind_of([name], text_of(example)) or any(redactor.record_spans(text_of(example)))
        }
        self._redactor = redactor
        self._examples = examples
        self._known = known
        # The values that were replaced, each with what stands for it.
        self._hidden: dict[str, str] = {}

    def hide(self, script: ParsedScript, hider: SecretHider) -> ParsedScript:
        """`hider` collects the new variables."""
        texts: dict[ast.expr, str] = {}
        for selector, value in script.entries():
            labels = _labels(script, selector)
            literal = script.resolve(value)
            is_sure = literal in script.literals and _is_value(literal)
            text = text_of(ast.literal_eval(literal)) if is_sure else ""
            if not (kind := kind_of(labels, text)):
                continue
            if is_sure:
                texts[literal] = self._stand_in(text, kind, labels[0] if labels else "", hider)
                continue
            for origin in script.origins(value):
                if isinstance(origin, ast.Name) and origin.id in self._examples:
                    self.secret_variables.add(origin.id)
                elif is_text(origin) and is_placeholder(origin.value):
                    self.needed.update(_PLACEHOLDER.findall(str(origin.value)))
                elif _is_value(origin) and is_text(origin):
                    raise fault(origin, _REFUSAL)
        script = script.replaced(texts)
        self.needed.update(name for name in _PLACEHOLDER.findall(script.code) if name in self._known)
        self._refuse_by_name(script)
        self._refuse_known_values(script)
        return script

    def masked(self, text: str) -> str:
        """For the flow's description."""
        for value in filter(is_distinctive, self._values()):
            text = text.replace(value, MASK)
        return self._redactor.redact_record(text)

    def _values(self) -> list[str]:
        values = [*self._hidden, *(text_of(self._examples[name]) for name in self.secret_variables)]
        return [value for value in values if value and not is_placeholder(value)]

    def _stand_in(self, text: str, kind: SensitiveKind, label: str, hider: SecretHider) -> str:
        """The expression to write in place of a typed value."""
        if name := next((name for name, example in self._examples.items() if text_of(example) == text), None):
            self.secret_variables.add(name)
            return name
        if kind is not SensitiveKind.PASSWORD:
            self._hidden[text] = hider.variable(text, kind, label=label).strip("{}")
        elif text not in self._hidden:
            passwords = sum(each.startswith('"%') for each in self._hidden.values())
            name = f"PASSWORD_{passwords + 1}" if passwords else "PASSWORD"
            self._hidden[text] = f'"%{name}%"'
            self.needed.add(name)
            self.notes.append(f"A password is not stored: it became %{name}%.")
        return self._hidden[text]

    def _refuse_known_values(self, script: ParsedScript) -> None:
        """Refuses what is sensitive by its looks, or because it was typed as such here or in an earlier call."""
        values = self._values()
        for node in script.nodes:
            if is_text(node) and (node.value in values or self._is_sensitive(str(node.value), values)):
                raise fault(node, _REFUSAL)
        for number, line in enumerate(script.code.split("\n"), 1):
            comment = line.partition("# ")[2] or (line if line.lstrip().startswith("#") else "")
            is_written = any(value in line for value in values if len(value) >= _MIN_UNMISTAKABLE_LENGTH)
            if is_written or any(self._redactor.spans(line)) or self._is_sensitive(comment, values):
                raise InvalidArgument(f"line {number}: {_REFUSAL}")

    def _is_sensitive(self, text: str, values: list[str]) -> bool:
        spans = (*self._redactor.record_spans(text), *sensitive_spans(text))
        parts = (text[start:end] for start, end in spans)
        # A URL's login is one span, with its user.
        if any(not is_placeholder(part.rpartition(":")[2]) and "{" not in part for part in parts):
            return True
        return any(value in text for value in values if is_distinctive(value))

    def _refuse_by_name(self, script: ParsedScript) -> None:
        selectors = [selector for selector, _ in script.entries()]
        selectors += [arguments["selector"] for arguments in script.calls(*TOOLS) if "selector" in arguments]
        # As in `password_field = "css=#pw"`.
        harmless = {origin for selector in selectors for origin in script.origins(selector)}
        for name, value in _named_values(script):
            # Much else than a card expires.
            if kind_of_name(name) in (None, SensitiveKind.CARD_EXPIRY):
                continue
            for origin in script.origins(value):
                if isinstance(origin, ast.Name) and origin.id in self._examples:
                    self.secret_variables.add(origin.id)
                elif is_text(origin) and _is_value(origin) and origin not in harmless:
                    raise fault(origin, _REFUSAL)
        for arguments in script.calls("act"):
            if is_text(action := script.resolve(arguments["action"]) if "action" in arguments else None):
                text = str(action.value)
                if kind_of_name(text) and _TYPING_WORDS.search(text) and not re.search(r"%\w+%|\{\{", text):
                    raise fault(action, _REFUSAL)


def _is_value(node: ast.expr) -> bool:
    """Whether it is a literal that could be a secret."""
    if not isinstance(node, ast.Constant) or not isinstance(node.value, str | int) or isinstance(node.value, bool):
        return False
    return bool(str(node.value).strip()) and not is_placeholder(node.value)


def _labels(script: ParsedScript, selector: ast.expr) -> list[str]:
    """The texts that a selector is made of, those given to `find` included."""
    origins = script.origins(selector)
    names = [value for node in origins if isinstance(node, ast.Name) for value in script.assignments.get(node.id, ())]
    nodes = [*origins, *(node for value in (selector, *names) for node in ast.walk(value))]
    return list(dict.fromkeys(str(node.value).rpartition(" >> ")[2] for node in nodes if is_text(node)))


def _named_values(script: ParsedScript) -> Iterator[tuple[str, ast.expr]]:
    """Each value with the name, key or keyword under which it stands."""
    for name, values in script.assignments.items():
        yield from ((name, value) for value in values)
    for node in script.nodes:
        if isinstance(node, ast.Dict):
            pairs = zip(node.keys, node.values, strict=True)
            yield from ((str(key.value), value) for key, value in pairs if is_text(key))
        elif isinstance(node, ast.keyword) and node.arg:
            yield node.arg, node.value
        elif isinstance(node, ast.Assign):
            keys = (target.slice for target in node.targets if isinstance(target, ast.Subscript))
            yield from ((str(key.value), node.value) for key in keys if is_text(key))
