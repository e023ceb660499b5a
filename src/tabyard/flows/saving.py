"""Makes a flow of a session's trail."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal
from urllib.parse import unquote, urlsplit

from tabyard.errors import InvalidArgument, NotFound
from tabyard.flows.binding import Binder, Example, text_of
from tabyard.flows.format import READING, Expect, Flow, Step, Variable
from tabyard.sessions.trail import MOST_STEPS, Deed, Trail
from tabyard.view import templates
from tabyard.view.quoting import quote

_SECRET = re.compile(r"%(\w+)%")
_AS_THEY_ARE = ("press", "evaluate", "load_login", "call_site_tool")
_OUTPUTS = {"read_text": "text", "read_table": "table", "extract": "data", "screenshot": "screenshot"}


@dataclass
class Draft:
    trail: Trail
    first_step: int
    given: Mapping[str, Example]
    known_secrets: frozenset[str]
    remarks: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        deeds = self._deeds()
        spoken = {name: value for value, name in self.trail.variables.items() if value not in self.given.values()}
        self._binder = Binder({**spoken, **self.given}, deeds)
        self._secrets: dict[str, str] = {}
        # Texts of the rows that variables picked.
        self._data: set[str] = set()
        self._is_varying = False
        self.steps = self._named(list(map(self._step, deeds)))

    def flow(self, name: str, description: str) -> Flow:
        used = {variable for step in self.steps for variable in step.variables(with_check=False)}
        if unused := [variable for variable in self.given if variable not in used]:
            raise NotFound(
                f"no step typed or picked the value of {unused[0]}. Give each variable the value that was used."
            )
        if idle := {variable for step in self.steps for variable in step.variables()} - used:
            self.trail = replace(self.trail, variables={v: n for v, n in self.trail.variables.items() if n not in idle})
            self.remarks.clear()
            self.__post_init__()
        variables = {each: self._variable(each) for each in self._binder.examples if each in used}
        named = {secret for step in self.steps for text in step.values for secret in _SECRET.findall(text)}
        secrets = sorted(named & self.known_secrets | set(self._secrets.values()))
        return Flow(name=name, description=description, variables=variables, secrets=secrets, steps=self.steps)

    def _deeds(self) -> list[Deed]:
        trail = self.trail
        oldest = trail.total - len(trail.deeds) + 1
        if not oldest <= self.first_step <= trail.total:
            kept = f"Give first_step from {oldest} to {trail.total}" if trail.total else "Do the job first"
            raise InvalidArgument(
                f"this session has taken {trail.total} steps, and keeps its last {MOST_STEPS}. {kept}."
            )
        deeds: list[Deed] = []
        for deed in list(trail.deeds)[self.first_step - oldest :]:
            if deed.verb != "click_text":
                deeds.append(deed)
            elif deeds and deeds[-1].target:
                # A select was opened, and then one of its options clicked.
                deeds[-1] = Deed("fill", deeds[-1].target, deed.value)
        # Whoever runs the flow decides when its session ends.
        while deeds and deeds[-1].verb == "close_tab":
            deeds.pop()
        if not deeds:
            raise InvalidArgument("those steps do nothing. Give an earlier first_step.")
        if deeds[0].verb not in ("open", "load_login"):
            self.remarks.append("It opens no page, so it runs only on the page that its session has.")
        return deeds

    def _step(self, deed: Deed) -> Step:
        binder = self._binder
        element, to = (binder.locator(each) if each else None for each in (deed.target, deed.to))
        if element:
            element = element.model_copy(update={"dialog": self._without_data(element.dialog)})
        options: dict[str, Any] = dict(deed.options)
        if "arguments" in options:
            options["arguments"] = {
                key: binder.value(deed, value) if isinstance(value, str) else value
                for key, value in options["arguments"].items()
            }
        step = Step.model_validate(
            {"do": deed.verb, "element": element, "value": self._value(deed), "to": to, "options": options}
        )
        picks = bool(element and any(map(templates.variables_in, element.texts())))
        if picks and deed.target:
            # "Owner: Ada" comes back as "Ada".
            self._data |= {part for piece in deed.target.row for part in (piece.text, *piece.text.split(": ")[1:])}
        self._is_varying |= bool(step.variables())
        if deed.is_in_doubt:
            self.remarks.append(f"A {deed.verb} whose outcome was unknown is kept as a step; check it.")
        if element and (element.nth or element.selector.startswith(("xy=", "css=", "xpath="))):
            self.remarks.append(f"Only its position tells {element.role} {quote(element.name, 40)} from others.")
        return step.model_copy(update={"expect": self._expect(deed, picks)})

    def _value(self, deed: Deed) -> str | list[str]:
        if deed.verb in _AS_THEY_ARE:
            return str(deed.value)
        if deed.verb == "open":
            return self._binder.address(deed.value)
        if isinstance(deed.value, list):
            return [self._binder.value(deed, item) for item in deed.value]
        value = self._binder.value(deed, deed.value) if deed.value != "" else ""
        if not deed.is_password or not value or re.fullmatch(r"\{\{\w+\}\}", value):
            return value
        if deed.value not in self._secrets:
            name = self._secrets[deed.value] = "PASSWORD" + f"_{len(self._secrets) + 1}" * bool(self._secrets)
            self.remarks.append(
                f"A password is not stored: it became %{name}%. "
                f"To run the flow, set TABYARD_SECRET_{name} and TABYARD_ORIGINS_{name}, or make it a variable."
            )
        return f"%{self._secrets[deed.value]}%"

    def _expect(self, deed: Deed, picks: bool) -> Expect:
        after = deed.aftermath
        text = self._binder.text(templates.escape(after.text))
        # A heading may be a record's name, which other values would change.
        if self._is_varying and not after.is_notice and not re.fullmatch(r"\{\{\w+\}\}", text):
            text = ""
        text = self._without_data(text)
        for password in self._secrets:
            text = text.replace(password, templates.ANY_TEXT)
        is_open_ended = deed.verb == "open" and re.fullmatch(r"\{\{\w+\}\}", self._binder.address(deed.value))
        url = self._path(after.url, picks) if after.url and not is_open_ended else ""
        changed = after.changed and not (url or text or after.download)
        return Expect(url=url, text=templates.with_any_numbers(text), changed=changed, download=after.download)

    def _without_data(self, text: str) -> str:
        for piece in sorted(self._data, key=len, reverse=True):
            text = re.sub(rf"(?<![\w{{]){re.escape(piece)}(?![\w}}])", templates.ANY_TEXT, text)
        return text

    def _path(self, url: str, picks: bool) -> str:
        segments = [self._segment(segment) for segment in path_of(url).split("/")]
        if picks and not any("{{" in segment for segment in segments) and any(segments):
            segments[max(n for n, segment in enumerate(segments) if segment)] = templates.ANY_TEXT
        return "/".join(segments)

    def _segment(self, segment: str) -> str:
        """An id or a slug will be another one next time."""
        bound = self._binder.text(templates.escape(segment))
        letters = re.sub(r"[\W_]", "", segment).casefold()
        slugs = (re.sub(r"[\W_]", "", text_of(value)).casefold() for value in self._binder.examples.values())
        is_slug = "{{" not in bound and any(len(slug) > 2 and slug in letters for slug in slugs)
        return templates.ANY_TEXT if is_slug or re.search(r"\d", re.sub(r"\{\{.*?\}\}", "", bound)) else bound

    def _variable(self, name: str) -> Variable:
        example, deed = self._binder.examples[name], self._binder.typed_in.get(name)
        field = deed.target.locator if deed and deed.target else None
        kind: Literal["string", "number", "boolean", "date"] = "string"
        if isinstance(example, bool) or (deed and isinstance(deed.value, bool)):
            kind = "boolean"
        elif not isinstance(example, str) or (field and field.role in ("number", "slider")):
            kind = "number"
        elif field and field.role == "date":
            kind = "date"
        is_secret = bool(deed and deed.is_password)
        about = field.name.strip(" :*")[:60] if field else ""
        return Variable(type=kind, description=about, example="" if is_secret else text_of(example), secret=is_secret)

    def _named(self, steps: list[Step]) -> list[Step]:
        names: list[str] = []
        for number, step in enumerate(steps):
            if step.do in READING:
                names.append(name := _OUTPUTS.get(step.do, "result"))
                steps[number] = step.model_copy(
                    update={"output": name + f"_{names.count(name)}" * (names.count(name) > 1)}
                )
        return steps


def path_of(url: str) -> str:
    """What a check compares: the path, and a fragment that an app uses as one."""
    parts = urlsplit(url)
    return unquote(parts.path + f"#{parts.fragment.partition('?')[0]}" * parts.fragment.startswith(("/", "!/")))
