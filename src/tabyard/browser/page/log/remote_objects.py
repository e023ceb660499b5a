"""Writes the arguments of a console call as text, as the Console standard's formatter does."""

import json
import re

from tabyard.core.json_types import Json

_MAX_PREVIEW_LENGTH = 100
_SPECIFIER = re.compile(r"%[sdifoOc%]")
_EXPANDED_SUBTYPES = (None, "array", "map", "set", "proxy")


def format_arguments(arguments: list[Json], texts: list[str]) -> str:
    """One message. `texts` has each argument as text; the first may place the others with %s, %d, %o and so on."""
    if len(arguments) < 2 or arguments[0]["type"] != "string":
        return " ".join(texts)
    rest = texts[1:]

    def substitute(specifier: re.Match[str]) -> str:
        if specifier[0] == "%%":
            return "%"
        if not rest:
            return specifier[0]
        text = rest.pop(0)
        # V8 has already converted the arguments of %d, %i and %f. That of %c is a style.
        return "" if specifier[0] == "%c" else text

    return " ".join([_SPECIFIER.sub(substitute, texts[0]), *rest])


def format_remote_object(remote: Json) -> str:
    """A value as far as the event that brought it describes it."""
    if "value" in remote:
        return remote["value"] if isinstance(remote["value"], str) else json.dumps(remote["value"])
    preview = remote.get("preview")
    if not preview or remote.get("subtype") not in (None, "array") or remote["type"] != "object":
        return str(remote.get("description", remote["type"]))
    is_array = remote.get("subtype") == "array"
    items = [("" if is_array else f"{item['name']}: ") + _format_property(item) for item in preview["properties"]]
    content = ", ".join([*items, "…"] if preview.get("overflow") else items)
    if is_array:
        return f"[{content}]"
    class_name = remote.get("className", "Object")
    return f"{{{content}}}" if class_name == "Object" else f"{class_name} {{{content}}}"


def needs_expanding(remote: Json) -> bool:
    """Whether it is data of which the event shows only a part."""
    if remote["type"] != "object" or "objectId" not in remote or remote.get("subtype") not in _EXPANDED_SUBTYPES:
        return False
    # The fields of the browser's own objects, such as a Response or an Event, are getters, which only a preview has.
    if remote.get("subtype") is None and remote.get("className", "").endswith(("Response", "Request", "Event")):
        return False
    preview = remote.get("preview")
    if not preview or preview.get("overflow") or remote.get("subtype") not in (None, "array"):
        return True
    return any(
        (item["type"] == "object" and item.get("subtype") != "null") or _is_abbreviated(item.get("value", ""))
        for item in preview["properties"]
    )


def _format_property(item: Json) -> str:
    value = item.get("value") or ("" if item["type"] == "string" else item["type"])
    # The ends of a secret could not be masked once the browser has cut out its middle.
    if _is_abbreviated(value):
        return "…"
    return json.dumps(value, ensure_ascii=False) if item["type"] == "string" else str(value)


def _is_abbreviated(previewed: str) -> bool:
    return len(previewed) >= _MAX_PREVIEW_LENGTH and "…" in previewed
