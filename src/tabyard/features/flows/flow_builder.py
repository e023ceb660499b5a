"""Makes a flow of a session's trail."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

from tabyard.browser.view.locators import Locator
from tabyard.core import templates
from tabyard.core.quoting import quote
from tabyard.core.redaction.redactor import MASK
from tabyard.core.redaction.sensitive_names import SensitiveKind
from tabyard.core.redaction.sensitive_values import kind_of
from tabyard.errors import InvalidArgument, NotFound
from tabyard.features.flows.flow_format import READING, Flow, FlowStep, Variable
from tabyard.features.flows.secret_variables import SecretHider
from tabyard.features.flows.step_checks import CheckBuilder
from tabyard.features.flows.variable_binding import Binder, Example, is_slot, text_of
from tabyard.runtime.sessions.recording import MOST_STEPS, RecordedAction, Recording

_T = TypeVar("_T")

_SECRET = re.compile(r"%(\w+)%")
_AS_THEY_ARE = ("press", "evaluate", "load_login", "call_site_tool")
_OUTPUTS = {"read_text": "text", "read_table": "table", "extract": "data", "screenshot": "screenshot"}


@dataclass
class FlowBuilder:
    trail: Recording
    first_step: int
    given: Mapping[str, Example]
    known_secrets: frozenset[str]
    remarks: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._build()

    def _build(self) -> None:
        deeds = self._deeds()
        spoken = {name: value for value, name in self.trail.variables.items() if value not in self.given.values()}
        examples = {**spoken, **self.given}
        self._hiding = SecretHider(deeds, examples, self.remarks)
        # Before a check is made of it, which would loosen a key's digits and keep its letters.
        deeds = [replace(deed, aftermath=self._hiding.masked(deed.aftermath)) for deed in deeds]
        self._binder = Binder(examples, deeds)
        self._checks = CheckBuilder(self._binder)
        self._passwords = {str(deed.value) for deed in deeds if deed.is_password}
        self._secrets: dict[str, str] = {}
        self.steps = self._named(list(map(self._step, deeds)))

    def flow(self, name: str, description: str) -> Flow:
        used = {variable for step in self.steps for variable in step.variables(with_check=False)}
        if unused := [variable for variable in self.given if variable not in used]:
            raise NotFound(
                f"no step typed or picked the value of {unused[0]}. Give each variable the value that was used."
            )
        # A variable of `act` that only a check would hold could never be given a value.
        if idle := {variable for step in self.steps for variable in step.variables()} - used:
            self.trail = replace(self.trail, variables={v: n for v, n in self.trail.variables.items() if n not in idle})
            self.remarks.clear()
            self._build()
        variables = {
            each: self._variable(each) for each in self._binder.examples if each in used
        } | self._hiding.variables
        named = {secret for step in self.steps for text in step.values for secret in _SECRET.findall(text)}
        secrets = sorted(named & self.known_secrets | set(self._secrets.values()))
        return Flow(name=name, description=description, variables=variables, secrets=secrets, steps=self.steps)

    def _deeds(self) -> list[RecordedAction]:
        trail = self.trail
        oldest = trail.total - len(trail.deeds) + 1
        if not oldest <= self.first_step <= trail.total:
            kept = f"Give first_step from {oldest} to {trail.total}" if trail.total else "Do the job first"
            raise InvalidArgument(
                f"this session has taken {trail.total} steps, and keeps its last {MOST_STEPS}. {kept}."
            )
        deeds: list[RecordedAction] = []
        for deed in list(trail.deeds)[self.first_step - oldest :]:
            if deed.verb != "click_text":
                deeds.append(deed)
            elif deeds and deeds[-1].target:
                # A select was opened, and then one of its options clicked.
                deeds[-1] = RecordedAction("fill", deeds[-1].target, deed.value)
        # Whoever runs the flow decides when its session ends.
        while deeds and deeds[-1].verb == "close_tab":
            deeds.pop()
        if not deeds:
            raise InvalidArgument("those steps do nothing. Give an earlier first_step.")
        if deeds[0].verb not in ("open", "load_login"):
            self.remarks.append("It opens no page, so it runs only on the page that its session has.")
        return deeds

    def _step(self, deed: RecordedAction) -> FlowStep:
        binder = self._binder
        element, to = (
            self._without_sensitive(binder.locator(each, deed)) if each else None for each in (deed.target, deed.to)
        )
        if element:
            changes = {"dialog": self._checks.without_data(element.dialog)}
            # What is read will be something else next time.
            if deed.verb in READING and element.selector.startswith(("css=", "xpath=")):
                changes["name"] = templates.ANY_TEXT
            element = element.model_copy(update=changes)
        options: dict[str, Any] = dict(deed.options)
        if "arguments" in options:
            options["arguments"] = {
                key: self._argument(deed, key, value) for key, value in options["arguments"].items()
            }
        step = FlowStep.model_validate(
            {"do": deed.verb, "element": element, "value": self._value(deed), "to": to, "options": options}
        )
        if deed.is_in_doubt:
            self.remarks.append(f"A {deed.verb} whose outcome was unknown is kept as a step; check it.")
        if element and (element.nth or (element.selector.startswith("xy=") and not element.row)):
            self.remarks.append(f"Only its position tells {element.role} {quote(element.name, 40)} from others.")
        expect = self._checks.of(deed, step)
        loosened = {key: getattr(expect, key).replace(MASK, templates.ANY_TEXT) for key in ("url", "text")}
        return step.model_copy(update={"expect": expect.model_copy(update=loosened)})

    def _without_sensitive(self, locator: Locator) -> Locator:
        """A row may be known by the key that it shows. A wildcard in its place could pick another row."""
        hide, row = self._hiding.text, locator.row
        texts = {key: hide(getattr(locator, key)) for key in ("name", "within", "dialog", "frame", "selector")}
        cells = {column: hide(text) for column, text in row.items()} if isinstance(row, dict) else [*map(hide, row)]
        return locator.model_copy(update=texts | {"row": cells})

    def _argument(self, deed: RecordedAction, name: str, value: Any) -> Any:
        """Of a site's own tool."""
        bound = self._binder.value(deed, value) if isinstance(value, str) else value
        kind = kind_of([name], str(value)) if isinstance(value, str | int) and not isinstance(value, bool) else None
        if kind and is_slot(str(bound)):
            self._hiding.tokens.update(templates.variables_in(bound))
        elif kind:
            return self._hiding.variable(str(value), kind, label=name)
        return self._masked(bound)

    def _masked(self, value: _T) -> _T:
        """For what no variable can stand in, such as a script."""
        if (masked := self._hiding.masked(value)) != value:
            self.remarks.append(f"A password, card number or token in a step became {MASK}; edit that step.")
        return masked

    def _value(self, deed: RecordedAction) -> str | list[str]:
        if deed.verb == "press" and deed.sensitive:
            return self._hiding.variable(deed.value, deed.sensitive, "character", place=str(id(deed)))
        if deed.verb in _AS_THEY_ARE:
            return self._masked(str(deed.value))
        if deed.verb == "open":
            return self._hiding.address(self._binder.address(deed.value, deed))
        if isinstance(deed.value, list):
            return [self._entry(deed, item) for item in deed.value]
        return self._entry(deed, deed.value) if deed.value != "" else ""

    def _entry(self, deed: RecordedAction, entered: object) -> str:
        value, kind = self._binder.value(deed, entered), deed.sensitive
        if is_slot(value):
            return value
        label = deed.target.locator.name if deed.target else ""
        if not kind:
            return self._hiding.text(value)
        if kind is not SensitiveKind.PASSWORD:
            # A field with no name of its own is still another field.
            return self._hiding.variable(
                str(entered), kind, label=label, place=repr(deed.target and deed.target.locator)
            )
        if deed.verb == "accept_dialog":
            return self._hiding.variable(str(entered), kind, "prompt_password")
        if str(entered) not in self._secrets:
            name = self._secrets[str(entered)] = f"PASSWORD_{len(self._secrets) + 1}" if self._secrets else "PASSWORD"
            self.remarks.append(
                f"A password is not stored: it became %{name}%. "
                f"To run the flow, set TABYARD_SECRET_{name} and TABYARD_ORIGINS_{name}, or make it a variable."
            )
        return f"%{self._secrets[str(entered)]}%"

    def _variable(self, name: str) -> Variable:
        example, deed = self._binder.examples[name], next(iter(self._binder.entered[name]), None)
        field = deed.target.locator if deed and deed.target else None
        kind: Literal["string", "number", "boolean", "date"] = "string"
        if isinstance(example, bool) or (
            deed and isinstance(deed.value, bool) and not (field and field.role == "radio")
        ):
            kind = "boolean"
        elif not isinstance(example, str) or (field and field.role in ("number", "slider")):
            kind = "number"
        elif field and field.role == "date":
            kind = "date"
        is_secret = any(each.sensitive for each in self._binder.entered[name])
        is_secret = is_secret or name in self._hiding.tokens or self._hiding.holds_any(text_of(example))
        shown = "" if is_secret or text_of(example) in self._passwords else text_of(example)
        about = field.name.strip(" :*")[:60] if field else ""
        return Variable(type=kind, description=about, example=shown, secret=is_secret)

    def _named(self, steps: list[FlowStep]) -> list[FlowStep]:
        names: list[str] = []
        for number, step in enumerate(steps):
            if step.do in READING:
                names.append(name := _OUTPUTS.get(step.do, "result"))
                steps[number] = step.model_copy(
                    update={"output": name + f"_{names.count(name)}" * (names.count(name) > 1)}
                )
        return steps
