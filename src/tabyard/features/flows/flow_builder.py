"""Builds a flow from a session's recording, for `save_flow`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

from tabyard.browser.page.recorded_targets import RecordedTarget
from tabyard.browser.page.selector_syntax import split_chain
from tabyard.browser.view.stable_locators import Locator
from tabyard.core import templates
from tabyard.core.redaction.redactor import MASK
from tabyard.core.redaction.sensitive_names import SensitiveKind
from tabyard.core.redaction.sensitive_values import kind_of
from tabyard.core.untrusted_text import quote
from tabyard.errors import InvalidArgument, NotFound
from tabyard.features.flows.check_builder import CheckBuilder
from tabyard.features.flows.confirmation import unconfirmed_step
from tabyard.features.flows.evidence_builder import EvidenceBuilder
from tabyard.features.flows.flow_format import READING_VERBS, Flow, FlowStep, Variable
from tabyard.features.flows.secret_variables import SecretHider
from tabyard.features.flows.variable_binding import Example, VariableBinder, is_whole_variable, text_of
from tabyard.runtime.sessions.recording import MAX_ACTIONS, RecordedAction, Recording

_T = TypeVar("_T")

_SECRET_PLACEHOLDER = re.compile(r"%(\w+)%")
_VERBS_WITHOUT_VARIABLES = ("press", "evaluate", "load_login", "call_site_tool")
_OUTPUT_NAMES = {"read_text": "text", "read_table": "table", "extract": "data", "screenshot": "screenshot"}


@dataclass
class FlowBuilder:
    """Turns recorded actions into steps, with variables in place of the given values and of sensitive ones."""

    recording: Recording
    first_step: int
    # The value that each of the caller's variables had in the recording.
    given: Mapping[str, Example]
    known_secrets: frozenset[str]
    # Sentences for the reply, about what the caller should check or set.
    notes: list[str] = field(default_factory=list)

    def _build_steps(self) -> None:
        actions = self._selected_actions()
        from_act = {name: value for value, name in self.recording.variables.items() if value not in self.given.values()}
        examples = {**from_act, **self.given}
        self._hider = SecretHider(actions, examples, self.notes)
        # Masked before checks are built, since a check would generalize a key's digits and keep its letters.
        actions = [replace(action, effects=self._hider.masked(action.effects)) for action in actions]
        self._binder = VariableBinder(examples, actions)
        self._checks = CheckBuilder(self._binder)
        self._sensitive_values = {str(action.value) for action in actions if action.sensitive}
        self._secret_names: dict[str, str] = {}
        steps = list(map(self._step, actions))
        self._steps = self._with_output_names(EvidenceBuilder(self._checks, actions, steps).build())

    def build(self, name: str, description: str) -> Flow:
        self._build_steps()
        used = {variable for step in self._steps for variable in step.variables(with_check=False)}
        if unused := [variable for variable in self.given if variable not in used]:
            raise NotFound(
                f"no step typed or picked the value of {unused[0]}. Give each variable the value that was used."
            )
        # A variable of `act` that only a check would hold could never be given a value.
        if only_in_checks := {variable for step in self._steps for variable in step.variables()} - used:
            kept = {value: each for value, each in self.recording.variables.items() if each not in only_in_checks}
            self.recording = replace(self.recording, variables=kept)
            self.notes.clear()
            self._build_steps()
        variables = {each: self._variable(each) for each in self._binder.examples if each in used}
        variables |= self._hider.variables
        named = {secret for step in self._steps for text in step.values for secret in _SECRET_PLACEHOLDER.findall(text)}
        secrets = sorted(named & self.known_secrets | set(self._secret_names.values()))
        if (index := unconfirmed_step(self._steps)) is not None:
            self.notes.append(
                f"Step {self.first_step + index} caused no request or text to check, so a run will be unchecked. "
                "If the page shows the result, wait for that and save again."
            )
        return Flow(name=name, description=description, variables=variables, secrets=secrets, steps=self._steps)

    def _selected_actions(self) -> list[RecordedAction]:
        recording = self.recording
        oldest = recording.total - len(recording.actions) + 1
        if not oldest <= self.first_step <= recording.total:
            advice = f"Give first_step from {oldest} to {recording.total}" if recording.total else "Do the job first"
            raise InvalidArgument(
                f"this session has taken {recording.total} steps, and keeps its last {MAX_ACTIONS}. {advice}."
            )
        actions: list[RecordedAction] = []
        for action in list(recording.actions)[self.first_step - oldest :]:
            if action.verb != "click_text":
                actions.append(action)
            elif actions and actions[-1].target:
                # A select was opened, and then one of its options clicked.
                actions[-1] = RecordedAction("fill", actions[-1].target, action.value)
        # Whoever runs the flow decides when its session ends.
        while actions and actions[-1].verb == "close_tab":
            actions.pop()
        if not actions:
            raise InvalidArgument("those steps do nothing. Give an earlier first_step.")
        if actions[0].verb not in ("open", "load_login"):
            self.notes.append("It opens no page, so it runs only on the page that its session has.")
        return actions

    def _step(self, action: RecordedAction) -> FlowStep:
        element = self._locator(action.target, action) if action.target else None
        to = self._locator(action.to, action) if action.to else None
        if element:
            changes = {"dialog": self._checks.generalize(element.dialog)}
            # What is read will be something else next time.
            if action.verb in READING_VERBS and split_chain(element.selector)[-1].startswith(("css=", "xpath=")):
                changes["name"] = templates.ANY_TEXT
            element = element.model_copy(update=changes)
        options: dict[str, Any] = dict(action.options)
        if "arguments" in options:
            options["arguments"] = {
                key: self._site_tool_argument(action, key, value) for key, value in options["arguments"].items()
            }
        step = FlowStep.model_validate(
            {"do": action.verb, "element": element, "value": self._value(action), "to": to, "options": options}
        )
        if action.is_outcome_unknown:
            self.notes.append(f"A {action.verb} whose outcome was unknown is kept as a step; check it.")
        if element and (element.nth or (element.selector.startswith("xy=") and not element.row)):
            self.notes.append(f"Only its position tells {element.role} {quote(element.name, 40)} from others.")
        expect = self._checks.build(action, step)
        if expect.returns:
            self.notes.append("An evaluate step that gave true is a check: a run fails if it gives anything else.")
        loosened = {key: getattr(expect, key).replace(MASK, templates.ANY_TEXT) for key in ("url", "text")}
        return step.model_copy(update={"expect": expect.model_copy(update=loosened)})

    def _locator(self, target: RecordedTarget, action: RecordedAction) -> Locator:
        """A sensitive text, such as the key that a row shows, becomes a variable: a wildcard could pick another row."""
        locator = self._binder.bind_locator(target, action)
        hide, row = self._hider.hide_in_text, locator.row
        texts = {key: hide(getattr(locator, key)) for key in ("name", "within", "dialog", "frame", "selector")}
        cells = {column: hide(text) for column, text in row.items()} if isinstance(row, dict) else [*map(hide, row)]
        return locator.model_copy(update=texts | {"row": cells})

    def _site_tool_argument(self, action: RecordedAction, name: str, value: Any) -> Any:
        bound = self._binder.bind_value(action, value) if isinstance(value, str) else value
        kind = kind_of([name], str(value)) if isinstance(value, str | int) and not isinstance(value, bool) else None
        if kind and is_whole_variable(str(bound)):
            self._hider.token_variables.update(templates.variables_in(bound))
        elif kind:
            return self._hider.variable(str(value), kind, label=name)
        return self._masked(bound)

    def _masked(self, value: _T) -> _T:
        """Masks sensitive values where no variable can stand, as in a script."""
        if (masked := self._hider.masked(value)) != value:
            self.notes.append(f"A password, card number or token in a step became {MASK}; edit that step.")
        return masked

    def _value(self, action: RecordedAction) -> str | list[str]:
        if action.verb == "press" and action.sensitive:
            return self._hider.variable(action.value, action.sensitive, "character", place=str(id(action)))
        if action.verb in _VERBS_WITHOUT_VARIABLES:
            return self._masked(str(action.value))
        if action.verb == "open":
            return self._hider.hide_in_url(self._binder.bind_url(action.value, action))
        if isinstance(action.value, list):
            return [self._entered_value(action, item) for item in action.value]
        return self._entered_value(action, action.value) if action.value != "" else ""

    def _entered_value(self, action: RecordedAction, entered: object) -> str:
        value = self._binder.bind_value(action, entered)
        kind = action.sensitive
        if is_whole_variable(value):
            return value
        label = action.target.locator.name if action.target else ""
        if not kind:
            return self._hider.hide_in_text(value)
        if kind is not SensitiveKind.PASSWORD:
            # A field with no name of its own is still another field.
            place = repr(action.target and action.target.locator)
            return self._hider.variable(str(entered), kind, label=label, place=place)
        if action.verb == "accept_dialog":
            return self._hider.variable(str(entered), kind, "prompt_password")
        if str(entered) not in self._secret_names:
            name = f"PASSWORD_{len(self._secret_names) + 1}" if self._secret_names else "PASSWORD"
            self._secret_names[str(entered)] = name
            self.notes.append(
                f"A password is not stored: it became %{name}%. "
                f"To run the flow, set TABYARD_SECRET_{name} and TABYARD_ORIGINS_{name}, or make it a variable."
            )
        return f"%{self._secret_names[str(entered)]}%"

    def _variable(self, name: str) -> Variable:
        example = self._binder.examples[name]
        action = next(iter(self._binder.entered_by[name]), None)
        is_ticked = action is not None and isinstance(action.value, bool)
        locator = action.target.locator if action and action.target else None
        kind: Literal["string", "number", "boolean", "date"] = "string"
        if isinstance(example, bool) or (is_ticked and not (locator and locator.role == "radio")):
            kind = "boolean"
        elif not isinstance(example, str) or (locator and locator.role in ("number", "slider")):
            kind = "number"
        elif locator and locator.role == "date":
            kind = "date"
        is_secret = any(each.sensitive for each in self._binder.entered_by[name])
        is_secret = is_secret or name in self._hider.token_variables or self._hider.contains_sensitive(text_of(example))
        shown = "" if is_secret or text_of(example) in self._sensitive_values else text_of(example)
        description = locator.name.strip(" :*")[:60] if locator else ""
        return Variable(type=kind, description=description, example=shown, secret=is_secret)

    def _with_output_names(self, steps: list[FlowStep]) -> list[FlowStep]:
        names: list[str] = []
        for number, step in enumerate(steps):
            if step.do in READING_VERBS:
                names.append(name := _OUTPUT_NAMES.get(step.do, "result"))
                uses = names.count(name)
                steps[number] = step.model_copy(update={"output": f"{name}_{uses}" if uses > 1 else name})
        return steps
