"""Tools are declared once, as typed functions. Every interface derives its schema or command from here."""

import inspect
import warnings
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, Flag, auto
from functools import cached_property
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from tabyard.browser.page.recorded_targets import TargetLog
from tabyard.browser.page.selector_search import Purpose
from tabyard.core.settings import Settings
from tabyard.errors import InvalidArgument
from tabyard.results import FoundElement, Outcome, Result, View
from tabyard.runtime.dispatch.tool_schemas import for_clients
from tabyard.runtime.sessions.recording import RecordedAction

_Function = TypeVar("_Function", bound=Callable[..., Awaitable[Result]])
Arguments = dict[str, Any]


class Effect(Enum):
    """What a tool can change."""

    READS = "reads"
    # Changes the session or saves a file, but nothing on a site.
    LOCAL = "local"
    WRITES = "writes"


class Needs(Enum):
    """What must be restored after a crash before the tool runs."""

    # Such a tool is never run twice, either.
    NOTHING = "nothing"
    SESSION = "session"
    PAGE = "page"
    # It works through other tools, and each of those restores what it needs.
    STEPS = "steps"


class Trait(Flag):
    """A fact about a call that the pipeline or a gateway acts on, so that neither needs to know tools by name."""

    NONE = 0
    # It changes nothing on the site although its tool can, so it needs no approval.
    ONLY_LOOKS = auto()
    # It goes to another tab, so the current one need not be restored.
    LEAVES_TAB = auto()
    ACCEPTS_DIALOG = auto()
    # The page is expected to change while it runs.
    WAITS = auto()
    # Its reply is data alone, with no room for a notice.
    GIVES_DATA = auto()
    # It reads what an earlier call kept, and not the page.
    CONTINUES = auto()
    # Its reply may repeat a typed value.
    REPEATS_VALUE = auto()
    # It is a tool's own look at the page, which is neither approved nor recorded.
    INTERNAL = auto()
    # It never starts a session. This goes without saying for `Needs.PAGE`.
    NEEDS_OPEN_SESSION = auto()
    # It runs the caller's script, or goes on with the one that is paused. No script may call it.
    RUNS_SCRIPT = auto()
    CLOSES_TABS = auto()
    ENDS_SESSION = auto()
    # A gateway gives a worker only what these allow. The last three take it from the argument `name`.
    OPENS_URL = auto()
    TYPES_SECRETS = auto()
    UPLOADS = auto()
    LOADS_LOGIN = auto()
    SAVES_LOGIN = auto()
    SAVES_FLOW = auto()


@dataclass
class ApprovalTarget:
    """One element of an action and what is to be done to it, as a person is asked about it."""

    # Empty for whatever has the focus.
    selector: str
    purpose: Purpose
    # The question's words for it, with {name} and {value} to fill in.
    phrase: str
    # What is typed or chosen. Only the person who is asked sees it.
    value: Any = None
    # Filling the fields before it may bring it, so it need not be on the page yet.
    may_come_later: bool = False


@dataclass
class SavedTools:
    """Loads the tools that a caller has made: all of them, or one by its name."""

    all: Callable[[Settings, str], list["Tool"]]
    one: Callable[[Settings, str, str], "Tool | None"]


