"""The schema of a flow file: its variables, and its steps or its script. The manual describes each key."""

import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from tabyard.browser.view.stable_locators import Locator
from tabyard.core import templates

VERSION = 1
_MAX_STEPS = 500
_MAX_CODE_CHARS = 100_000
FLOW_NAME = r"[a-z][a-z0-9_-]{0,63}"

Verb = Literal[
    "open",
    "click",
    "double_click",
    "right_click",
    "hover",
    "type",
    "fill",
    "press",
    "scroll",
    "drag",
    "select_text",
    "insert_text",
    "upload",
    "wait",
    "accept_dialog",
    "dismiss_dialog",
    "switch_tab",
    "close_tab",
    "back",
    "forward",
    "reload",
    "load_login",
    "read_text",
    "read_table",
    "extract",
    "screenshot",
    "evaluate",
    "call_site_tool",
]
READING_VERBS = ("read_text", "read_table", "extract", "screenshot", "evaluate", "call_site_tool")
ENTERING_VERBS = ("type", "fill", "insert_text")
# The steps that may change something at the site. The others move about, wait or read.
ACTING_VERBS = (*ENTERING_VERBS, "click", "double_click", "right_click", "press", "drag", "upload", "accept_dialog")
_OPTIONS_BY_VERB = {
    "open": {"viewport", "new_tab"},
    "click": {"modifiers"},
    "drag": {"side", "by"},
    "wait": {"condition"},
    "read_table": {"headers", "all_pages", "file", "urls"},
    "extract": {"schema"},
    "screenshot": {"full_page", "format"},
    "call_site_tool": {"arguments"},
}
_NEEDS_ELEMENT = ("click", "double_click", "right_click", "hover", "type", "fill", "drag")
_NEEDS_VALUE = (
    "open",
    "press",
    "select_text",
    "insert_text",
    "upload",
    "switch_tab",
    "load_login",
    "evaluate",
    "call_site_tool",
    "wait",
)


def _validate_variable_name(name: str) -> str:
    if not re.fullmatch(templates.VARIABLE_NAME, name) or name == "session":
        raise ValueError("a variable's name has letters, digits and underscores, and is not `session`")
    return name


def _validate_request(request: str) -> str:
    if request and not re.fullmatch(r"[A-Z]+ /.*", request, re.DOTALL):
        raise ValueError("write a method and a path, as in POST /api/orders")
    return request


class _FlowModel(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, validate_by_name=True)


class Variable(_FlowModel):
    type: Literal["string", "number", "boolean", "date"] = "string"
    description: str = ""
    example: str = ""
    default: str | None = None
    # Its value is masked in results.
    secret: bool = False


class Expect(_FlowModel):
    """A step's check. `url` is a pattern for `checked_path` of the page, and `text` one for a part of a line."""

    url: str = ""
    # The path must change, even though the old one also fits the pattern.
    leaves: bool = False
    text: str = ""
    # A pattern for a whole line, cell or name of a control.
    shows: str = ""
    # Like `shows`, for a text that may differ from run to run. Without it the run goes on, but is unchecked.
    may_show: str = ""
    # A method, and a pattern for a path.
    request: Annotated[str, AfterValidator(_validate_request)] = ""
    # It stops a run at a step that does nothing, but confirms no run.
    changed: bool = False
    download: bool = False
    # The site is known to refuse one of the step's requests.
    refused: bool = False
    # What a reading step must give: a pattern for the whole of its text, or any other value as JSON.
    returns: str | None = None

    @property
    def is_about_page(self) -> bool:
        return bool(self.url or self.leaves or self.text or self.shows or self.may_show or self.changed)


def checked_path(url: str) -> str:
    """The part of a URL that a check compares: the path, with the fragment if an app uses that as a route."""
    parts = urlsplit(url)
    route = f"#{parts.fragment.partition('?')[0]}" if parts.fragment.startswith(("/", "!/")) else ""
    return unquote(parts.path + route)


