"""Facts that the page labels itself: definition lists, fact tables, "Label: value" and form fields."""

import re
from collections.abc import Iterator, Sequence

from tabyard.browser.view.boilerplate import class_and_id_words
from tabyard.browser.view.element_context import FIELD_ROLES, TOGGLE_ROLES
from tabyard.browser.view.page_model import Box, Cell, Control, Line, Part, Span
from tabyard.browser.view.table_grid import cell_text
from tabyard.features.extraction.facts import Basis, Fact, Label, Value

_MAX_LABEL = 50
_MAX_ITEMS = 200
_FIELDS = FIELD_ROLES - {"file"} | TOGGLE_ROLES
_COLON = re.compile(r"([^\W\d_][^:：]{0,49}?) ?(?::(?: |$)|：)(.*)", re.DOTALL)
_SEPARATOR = re.compile(r" [|·•] ")


def value_of(parts: Sequence[Part]) -> Value:
    # A picture beside a link, such as an author's portrait, is no part of the value.
    has_link = any(isinstance(part, Control) and part.role == "link" and part.name for part in parts)
    text = cell_text(Cell(tuple(part for part in parts if not (has_link and _is_image(part)))))
    links = [part for part in parts if isinstance(part, Control) and part.href.startswith(("http", "mailto:", "tel:"))]
    worded = [link for link in links if not link.name.startswith("[")]
    addresses = {link.href for link in worded}
    items = tuple(Value(link.name, link.href) for link in worded) if len(addresses) > 1 else ()
    # Links part a value only if they are all of it.
    is_parted = items and sum(map(str.isalnum, text)) == sum(map(str.isalnum, "".join(link.name for link in links)))
    return Value(text, addresses.pop() if len(addresses) == 1 else "", items if is_parted else ())


def joined(values: Sequence[Value]) -> Value:
    return values[0] if len(values) == 1 else Value(", ".join(value.text for value in values), "", tuple(values))


def is_labelled(text: str) -> bool:
    return bool((found := _COLON.match(text)) and _is_label(found[1]))


def _is_label(text: str) -> bool:
    return 0 < len(text) <= _MAX_LABEL and text.count(" ") < 6 and any(map(str.isalpha, text))


def _is_field(part: Part) -> bool:
    return isinstance(part, Control) and part.role in _FIELDS


def _is_image(part: Part) -> bool:
    return isinstance(part, Span) and part.kind == "image"


def _is_picture(line: Line) -> bool:
    return all(part == " " or _is_image(part) for part in line.parts)


