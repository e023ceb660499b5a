"""`App`: a flow's steps as plain methods, and its checks as values to assert."""

import traceback
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, cast

from pydantic import ValidationError

import tabyard.tools  # noqa: F401 (registers them)
from tabyard.core.settings import load_settings
from tabyard.errors import CheckFailed, InvalidArgument, TabyardError
from tabyard.features.flows.flow_files import FlowFile
from tabyard.features.flows.flow_format import Expect, Flow, FlowStep, Variable
from tabyard.features.flows.flow_tool import FlowTool
from tabyard.features.flows.script_flows.variables import variable_for
from tabyard.features.flows.stepwise import StepwiseReplay
from tabyard.features.flows.variable_binding import Example
from tabyard.intent_results import Replayed
from tabyard.interfaces.loop_thread import shared_loop
from tabyard.runtime.dispatch.dispatcher import Dispatcher

_ELEMENT_KEYS = ("row", "within", "dialog", "frame", "nth", "of", "selector")


@dataclass(frozen=True)
class CheckResult:
    """True if a check passed. Otherwise `problem` says what the page did instead, and pytest prints that."""

    problem: str = ""

    def __bool__(self) -> bool:
        return not self.problem

    def __repr__(self) -> str:
        return self.problem or "passed"


class App:
    """A web app in a new browser session, for a `with` block. Other keyword arguments are settings.

    Texts are templates, as in a flow's file. An element is given by its role, its name and a flow's other keys for it.
    """

    def __init__(
        self,
        variables: Mapping[str, Example] | None = None,
        *,
        secret_variables: Mapping[str, str] | None = None,
        fail_on_page_error: bool = False,
        config: str | Path | None = None,
        **settings: Any,
    ) -> None:
        self._settings = load_settings(config, **settings)
        self._values = {**(variables or {}), **(secret_variables or {})}
        self._variables = {name: variable_for(value) for name, value in (variables or {}).items()}
        self._variables |= {name: Variable(secret=True) for name in secret_variables or {}}
        self._fail_on_page_error = fail_on_page_error
        self._replay = StepwiseReplay()
        # The last step, with the checks that it has passed so far.
        self._step: FlowStep | None = None

    def __enter__(self) -> Self:
        self._loop = shared_loop()
        self._dispatcher = Dispatcher(self._settings.model_copy(update={"warm": False}))
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        __tracebackhide__ = True
        try:
            if self._fail_on_page_error and self._step and not error_type:
                self._call(self._replay.tool(self._flow(self._step), lambda replay: replay.check_page_errors()))
        finally:
            self._loop.run(self._dispatcher.close())

    def open(self, url: str, **options: Any) -> None:
        __tracebackhide__ = True
        self.do("open", value=url, **options)

    def click(self, role: str, name: str = "", **keys: Any) -> None:
        __tracebackhide__ = True
        self.do("click", role, name, **keys)

    def fill(self, role: str, name: str, value: str | list[str], **keys: Any) -> None:
        __tracebackhide__ = True
        self.do("fill", role, name, value=value, **keys)

    def evaluate(self, code: str) -> Any:
        __tracebackhide__ = True
        return self.do("evaluate", value=code)

    def do(self, verb: str, role: str = "", name: str = "", *, refused: bool = False, **keys: Any) -> Any:
        """Runs any step of a flow, and returns what it read. `keys` are its `value`, `to`, element keys and options."""
        __tracebackhide__ = True
        fields: dict[str, Any] = {"do": verb, "expect": Expect(refused=refused)}
        if role:
            fields["element"] = {"role": role, "name": name} | _take(keys, *_ELEMENT_KEYS)
        fields |= _take(keys, "value", "to")
        step = self._validated(fields | {"options": keys})
        self._step = None
        result = self._call(self._replay.tool(self._flow(step), lambda replay: replay.run_step(0, step)))
        self._step = step
        for label in result.healed:
            warnings.warn(f"{role} {name!r} was not found, so {verb} used {label}. Update the test.", stacklevel=2)
        return result.data.get(verb)

    def run(self, code: str) -> Replayed:
        """Runs a flow's script, whose `assert` statements are its checks."""
        __tracebackhide__ = True
        # An error names the place of the script in the test's file.
        caller = traceback.extract_stack(limit=2)[0]
        line = caller.lineno or 1
        line_before = line if code.startswith("\n") else line - 1
        code = code.removeprefix("\n")
        flow = Flow(name="test", variables=self._variables, fail_on_page_error=self._fail_on_page_error, code=code)
        self._step = None
        return self._call(FlowTool(FlowFile(flow, Path(caller.filename), [], line_before)))

    def sent(self, request: str) -> CheckResult:
        """Whether the last step sent a request such as `POST /orders`, and the site accepted it."""
        return self._check(request=request)

    def is_at(self, path: str) -> CheckResult:
        return self._check(url=path)

    def left_page(self) -> CheckResult:
        """Whether the last step led to another path."""
        return self._check(leaves=True)

    def says(self, text: str) -> CheckResult:
        """Whether a part of a line matches."""
        return self._check(text=text)

    def shows(self, text: str) -> CheckResult:
        """Whether a whole line, cell or control's name matches."""
        return self._check(shows=text)

    def changed(self) -> CheckResult:
        return self._check(changed=True)

    def downloaded(self) -> CheckResult:
        return self._check(download=True)

    def returned(self, value: str) -> CheckResult:
        """Whether what the last step read fits a pattern, or equals a value that is written as JSON."""
        return self._check(returns=value)

    def _check(self, **keys: Any) -> CheckResult:
        """Adds to the last step's checks, since one may depend on another, and waits for them as a replay does."""
        __tracebackhide__ = True
        if not self._step:
            raise InvalidArgument("a check is about the step before it, and none has passed. Run a step first.")
        fields = self._step.model_dump(exclude_unset=True)
        step = self._validated(fields | {"expect": self._step.expect.model_dump() | keys})
        try:
            self._call(self._replay.tool(self._flow(step), lambda replay: replay.check_last_step(step)))
        except CheckFailed as error:
            return CheckResult(error.message.removeprefix("it was done, but "))
        self._step = step
        return CheckResult()

    def _validated(self, fields: dict[str, Any]) -> FlowStep:
        try:
            step = FlowStep.model_validate(fields)
        except ValidationError as error:
            problem = error.errors()[0]
            parts = [*map(str, problem["loc"]), problem["msg"].removeprefix("Value error, ")]
            raise InvalidArgument(f"{': '.join(parts)}. Correct the step.") from None
        if unknown := step.variables() - self._variables.keys():
            raise InvalidArgument(f"there is no variable {min(unknown)}. Give its value to App.")
        return step

    def _flow(self, step: FlowStep) -> Flow:
        return Flow(name="test", variables=self._variables, fail_on_page_error=self._fail_on_page_error, steps=[step])

    def _call(self, tool: FlowTool) -> Replayed:
        __tracebackhide__ = True
        try:
            return cast(Replayed, self._loop.run(self._dispatcher.call(tool, dict(self._values))))
        except TabyardError as error:
            # The message says it all, and Tabyard's own frames would bury the test's line.
            raise error.with_traceback(None) from None


def _take(keys: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: keys.pop(name) for name in names if name in keys}
