"""Builds the data, and keeps account of what is missing and where each value came from."""

from typing import Any

from tabyard.features.extraction.facts import Extraction, Listing, Record
from tabyard.features.extraction.field_filling import Field, Filler
from tabyard.features.extraction.json_ld import LinkedData
from tabyard.features.extraction.schema import Shape
from tabyard.features.extraction.value_parsing import Unreadable

NOTHING: Any = object()


def joined_path(start: str, steps: tuple[str, ...]) -> str:
    return ".".join(filter(None, (start, *steps)))


class Assembly:
    """Builds records and columns into an `Extraction`, falling back on JSON-LD for what is not visible."""

    def __init__(self, result: Extraction, linked: LinkedData) -> None:
        self._result = result
        self._linked = linked
        self._linked_fillers: dict[tuple[Listing, Filler], Filler] = {}

    def record(
        self, shape: Shape, fields: list[Field], filler: Filler, record: Record | None, at: str, given: dict[Field, Any]
    ) -> dict[str, Any]:
        """Builds one object. `given` has the fields that were filled from elsewhere."""
        sources = [(filler, record), *self._linked_source(filler, record)] if record else []
        values = {
            field.path: given[field] if field in given else self._value(field, sources, joined_path(at, field.path))
            for field in fields
        }
        return _nested(shape, values, ())

    def column(self, field: Field, filler: Filler, records: list[Record], at: str) -> list[Any]:
        """Builds a list of scalars. A missing one is null or dropped; its path counts the page's items."""
        values = [self._value(field, [(filler, record)], f"{at}[{n}]") for n, record in enumerate(records)]
        return [None if value is NOTHING else value for value in values if value is not NOTHING or field.shape.nullable]

    def _linked_source(self, visible: Filler, record: Record) -> list[tuple[Filler, Record]]:
        """The JSON-LD record that describes the same thing as a visible one, if there is one."""
        if visible.listing.kind == "JSON-LD":
            return []
        own = self._linked.own
        twin = (own, own.records[0]) if visible.listing.kind == "page" else self._linked.twin(record)
        if not twin:
            return []
        if (key := (twin[0], visible)) not in self._linked_fillers:
            self._linked_fillers[key] = Filler(twin[0], list(visible.matches))
        return [(self._linked_fillers[key], twin[1])]

    def _value(self, field: Field, sources: list[tuple[Filler, Record]], path: str) -> Any:
        reason = ""
        for filler, record in sources:
            if field not in filler.matches:
                continue
            try:
                value, label = filler.read(field, record)
            except Unreadable as error:
                reason = reason or str(error)
                continue
            if filler.listing.kind == "JSON-LD":
                self._result.from_linked_data.append(path)
            elif filler.is_renamed(field):
                self._result.read_as[joined_path("", field.path) or "items"] = label
            return value
        self._result.missing.append(path)
        if reason:
            self._result.reasons[path] = reason
        return NOTHING


def _nested(shape: Shape, values: dict[tuple[str, ...], Any], path: tuple[str, ...]) -> dict[str, Any]:
    data = {}
    for name, inner in shape.properties.items():
        value = (_nested(inner, values, (*path, name)) or NOTHING) if inner.properties else values[(*path, name)]
        if value is not NOTHING or inner.nullable:
            data[name] = None if value is NOTHING else value
    return data
