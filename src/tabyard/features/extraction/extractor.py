"""Walks a schema, and takes each part from the listing, record or facts that give it."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from tabyard.browser.view.main_content import find_main_content
from tabyard.browser.view.markdown import to_markdown
from tabyard.browser.view.page_model import Box, ElementKey, PageSnapshot
from tabyard.core.untrusted_text import count, quote
from tabyard.features.extraction import listing_choice
from tabyard.features.extraction.assembly import NOTHING, Assembly, joined_path
from tabyard.features.extraction.facts import Basis, Extraction, Listing, Record
from tabyard.features.extraction.field_filling import Field, Filler, fields_of, plain_record
from tabyard.features.extraction.instruction import (
    PLAIN_WORDS,
    asks_for_computation,
    identifiers,
    records_named,
    select,
)
from tabyard.features.extraction.json_ld import LinkedData
from tabyard.features.extraction.listings import PageFacts
from tabyard.features.extraction.property_names import meaning
from tabyard.features.extraction.schema import Shape
from tabyard.features.extraction.unlabelled_facts import LINK, TEXT, TITLE


def extract_from(
    page: PageSnapshot,
    linked_data: list[Any],
    instruction: str,
    shape: Shape | None,
    within: ElementKey | None,
    whole: Listing | None = None,
) -> Extraction:
    """Extracts from a page and its parsed JSON-LD. `within` is a region, or a control in the listing that is meant.

    `whole` is one of the page's listings with all its rows, gathered by scrolling or paging.
    """
    extractor = _Extractor(page, linked_data, " ".join(instruction.split()), within, whole)
    extractor.result.data = extractor.by_shape(shape) if shape else extractor.without_schema()
    if shape and (unchecked := sorted({keyword for part in shape.walk() for keyword in part.unchecked})):
        extractor.result.notes.append(f"Not checked: {', '.join(unchecked)}.")
    return extractor.result


class _Extractor:
    def __init__(
        self,
        page: PageSnapshot,
        linked_data: list[Any],
        instruction: str,
        within: ElementKey | None,
        whole: Listing | None,
    ) -> None:
        self._whole = whole
        region = next((box for box in page.boxes if box.region and box.region.key == within), None)
        self._page = _narrowed(page, region) if region else page
        self._is_narrowed = region is not None
        self._control = None if region else within
        self._instruction = instruction
        self._linked = LinkedData([] if region else linked_data)
        self.result = Extraction()
        self._assembly = Assembly(self.result, self._linked)

    @cached_property
    def _facts(self) -> PageFacts:
        return PageFacts(self._page)

    @cached_property
    def _listings(self) -> list[Listing]:
        found = [listing for listing in self._facts.listings if not self._control or self._pointed_at(listing)]
        if whole := self._whole:
            found = [whole, *(listing for listing in found if listing.box is not whole.box)]
        return [replace(listing, is_main=True) for listing in found] if self._control or self._is_narrowed else found

    def _pointed_at(self, listing: Listing) -> list[Record]:
        return [
            record
            for record in (listing.records if self._control else ())
            if any(control.key == self._control for line in record.lines for control in line.controls())
        ]

    def without_schema(self) -> Any:
        """Extracts without a schema: the listing that the instruction names, or else the main text."""
        if self._is_narrowed or self._control:
            is_table = self._is_narrowed and all(line.row for line in self._page.lines)
            named = listing_choice.named_by(self._listings, "table" if is_table else self._instruction)
            named = named or listing_choice.named_by(self._listings, "list" if self._control else "")
        else:
            named = listing_choice.named_by(self._listings, self._instruction) if self._instruction else []
        if named:
            self._note_sources(named)
            return [plain_record(named[0], record) for record in self._selected(named[0], "")]
        lines = self._page.lines if self._is_narrowed else find_main_content(self._page)
        if self._instruction and not self._is_narrowed:
            self.result.notes.append("This is the main text, unfiltered. A schema picks values out of it.")
        return to_markdown(lines) or to_markdown(self._page.lines)

    def by_shape(self, shape: Shape) -> Any:
        if shape.kind == "array":
            found = self._list(Field((), shape, (shape.title,)), "")
        elif shape.kind == "object" and not shape.properties:
            self._note_sources([self._facts.own])
            found = plain_record(self._facts.own, self._facts.own.records[0])
        elif shape.kind == "object":
            return self._object(shape)
        else:
            name = shape.title or self._instruction or "value"
            return self._object(Shape("object", properties={name: shape})).get(name)
        if found is NOTHING:
            self.result.missing.append("[]")
            return None if shape.nullable else []
        return found

    def _object(self, shape: Shape) -> dict[str, Any]:
        fields = fields_of(shape)
        singles = [field for field in fields if field.scalar.kind != "object"]
        has_lists = any(field.shape.kind == "array" and field.scalar.kind == "object" for field in fields)
        filler, record = self._subject(singles, may_be_a_row=not has_lists)
        given: dict[Field, Any] = {}
        for field in fields:
            is_stated = field in singles and record and filler.can_read(field, record)
            if field.shape.kind == "array" and not is_stated and filler.listing.kind == "page":
                found = self._list(field, joined_path("", field.path), is_alone=len(fields) == 1)
                if found is not NOTHING:
                    given[field] = found
        if len(given) < len(fields):
            self._note_sources([filler.listing])
        return self._assembly.record(shape, fields, filler, record, "", given)

    def _subject(self, fields: list[Field], may_be_a_row: bool) -> tuple[Filler, Record | None]:
        """The one record that an object describes: a row or card that the instruction names, or else the page."""
        own = Filler(self._facts.own, fields)
        scalars = [field for field in fields if field.shape.kind != "array"]
        if not may_be_a_row or not scalars:
            return own, own.listing.records[0]
        text = "\n".join([self._page.title, *(line.text() for line in self._page.lines)]).casefold()
        if absent := [name for name in identifiers(self._instruction) if name.casefold() not in text]:
            self.result.notes.append(f"Nothing was read, since the page does not show {quote(absent[0], 60)}.")
            return own, None
        stated = sum(own.matches[field].score > 60 for field in scalars)
        fillers = listing_choice.for_fields(self._listings, fields, self._instruction)
        fillers = [filler for filler in fillers if listing_choice.coverage(filler) > stated]
        for filler in fillers:
            listing = filler.listing
            selection = select(listing, self._instruction)
            named = self._pointed_at(listing) or records_named(listing, selection.rest)
            if not (named or selection.applied):
                continue
            kept = set(selection.records)
            records = [record for record in named if record in kept] if named else selection.records
            if len(records) == 1 and not asks_for_computation(selection.rest.replace(" by ", " ")):
                self.result.notes.append(
                    f"This is item {listing.records.index(records[0]) + 1} of {len(listing.records)}."
                )
                return filler, records[0]
            self.result.notes.append(f"{count(len(records), 'item')} could be meant. Name one, or ask for an array.")
            return filler, None
        if fillers and listing_choice.coverage(fillers[0]) > listing_choice.coverage(own):
            listing = fillers[0].listing
            if len(listing.records) == 1:
                return fillers[0], listing.records[0]
            if listing_choice.coverage(fillers[0]) > len(fields) / 2:
                self.result.others.append(listing)
                self.result.notes.append("For one item of a listing, name a value of it; for all, ask for an array.")
        if asks_for_computation(self._instruction):
            self.result.notes.append("No filter or computation was applied.")
        return own, own.listing.records[0]

    def _list(self, field: Field, path: str, is_alone: bool = True) -> Any:
        item, name = field.scalar, field.path[-1] if field.path else field.shape.title
        if item.kind == "array":
            return NOTHING
        if item.kind != "object" and (item.kind != "any" or name):
            return self._scalars(field, name, path, is_alone)
        fields = fields_of(item)
        fillers = listing_choice.for_fields(self._listings, fields, self._instruction, name)
        linked = listing_choice.for_fields(self._linked.listings, fields, self._instruction, name)
        # A row of links has titles too, but is not the list that the data describes.
        if not fillers or (
            linked and listing_choice.coverage(fillers[0]) <= 1 < listing_choice.coverage(linked[0]) - 1
        ):
            fillers = linked
        if not fillers:
            self.result.others += listing_choice.named_by(self._listings, f"list {self._instruction}")[:3]
            return NOTHING
        filler = fillers[0]
        self._note_sources([each.listing for each in fillers])
        records = self._selected(filler.listing, " ".join([name, *(n for each in fields for n in each.names)]))
        if not fields:
            if filler.listing.kind == "JSON-LD":
                self.result.from_linked_data.append(path or "[]")
            return [plain_record(filler.listing, record) for record in records]
        return [self._assembly.record(item, fields, filler, r, f"{path}[{n}]", {}) for n, r in enumerate(records)]

    def _scalars(self, field: Field, name: str, path: str, is_alone: bool) -> Any:
        """One column of a listing, or the items of a list that is named so."""
        asked = " ".join(word for word in self._instruction.split() if not meaning(word) <= PLAIN_WORDS)
        asked = asked.partition(" where ")[0]
        names = tuple(filter(None, [name, field.scalar.title, asked if is_alone else ""]))
        column = Field((name,), field.scalar, names)
        # Beside other fields, a list of tags is this thing's own, and not those of the teasers around it.
        listings = [listing for listing in self._listings if is_alone or listing.kind == "table"]
        fillers = listing_choice.for_fields(listings, [column], self._instruction, name)
        fillers = [filler for filler in fillers if filler.matches[column].labels]
        if not fillers:
            wanted = meaning(" ".join(names)) - PLAIN_WORDS
            for listing in listing_choice.named_by(self._listings, " ".join(["list", *names])):
                context = listing.context if is_alone else ""
                is_meant = wanted & meaning(f"{listing.title} {context}") or not wanted
                columns = [label for label in listing.labels if label.basis is Basis.LABEL]
                if is_meant and (listing.kind == "list" or len(columns) == 1):
                    has_titles = all(TITLE in r.by_label and len(r.lines) > 1 for r in listing.records)
                    label = columns[0] if listing.kind == "table" else TITLE if has_titles else TEXT
                    column = Field((name,), field.scalar, ((LINK if column.is_link else label).text,))
                    fillers = [Filler(listing, [column])]
                    break
        if not fillers:
            return NOTHING
        self._note_sources([filler.listing for filler in fillers])
        records = self._selected(fillers[0].listing, " ".join([name, *column.names[:1]]))
        return self._assembly.column(column, fillers[0], records, path)

    def _selected(self, listing: Listing, field_names: str) -> list[Record]:
        selection = select(listing, self._instruction)
        labels = [label.text for label in listing.labels[:200]]
        explained = PLAIN_WORDS.union(*map(meaning, [listing.title, listing.context, field_names, *labels]))
        is_left = asks_for_computation(selection.rest) or meaning(selection.rest) - explained
        if selection.applied:
            kept = f"Kept {len(selection.records)} of {len(listing.records)} by {', '.join(selection.applied)}."
            self.result.notes.append(f"{kept} Nothing else in the instruction was applied." if is_left else kept)
        elif is_left:
            self.result.notes.append("All items are given, unfiltered and in page order; nothing was computed.")
        return selection.records

    def _note_sources(self, listings: list[Listing]) -> None:
        if listings[0] not in self.result.sources:
            self.result.sources.append(listings[0])
        self.result.others += [listing for listing in listings[1:] if listing.kind == "table" or listing.title]


def _narrowed(page: PageSnapshot, region: Box) -> PageSnapshot:
    return replace(page, lines=[line for line in page.lines if region in line.box.regions])