class LabelledFacts:
    """Finds labelled facts among lines. It caches their text, which is read for the page and again for each card."""

    def __init__(self, lines: list[Line]) -> None:
        self.values = {line: Value("") if _is_picture(line) else value_of(line.parts) for line in lines}

    def among(self, lines: list[Line]) -> list[Fact]:
        facts: list[Fact] = []
        section = ""
        for position, line in enumerate(lines):
            text = self.values[line].text
            if line.row:
                filled = [cell for cell in line.row.cells if cell.parts]
                if len(line.row.cells) == 1 and filled and filled[0].header:
                    section = cell_text(filled[0])[:_MAX_LABEL]
                found = list(_in_row(line))
            elif any(map(_is_field, line.parts)):
                found = list(_in_fields(line))
            else:
                found = list(self._in_line(line)) or list(self._above_value(lines, position))
            facts += [Fact(label._replace(section=label.section or section), value) for label, value in found]
            if line.is_heading:
                section = text[:_MAX_LABEL]
        return facts

    def _in_line(self, line: Line) -> Iterator[Fact]:
        value = self.values[line]
        if ":" not in value.text and "：" not in value.text:
            return
        pieces = _SEPARATOR.split(value.text)
        for piece in pieces if sum(map(is_labelled, pieces)) > 1 else [value.text]:
            if (found := _COLON.match(piece)) and _is_label(found[1]) and found[2].strip():
                is_whole = piece == value.text
                yield Fact(Label(found[1]), Value(found[2].strip(), value.href if is_whole else ""))

    def _above_value(self, lines: list[Line], position: int) -> Iterator[Fact]:
        line = lines[position]
        text = self.values[line].text
        label = text.rstrip(":： ")
        if not _is_label(label) or position + 1 == len(lines):
            return
        following = lines[position + 1]
        if _holder(line, "dt"):
            if described := self._run(lines, position + 1, "dd"):
                yield Fact(Label(label), joined(described))
        elif following.row or following.is_heading or not self.values[following].text:
            return
        elif following.kind and not line.kind.endswith(("-", ".")) and (line.is_heading or label != text):
            if items := self._run(lines, position + 1, "li"):
                yield Fact(Label(label, Basis.HEADING if line.is_heading else Basis.LABEL), joined(items))
        elif is_labelled(self.values[following].text) or any(map(_is_field, following.parts)):
            return
        elif (
            label != text
            or line.box.tag == "label"
            or class_and_id_words(line.box.classes_and_id) & {"label", "key", "term"}
        ):
            yield Fact(Label(label), self.values[following])
        elif not line.controls() and _stand_alone(lines, position):
            yield Fact(Label(label, Basis.HEADING), self.values[following])

    def _run(self, lines: list[Line], start: int, tag: str) -> list[Value]:
        """The text of each sibling of this tag, from `start` on."""
        items: dict[Box, list[Value]] = {}
        for position in range(start, len(lines)):
            holder = _holder(lines[position], tag)
            if not holder or holder.parent is not next(iter(items), holder).parent:
                break
            if len(items) > _MAX_ITEMS or position - start > 5 * _MAX_ITEMS:
                return []
            items.setdefault(holder, []).append(self.values[lines[position]])
        return [each[0] if len(each) == 1 else Value(" ".join(v.text for v in each)) for each in items.values()]


def _holder(line: Line, tag: str) -> Box | None:
    box: Box | None = line.box
    for _ in range(4):
        if box is None or box.tag == tag:
            return box
        box = box.parent
    return None


def _holds(outer: Box | None, line: Line) -> bool:
    parent = line.box.parent
    return outer is not None and outer in (line.box, parent, parent and parent.parent)


def _stand_alone(lines: list[Line], position: int) -> bool:
    """Whether a line and the next are a pair: all that one box holds, or a subheading and its one paragraph."""
    line, following = lines[position : position + 2]
    before, after = lines[max(position - 1, 0) : position], lines[position + 2 : position + 3]
    if line.is_heading:
        return line.kind != "h1" and all(other.is_heading or not _holds(line.box.parent, other) for other in after)
    around = line.box if _holds(line.box, following) else line.box.parent
    if line.kind or following.kind or not _holds(around, following):
        return False
    return not any(_holds(around, other) for other in before + after)


def _in_row(line: Line) -> Iterator[Fact]:
    assert line.row
    cells = [cell for cell in line.row.cells if cell.parts] if line.row.section == "tfoot" else line.row.cells
    alternates = all(cell.header != bool(position % 2) for position, cell in enumerate(cells))
    if len(cells) % 2 or not (len(cells) == 2 or alternates) or line.row.section == "thead" or cells[-1].header:
        return
    for name, content in zip(cells[::2], cells[1::2], strict=True):
        label = cell_text(name).strip("•:： ")
        if _is_label(label) and not any(_is_password(part) for part in content.parts):
            yield Fact(Label(label), value_of(content.parts))
        elif not label:
            yield from _in_fields(Line(line.box, "", content.parts))


def _is_password(part: Part) -> bool:
    return isinstance(part, Control) and any(state.startswith("password") for state in part.states)


def _in_fields(line: Line) -> Iterator[Fact]:
    group = line.box.inside("group")
    legend = group.region.name if group and group.region else ""
    for field in line.controls():
        name, is_checked = field.name.strip(":* "), "checked" in field.states
        if field.role == "radio":
            if is_checked and legend:
                yield Fact(Label(legend.strip(":* ")), Value(name))
        elif name and _is_field(field) and not _is_password(field):
            shown = ("[x]" if is_checked else "[ ]") if field.role in TOGGLE_ROLES else field.value
            yield Fact(Label(name, section=legend), Value(shown))
