"""Parses a JSON Schema, or an agent's shorthand for one, into a tree of shapes."""

from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from tabyard.core.untrusted_text import quote
from tabyard.errors import InvalidArgument

_MAX_VALUES = 3000
_MAX_SHAPES = 300
_MAX_DEPTH = 24
_SHORTHAND: dict[str, dict[str, str]] = {
    **{name: {"type": name} for name in ("string", "number", "integer", "boolean", "array", "object")},
    **{name: {"type": "string", "format": name} for name in ("date", "date-time", "uri", "email")},
    "str": {"type": "string"},
    "text": {"type": "string"},
    "float": {"type": "number"},
    "int": {"type": "integer"},
    "bool": {"type": "boolean"},
    "list": {"type": "array"},
    "url": {"type": "string", "format": "uri"},
    "datetime": {"type": "string", "format": "date-time"},
}
_UNCHECKED = frozenset(
    "pattern patternProperties minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength "
    "minItems maxItems uniqueItems prefixItems not if".split()
)
_KEYWORDS = _UNCHECKED | {"type", "title", "description", "format", "default", "examples", "nullable", "required"}
_EXAMPLE = 'Write it like {"type":"object","properties":{"price":{"type":"number"}}}, or {"price":"number"}.'


@dataclass(eq=False)
class Shape:
    """One node of a schema. `kind` is a JSON type or "any"; an object without properties takes all that is labelled."""

    kind: str
    title: str = ""
    description: str = ""
    format: str = ""
    nullable: bool = False
    choices: list[Any] = field(default_factory=list)
    properties: dict[str, "Shape"] = field(default_factory=dict)
    items: "Shape | None" = None
    # Keywords that are not enforced. A pattern is never even compiled, so it cannot hang the server.
    unchecked: frozenset[str] = frozenset()

    def walk(self) -> list["Shape"]:
        inner = [*self.properties.values(), *filter(None, [self.items])]
        return [self, *(shape for child in inner for shape in child.walk())]


def parse_schema(schema: dict[str, Any]) -> Shape:
    # Importing it takes a tenth of a second, which every start would pay.
    from jsonschema import Draft7Validator, FormatChecker, SchemaError

    _refuse_oversized(schema)
    full = _expand(schema)
    try:
        # Draft 7 accepts the usual schemas of later drafts too, but would not look inside their $defs.
        for part in (full, {"definitions": full.get("$defs", {})}):
            Draft7Validator.check_schema(part, format_checker=FormatChecker(formats=()))
    except SchemaError as error:
        place = quote("/".join(map(str, error.absolute_path)), 100)
        cause = min(error.context, key=lambda inner: len(inner.path)).message if error.context else error.message
        raise InvalidArgument(f"the schema is broken at {place}: {cause[:200]}. {_EXAMPLE}") from None
    try:
        return _Reader(full).shape(full, ())
    except (TypeError, AttributeError, ValueError):
        # A $ref can lead to a part that the check above did not take for a schema.
        raise InvalidArgument(f"a $ref in the schema leads to something that is no schema. {_EXAMPLE}") from None


def _refuse_oversized(schema: dict[str, Any]) -> None:
    level: list[Any] = [schema]
    seen = 0
    for _ in range(_MAX_DEPTH):
        holders = [node.values() if isinstance(node, dict) else node for node in level if isinstance(node, dict | list)]
        if (seen := seen + sum(map(len, holders))) > _MAX_VALUES:
            break
        if any(isinstance(node, dict) and any(len(str(key)) > 200 for key in node) for node in level):
            raise InvalidArgument("a name in the schema is longer than 200 characters. Shorten it.")
        if not (level := [inner for holder in holders for inner in holder]):
            return
    raise InvalidArgument(f"the schema has over {_MAX_VALUES} values or {_MAX_DEPTH} levels. Ask for less at a time.")


def _is_schema(node: dict[str, Any]) -> bool:
    """Whether it is JSON Schema and not shorthand, which may well have fields called type, title or items."""
    if node.keys() & {"$ref", "$schema", "$defs", "anyOf", "oneOf", "allOf", "enum", "const"}:
        return True
    if isinstance(node.get("properties"), dict) or node.get("type") in ("object", "array"):
        return True
    names_types = len(node) > 1 and all(isinstance(value, str) and value in _SHORTHAND for value in node.values())
    is_typed = "type" in node and not isinstance(node["type"], dict)
    return is_typed and node.keys() <= _KEYWORDS | {"items"} and (not names_types or "format" in node)


