"""Tools' JSON schemas in a form that every client takes, and the arguments that some clients send as JSON text."""

import json
from contextlib import suppress
from typing import Any

from tabyard.core.json_types import Json

# Some clients take a schema with no type for a string's.
_ANY_VALUE = [{"type": kind} for kind in ("object", "string", "number", "boolean")] + [{"type": "array", "items": {}}]
_CONTAINERS = {"object": dict, "array": list}


def for_clients(schema: Json) -> Json:
    """Pydantic's schema with no references, and in fewer tokens, since every request to a model carries it."""
    definitions = schema.pop("$defs", {})
    return _compact(_inlined(schema, definitions))


def _inlined(part: Any, definitions: Json) -> Any:
    if isinstance(part, list):
        return [_inlined(item, definitions) for item in part]
    if not isinstance(part, dict):
        return part
    if isinstance(reference := part.get("$ref"), str):
        name = reference.rpartition("/")[2]
        # A model that contains itself is described once.
        found = _inlined(definitions.get(name, {"type": "object"}), definitions | {name: {"type": "object"}})
        return found | {key: value for key, value in part.items() if key != "$ref"}
    inlined = {key: _inlined(value, definitions) for key, value in part.items()}
    # VS Code refuses a tool in which an array has no `items`, as a tuple's has not.
    return {"items": {}} | inlined if "prefixItems" in part else inlined


def _compact(schema: Json) -> Json:
    compact = {
        key: value
        for key, value in schema.items()
        if key != "title" and (key, value) not in (("default", None), ("default", ""))
    }
    if choices := [choice for choice in compact.pop("anyOf", ()) if choice.get("type") != "null"]:
        compact = (choices[0] if len(choices) == 1 else {"anyOf": choices}) | compact
    if not compact.keys() & {"type", "anyOf", "oneOf", "enum", "const"}:
        compact["anyOf"] = _ANY_VALUE
    if "properties" in compact:
        compact["properties"] = {name: _compact(inner) for name, inner in compact["properties"].items()}
    return compact


def decode_json_arguments(schema: Json, arguments: Json) -> Json:
    """The arguments, with each object or list that came as JSON text decoded. Where text is allowed, it stays text."""
    decoded = dict(arguments)
    for name, value in arguments.items():
        wanted = schema.get("properties", {}).get(name, {})
        kinds = [choice.get("type") for choice in wanted.get("anyOf", [wanted])]
        containers = tuple(container for kind, container in _CONTAINERS.items() if kind in kinds)
        if isinstance(value, str) and containers and "string" not in kinds:
            # Validation then says what is wrong with it.
            with suppress(ValueError, RecursionError):
                if isinstance(parsed := json.loads(value), containers):
                    decoded[name] = parsed
    return decoded