class FlowStep(_FlowModel):
    do: Verb
    element: Locator | None = None
    value: str | list[str] = ""
    to: Locator | None = None
    options: dict[str, Any] = {}
    expect: Expect = Expect()
    output: str = Field("", alias="as")

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        needs_end = self.do == "drag" and "by" not in self.options
        needs = {"element": self.do in _NEEDS_ELEMENT, "value": self.do in _NEEDS_VALUE, "to": needs_end}
        if missing := [key for key, is_needed in needs.items() if is_needed and not getattr(self, key)]:
            raise ValueError(f"{self.do} needs `{missing[0]}`")
        if self.do in ("type", "fill") and "value" not in self.model_fields_set:
            raise ValueError(f"{self.do} needs `value`; '' clears the field")
        if isinstance(self.value, list) and self.do != "fill":
            raise ValueError("only fill takes a list")
        if self.expect.returns is not None and self.do not in READING_VERBS:
            raise ValueError(f"{self.do} reads nothing for `returns` to check")
        if unknown := self.options.keys() - _OPTIONS_BY_VERB.get(self.do, set()):
            raise ValueError(f"{self.do} has no option `{min(unknown)}`")
        if not isinstance(self.options.get("arguments", {}), dict):
            raise ValueError("`arguments` takes names with their values, as in {query: mugs}")
        if not isinstance(self.options.get("modifiers", ""), str):
            raise ValueError("`modifiers` takes names joined by +, as in Control+Shift")
        if self.options.get("side", "before") not in ("before", "after"):
            raise ValueError("`side` is before or after")
        by = self.options.get("by", [0, 0])
        if not isinstance(by, list) or len(by) != 2 or not all(isinstance(each, int | float) for each in by):
            raise ValueError("`by` takes the pixels right and down, as in [120, -40]")
        return self

    @property
    def values(self) -> list[str]:
        return self.value if isinstance(self.value, list) else [self.value]

    @property
    def enters_data(self) -> bool:
        """Whether it fills a field, or acts by a variable."""
        return self.do in ENTERING_VERBS or (self.do in ACTING_VERBS and bool(self.variables(with_check=False)))

    @property
    def awaits_result(self) -> bool:
        """Whether it waits for something to appear."""
        return self.do == "wait" and self.options.get("condition") != "hidden"

    def variables(self, with_check: bool = True) -> set[str]:
        # Code is never a template: a value spliced into it would be run.
        texts = [] if self.do == "evaluate" else list(self.values)
        if with_check:
            expect = self.expect
            texts += [expect.url, expect.text, expect.shows, expect.may_show, expect.request, expect.returns or ""]
        texts += [text for locator in (self.element, self.to) if locator for text in locator.texts()]
        texts += [text for text in self.options.get("arguments", {}).values() if isinstance(text, str)]
        return {name for text in texts for name in templates.variables_in(text)}


class Flow(_FlowModel):
    version: int = VERSION
    name: Annotated[str, Field(pattern=f"^{FLOW_NAME}$")]
    description: str = ""
    variables: dict[Annotated[str, AfterValidator(_validate_variable_name)], Variable] = {}
    secrets: list[Annotated[str, Field(pattern=r"^\w+$")]] = []
    # Whether an uncaught error in a page fails the run.
    fail_on_page_error: bool = False
    steps: Annotated[list[FlowStep], Field(max_length=_MAX_STEPS)] = []
    # A script, as `run` takes it. The variables are its global names.
    code: Annotated[str, Field(max_length=_MAX_CODE_CHARS)] = ""

    @model_validator(mode="after")
    def _has_steps_or_code(self) -> Self:
        if self.steps and self.code:
            raise ValueError("a flow has `steps` or `code`, not both. Remove one")
        if not self.steps and not self.code.strip():
            raise ValueError("`steps` is missing or empty. Give steps, or a script under `code`")
        return self