def _expand(node: Any) -> dict[str, Any]:
    if isinstance(node, dict):
        if _is_schema(node):
            return node
        return {"type": "object", "properties": {name: _expand(inner) for name, inner in node.items()}}
    if isinstance(node, list) and len(node) <= 1:
        return {"type": "array", "items": _expand(node[0]) if node else {}}
    if isinstance(node, str):
        if node.endswith("[]") and node[:-2] in _SHORTHAND:
            return _expand([node[:-2]])
        if node.lower() in _SHORTHAND:
            return _SHORTHAND[node.lower()]
        if " " in node:
            return {"type": "string", "description": node}
    raise InvalidArgument(
        f"{quote(str(node), 60)} in the schema is no type. Use string, number, integer, boolean, date or url; "
        'for a list, ["string"] or [{"name":"string"}].'
    )


class _Reader:
    def __init__(self, root: dict[str, Any]) -> None:
        self._root = root
        self._steps = 0

    def shape(self, node: Any, inside: tuple[str, ...], depth: int = 0) -> Shape:
        """The shape of a node. `inside` has the references that led here."""
        self._steps += 1
        if self._steps > _MAX_SHAPES or depth > _MAX_DEPTH:
            raise InvalidArgument(
                f"the schema unfolds to over {_MAX_SHAPES} parts or {_MAX_DEPTH} levels. Ask for less at a time."
            )
        if not isinstance(node, dict):
            return Shape("any")
        own = self._own_shape(node, inside, depth + 1)
        if "$ref" in node:
            _merge(own, self.shape(self._resolve(node["$ref"], inside), (*inside, node["$ref"]), depth + 1))
        for part in node.get("allOf", ()):
            _merge(own, self.shape(part, inside, depth + 1))
        if options := [self.shape(part, inside, depth + 1) for part in node.get("anyOf") or node.get("oneOf") or ()]:
            _merge(own, _one_of(options))
        if own.kind == "array" and own.items is None:
            own.items = Shape("any")
        return own

    def _own_shape(self, node: dict[str, Any], inside: tuple[str, ...], depth: int) -> Shape:
        stated = node.get("type") or ("object" if "properties" in node else "array" if "items" in node else "any")
        shape = _one_of([Shape(kind) for kind in ([stated] if isinstance(stated, str) else stated)])
        choices = node.get("enum", [node["const"]] if "const" in node else [])
        shape.choices = [choice for choice in choices if choice is not None]
        shape.nullable |= None in choices or node.get("nullable") is True
        shape.title, shape.description = node.get("title", "")[:200], node.get("description", "")[:200]
        shape.format, shape.unchecked = node.get("format", ""), _UNCHECKED.intersection(node)
        shape.properties = {name: self.shape(part, inside, depth) for name, part in node.get("properties", {}).items()}
        shape.items = self.shape(node["items"], inside, depth) if "items" in node else None
        return shape

    def _resolve(self, ref: str, inside: tuple[str, ...]) -> Any:
        if ref in inside or ref == "#":
            raise InvalidArgument(f"the schema is recursive at {quote(ref, 80)}. Write out the levels that you need.")
        if not ref.startswith("#/"):
            raise InvalidArgument(f"the $ref {quote(ref, 80)} is not local, and is never fetched. Put it in $defs.")
        node: Any = self._root
        for step in unquote(ref[2:]).split("/"):
            key = step.replace("~1", "/").replace("~0", "~")
            try:
                node = node[int(key) if isinstance(node, list) else key]
            except (LookupError, TypeError, ValueError):
                raise InvalidArgument(f"the $ref {quote(ref, 80)} leads nowhere. Define it in $defs.") from None
        return node


def _one_of(options: list[Shape]) -> Shape:
    """Chooses among alternative types. A string is preferred, since text as shown is always right."""
    real = [option for option in options if option.kind != "null"] or [Shape("any")]
    chosen = next((option for option in real if option.kind == "string" and not option.choices), real[0])
    if all(option.choices for option in real):
        chosen.choices = [choice for option in real for choice in option.choices]
    chosen.nullable = any(option.nullable or option.kind == "null" for option in options)
    return chosen


def _merge(shape: Shape, other: Shape) -> None:
    shape.kind = other.kind if shape.kind == "any" else shape.kind
    shape.title, shape.description = shape.title or other.title, shape.description or other.description
    shape.format, shape.choices = shape.format or other.format, shape.choices or other.choices
    shape.properties, shape.items = other.properties | shape.properties, shape.items or other.items
    shape.nullable |= other.nullable
    shape.unchecked |= other.unchecked