@dataclass
class Tool:
    """A tool's function, and everything that the pipeline needs to know about it."""

    run: Callable[..., Awaitable[Result]]
    tool_set: str
    effect: Effect
    needs: Needs = Needs.PAGE
    # Seconds that these arguments add to the call's deadline.
    extra_seconds: Callable[[Arguments, Settings], float] | None = None
    # Where these two are functions, they may be given arguments that are not valid.
    traits: Trait | Callable[[Arguments], Trait] = Trait.NONE
    # The arguments that hold values to type. Logs mask one unless it was seen to go into an ordinary field.
    typed: Sequence[str] | Callable[[Arguments], Sequence[str]] = ()
    # An argument in plain words, which may hold a password. Logs always mask it.
    instruction: str = ""
    # The elements that a person is asked about, in the order in which the tool finds them.
    approval_targets: Callable[[Arguments], list[ApprovalTarget]] = lambda _: []
    # The step that a saved flow gets for a call, after one for each field that it filled.
    record: Callable[[Arguments, TargetLog], RecordedAction | None] = lambda *_: None
    # For the tool that saves new tools.
    saved_tools: SavedTools | None = None
    # False for a tool that is meant for scripts and programs, so that no model pays for its definition.
    is_listed: bool = True
    # Arguments for a script's call that does not give them. They are not validated, so they may pass a reply's limits.
    in_scripts: Arguments = field(default_factory=dict)
    # For a tool that reads: whether these arguments, valid or not, make it act on the page through other tools.
    acts_if: Callable[[Arguments], bool] | None = None

    def for_call(self, arguments: Arguments) -> "Tool":
        """The tool as the pipeline must treat it in a call with these arguments."""
        if self.acts_if and self.acts_if(arguments):
            return replace(self, effect=Effect.WRITES, needs=Needs.STEPS)
        return self

    def traits_of(self, arguments: Arguments) -> Trait:
        return self.traits if isinstance(self.traits, Trait) else self.traits(arguments)

    def typed_in(self, arguments: Arguments) -> Sequence[str]:
        return self.typed(arguments) if callable(self.typed) else self.typed

    def seconds(self, arguments: Arguments, settings: Settings) -> float:
        return settings.timeout + (self.extra_seconds(arguments, settings) if self.extra_seconds else 0)

    @property
    def name(self) -> str:
        return self.run.__name__

    @property
    def description(self) -> str:
        """The docstring on one line. An example at its end keeps its lines, since it is Python."""
        words, marker, example = inspect.cleandoc(self.run.__doc__ or "").partition("Example:\n")
        return " ".join(words.split()) + (f" {marker}{example}" if marker else "")

    @property
    def result_type(self) -> object:
        return self.run.__annotations__.get("return")

    @property
    def only_acts(self) -> bool:
        """Whether its reply is about what it did and the page that followed, and not something that was asked for."""
        if self.result_type is Outcome or self.effect is Effect.LOCAL:
            return True
        return self.result_type is View and self.effect is Effect.WRITES and self.needs is not Needs.STEPS

    @cached_property
    def parameters(self) -> list[inspect.Parameter]:
        """The arguments that a client gives: not the first, which is the call, nor the keyword-only ones."""
        return [p for p in list(inspect.signature(self.run).parameters.values())[1:] if p.kind is not p.KEYWORD_ONLY]

    @cached_property
    def _model(self) -> type[BaseModel]:
        fields: dict[str, Any] = {
            p.name: (p.annotation, ... if p.default is p.empty else p.default) for p in self.parameters
        }
        with warnings.catch_warnings():
            # An argument called schema hides a deprecated method of pydantic's, which nothing here calls.
            warnings.filterwarnings("ignore", 'Field name "schema"', UserWarning)
            return create_model(self.name, __config__=ConfigDict(extra="forbid", coerce_numbers_to_str=True), **fields)

    @cached_property
    def schema(self) -> dict[str, Any]:
        schema = for_clients(self._model.model_json_schema())
        del schema["additionalProperties"]
        return schema

    def validate(self, arguments: Arguments) -> dict[str, Any]:
        # Some clients send null for each argument that the model left out.
        given = {name: value for name, value in arguments.items() if value is not None}
        try:
            return dict(self._model.model_validate(given))
        except ValidationError as error:
            problems: dict[str, list[str]] = {}
            found = error.errors(include_url=False)
            too_long = {problem["loc"][:1] for problem in found if problem["type"] == "string_too_long"}
            for problem in found:
                # That a long text is no boolean either would only distract.
                if problem["loc"][:1] in too_long and problem["type"] != "string_too_long":
                    continue
                name = str(problem["loc"][0]) if problem["loc"] else "arguments"
                problems.setdefault(name, []).append(_explain(name, problem["type"], problem["msg"]))
            # A value that may be of several types fails once for each.
            causes = "; ".join(", or ".join(dict.fromkeys(reasons)) for reasons in problems.values())
            names = ", ".join(parameter.name for parameter in self.parameters)
            raise InvalidArgument(f"{causes[:600]}. {self.name} takes: {names}.") from None


def with_refs(value: Any) -> Any:
    """An argument in which each element has given way to its ref."""
    if isinstance(value, list):
        return [with_refs(item) for item in value]
    if isinstance(value, dict):
        return {with_refs(key): with_refs(item) for key, item in value.items()}
    return value.ref if isinstance(value, FoundElement) else value


def _explain(name: str, kind: str, message: str) -> str:
    if kind in ("missing", "extra_forbidden"):
        return f"{name[:40]} is {'missing' if kind == 'missing' else 'not an argument'}"
    return f"{name}: {message[0].lower()}{message[1:]}"


TOOLS: dict[str, Tool] = {}


def tool(tool_set: str, effect: Effect, needs: Needs = Needs.PAGE, **facts: Any) -> Callable[[_Function], _Function]:
    """Registers a function as a tool. `facts` are the further fields of `Tool`."""

    def register(run: _Function) -> _Function:
        TOOLS[run.__name__] = Tool(run, tool_set, effect, needs, **facts)
        return run

    return register
