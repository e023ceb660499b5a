"""Renders lines of a snapshot as Markdown."""

import re
from dataclasses import replace
from itertools import groupby, islice

from tabyard.browser.view.hover_controls import shows_on_hover
from tabyard.browser.view.page_model import Box, Cell, Control, Line, Part, Span
from tabyard.browser.view.table_grid import cell_text, split_header
from tabyard.core.untrusted_text import readable

# HTML recommends "language-x". The others are what common highlighters and documentation generators write.
_LANGUAGE_CLASS = re.compile(r"(?:^| )(?:language-|lang-|highlight-(?:source-)?|brush: ?|sourceCode )(\w[\w+#-]{0,29})")
_NO_LANGUAGE = frozenset({"default", "none", "undefined"})
# A highlighter names the language on the code block or on one of its nearest wrappers.
_CODE_WRAPPERS = 3


def to_markdown(lines: list[Line], *, links: bool = False) -> str:
    """With `links`, a link is written as `[text](address)`, and otherwise as its text alone."""
    out: list[str] = []
    previous: Line | None = None
    for container, group in groupby(lines, _container):
        members = list(group)
        if container is None:
            blocks: list[tuple[Line | None, str]] = [(line, _block(line, links)) for line in members]
        else:
            blocks = [(None, _table(members, links) if members[0].row else _code(members))]
        for line, text in blocks:
            if text:
                # List items, and the lines of a paragraph that <br> breaks, stay together.
                tight = (
                    line and previous and (line.box is previous.box or (_list_depth(line) and _list_depth(previous)))
                )
                out += ["\n" if tight else "\n\n", text]
                previous = line
    return readable("".join(out[1:]))


def _container(line: Line) -> Box | None:
    """The table or code block that a line is part of."""
    if line.kind == "pre":
        return next((box for box in reversed(_ancestors(line.box)) if box.tag in ("pre", "code")), line.box)
    return line.box.inside("table") if line.row else None


def _code(lines: list[Line]) -> str:
    texts = ["".join(map(_plain, line.parts)).strip("\n") for line in lines]
    if lines[0].box.parent is None:
        return "\n\n".join(texts)
    code = "\n".join(texts)
    ticks = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{ticks}{_language(lines[0])}\n{code}\n{ticks}" if code.strip() else ""


def _language(line: Line) -> str:
    """The language that the class names of a code block state."""
    boxes = _ancestors(line.box)
    block = _container(line) or line.box
    for box in boxes[: boxes.index(block) + 1 + _CODE_WRAPPERS]:
        # On the page as a whole, "lang-en" is the language of its text.
        is_page = box.tag in ("html", "body", "main", "article")
        if not is_page and (match := _LANGUAGE_CLASS.search(box.classes_and_id.rpartition("#")[0])):
            return "" if match[1] in _NO_LANGUAGE else match[1]
    return ""


def _block(line: Line, links: bool) -> str:
    if len(line.parts) == 1 and isinstance(field := line.parts[0], Control) and "\n" in field.value:
        return "\n".join([field.value, *_cut_marks(field)])
    parts = map(_with_address, line.parts) if links else line.parts
    text = re.sub(" {2,}", " ", "".join(map(_inline, parts))).strip()
    text = re.sub(r"(?<=[^`])`( ?)`(?=[^`])", r"\1", text) if any(isinstance(p, Span) for p in line.parts) else text
    if not text:
        return ""
    if line.is_heading:
        return f"{'#' * int(line.kind[1])} {text}"
    depth = _list_depth(line)
    prefix = "  " * (depth - 1) + line.kind + " " if line.kind else "  " * depth
    return ("> " if any(box.tag == "blockquote" for box in _ancestors(line.box)) else "") + prefix + text


def _cut_marks(field: Control) -> list[str]:
    """The states that say that a value is only a part, such as "(900 characters: get_text shows all)"."""
    return [state.replace(" shows ", " on it shows ") for state in field.states if state.startswith("(")]


def _with_address(part: Part) -> Part:
    """A link whose text is in Markdown's link notation. Any other part is returned as it is."""
    if not isinstance(part, Control) or part.role != "link" or not part.href or part.href.startswith("javascript:"):
        return part
    text = re.sub(r"[\\\[\]]", r"\\\g<0>", part.caption or part.name)
    if not text:
        return part
    address = re.sub(r"[\\<>]", r"\\\g<0>", part.href)
    if re.search(r"[ ()]", address):
        address = f"<{address}>"
    return part._replace(name=f"[{text}]({address})", caption=None)


def _plain(part: Part) -> str:
    return part if isinstance(part, str) else part.name if isinstance(part, Control) else part.text


def _inline(part: Part) -> str:
    if isinstance(part, str):
        return part
    if not isinstance(part, Control):
        return f"`{part.text}`" if part.kind == "code" else ""
    if shows_on_hover(part):
        return ""
    caption = part.name if part.caption is None else part.caption
    if part.role == "link":
        return caption
    if part.role in ("checkbox", "radio", "switch"):
        return f" [{'x' if 'checked' in part.states else ' '}] {part.name} "
    return f" {part.name.rstrip(':')}: {part.value} " if part.value and part.name else f" {part.value or caption} "


def _ancestors(box: Box) -> list[Box]:
    """The box and its nearest ancestors. Their number is limited, so that deep pages take linear time."""
    return list(islice(box.ancestry(), 24))


def _list_depth(line: Line) -> int:
    return sum(box.tag == "li" for box in _ancestors(line.box))


def _table(lines: list[Line], links: bool) -> str:
    titles, headers, body = split_header(lines)
    width = max(len(line.row.slots) for line in lines if line.row)

    def text_of(cell: Cell) -> str:
        return cell_text(replace(cell, parts=tuple(map(_with_address, cell.parts))) if links else cell)

    def written(line: Line) -> str:
        assert line.row
        slots = line.row.slots
        texts = ["" if i and cell is slots[i - 1] else text_of(cell) for i, cell in enumerate(slots)]
        return "| " + " | ".join(text.replace("|", "\\|") for text in texts + [""] * (width - len(slots))) + " |"

    rows = [written(line) for line in headers + body]
    if rows:
        rule = "|" + "---|" * width
        rows[:1] = [rows[0], rule] if headers else ["|" + " |" * width, rule, rows[0]]
    return "\n\n".join(filter(None, [*(line.text().strip() for line in titles), "\n".join(rows)]))
