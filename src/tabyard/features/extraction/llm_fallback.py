"""Asks a model to quote what the rules did not find. Text that the page does not have is refused."""

import json
from contextlib import suppress
from typing import Any

from tabyard.browser.view.main_content import find_main_content
from tabyard.browser.view.markdown import to_markdown
from tabyard.browser.view.page_model import PageSnapshot
from tabyard.core import templates
from tabyard.core.untrusted_text import escape_page_text, fence, quote, shorten
from tabyard.errors import ModelFailed, OverBudget
from tabyard.features.extraction.facts import Extraction
from tabyard.features.extraction.schema import Shape
from tabyard.features.extraction.value_parsing import Unreadable, convert
from tabyard.features.intent.llm.client import InvalidModelOutput, ask_model
from tabyard.features.intent.llm.llm_resolver import NOTATION_PROMPT
from tabyard.runtime.dispatch.dispatcher import ToolCall

_MAX_TEXT = 24_000
ROLE = (
    f"You copy data out of a web page. {NOTATION_PROMPT} "
    "Each value is a stretch of the page's text, letter for letter; use null for what the page does not say."
)


async def complete(call: ToolCall, page: PageSnapshot, instruction: str, shape: Shape, result: Extraction) -> None:
    variables = {name: value for value, name in call.account.variables.items()}
    whole = to_markdown(page.lines)
    text = f"{page.title}\n{whole if len(whole) <= _MAX_TEXT else to_markdown(find_main_content(page))}"
    question = (
        f"{fence(escape_page_text(shorten(text, _MAX_TEXT)))}\nWanted: {instruction or 'what the schema asks for'}"
    )
    try:
        quoted, missing = await ask_model(
            call, ROLE, question, question_schema(shape), lambda answer: accept(answer, shape, text, variables)
        )
    except (ModelFailed, OverBudget) as error:
        result.notes.append(f"The model added nothing: {error.message}")
        return
    result.data, result.missing, taken = merge(result.data, result.missing, quoted, missing)
    for name in taken:
        result.read_as.pop(name, None)
    cut = f" It read the first {_MAX_TEXT} of {len(text)} characters." if len(text) > _MAX_TEXT else ""
    if taken:
        result.notes.append(f"The model quoted from the page: {', '.join(taken)}.{cut}")


def as_quotes(shape: Shape) -> dict[str, Any]:
    """The same structure, with text or null for every value."""
    if shape.kind == "array" and shape.items:
        return {"type": "array", "items": as_quotes(shape.items)}
    if shape.properties:
        inner = {name: as_quotes(part) for name, part in shape.properties.items()}
        return {"type": "object", "properties": inner, "required": list(inner), "additionalProperties": False}
    about = " ".join(filter(None, [shape.title, shape.description]))
    return {"type": ["string", "null"]} | ({"description": about} if about else {})


def question_schema(shape: Shape) -> dict[str, Any]:
    return as_quotes(Shape("object", properties={"data": shape}))


def accept(answer: str, shape: Shape, page_text: str, variables: dict[str, str]) -> tuple[Any, list[str]]:
    """Checks the model's answer against the page. Returns the data, and the paths of what is missing from it."""
    from jsonschema import Draft7Validator

    quoted = json.loads(answer)
    if error := next(Draft7Validator(question_schema(shape)).iter_errors(quoted), None):
        raise InvalidModelOutput(f"at {error.json_path}, {error.message}")
    shown = _folded(page_text)
    missing: list[str] = []

    def read(value: Any, shape: Shape, path: str) -> Any:
        if isinstance(value, list) and shape.items:
            items = [read(item, shape.items, f"{path}[{n}]") for n, item in enumerate(value)]
            if not items:
                missing.append(path or "[]")
            return [item for item in items if item is not None]
        if isinstance(value, dict):
            parts = {
                name: read(value[name], part, f"{path}.{name}".lstrip(".")) for name, part in shape.properties.items()
            }
            return {name: part for name, part in parts.items() if part is not None or shape.properties[name].nullable}
        text = templates.expand(value or "", variables).strip()
        if _folded(text) not in shown:
            raise InvalidModelOutput(f"the page does not say {quote(value, 60)}")
        if text:
            with suppress(Unreadable):
                return convert(text, shape)
        missing.append(path)
        return None

    return read(quoted["data"], shape, ""), missing


def merge(data: Any, missing: list[str], quoted: Any, still_missing: list[str]) -> tuple[Any, list[str], list[str]]:
    """Takes each top field that the model gives more fully. Returns the data, what is missing, and those fields."""

    def under(paths: list[str], name: str) -> list[str]:
        return [path for path in paths if not name or path == name or path.startswith((f"{name}.", f"{name}["))]

    def is_better(name: str, own: Any, other: Any) -> bool:
        if other in (None, []) or not under(missing, name):
            return False
        is_shorter = isinstance(own, list) and len(other) < len(own)
        return not own or (not is_shorter and len(under(still_missing, name)) < len(under(missing, name)))

    if not isinstance(quoted, dict):
        return (quoted, still_missing, ["all"]) if is_better("", data, quoted) else (data, missing, [])
    data = data or {}
    taken = [name for name, value in quoted.items() if is_better(name, data.get(name), value)]
    mended = {path for name in taken for path in under(missing, name)}
    left = [path for path in missing if path not in mended] + [p for name in taken for p in under(still_missing, name)]
    return data | {name: quoted[name] for name in taken}, left, taken


def _folded(text: str) -> str:
    return " ".join(text.split()).casefold()
