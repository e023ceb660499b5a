"""The text notation of a view: how controls, lines and regions are written, such as `e7 button "Save"`."""

import re
from collections.abc import Iterable
from itertools import groupby, zip_longest
from urllib.parse import urlsplit

from tabyard.browser.view.page_model import Box, Cell, Control, Line, Part, Row, Span
from tabyard.browser.view.ref_numbers import Refs
from tabyard.core.untrusted_text import count, escape_page_text, quote, shorten

# Text, and controls as placeholders for their refs. A ref is assigned only when its control is really shown.
Fragments = list[str | Control]

_MAX_NAME_LENGTH = 300
_MAX_REPEATED_CELL_LENGTH = 30
_LIKE_A_STATE = re.compile(
    r"\s*(=|\?|of\b|checked|mixed|pressed|selected|current|expanded|collapsed|disabled|readonly|required|invalid"
    r"|password|o(n|ff)\?|level \d|other month)"
)
_WRAPPER_ROLES = frozenset({"menuitem", "tab", "treeitem"})
_HEADED_ROLES = frozenset({"dialog", "navigation", "table", "frame", "menu", "listbox"})


def label(control: Control, refs: Refs) -> str:
    """The ref, role and name by which notices and errors mention a control."""
    return f"{refs.ref_for(control)} {role_and_name(control)}"


def role_and_name(control: Control) -> str:
    return control.role + (f" {quote(control.name, 80)}" if control.name else "")


def write(fragments: Fragments, refs: Refs) -> str:
    return "".join(fragment if isinstance(fragment, str) else refs.ref_for(fragment) for fragment in fragments)


def preview(fragments: Fragments, refs: Refs) -> str:
    """Like `write`, but assigns no refs. It serves to measure text that may never be shown."""
    return "".join(fragment if isinstance(fragment, str) else refs.preview(fragment.key) for fragment in fragments)


def line_fragments(line: Line, base_url: str | None, above: Row | None) -> Fragments:
    """The notation of one line. `base_url` turns link addresses on; `above` is the table row before this one."""
    if line.row:
        fragments = [*_part_fragments(line.parts, base_url), " "] if line.parts else []
        return fragments + _row_fragments(line.row, base_url, above)
    if line.kind == "frame":
        return ["(not loaded, or not answering)"]
    if notice := line.box.inside("alert", "status"):
        prefix = f"{notice.role}:"
    elif line.is_heading:
        prefix = "#" * int(line.kind[1])
    else:
        prefix = "" if line.kind == "pre" else line.kind
    fragments = _part_fragments(line.parts, base_url)
    return [prefix + " ", *fragments] if prefix and not (prefix == "-" and is_bare_controls(line)) else fragments


def is_bare_controls(line: Line) -> bool:
    return line.kind in ("", "-") and all(isinstance(part, Control) or part == " " for part in line.parts)


def has_header_line(region: Box) -> bool:
    """Whether a view introduces this region with a line of its own, such as `e3 dialog "Cookies":`."""
    if region.region and region.role == "group" and region.region.name and region.inside("listbox", "menu"):
        return True
    return region.role in _HEADED_ROLES or region.scroll_percent is not None


def header_line_fragments(region: Box, rows: int) -> Fragments:
    assert region.region
    text = f" {region.role}"
    if region.region.name:
        text += f" {quote(region.region.name)}"
    if region.role == "table":
        text += f", {count(rows, 'row')}"
    if region.scroll_percent is not None:
        text += f", scrolled {region.scroll_percent}%"
    return [region.region, text + ":"]


def _row_fragments(row: Row, base_url: str | None, above: Row | None) -> Fragments:
    spanned = set(above.slots) if above else set()
    fragments: Fragments = []
    previous: Cell | None = None
    for cell in row.slots:
        inner: Fragments = []
        if cell is not previous and len(cell.parts) == 1 and isinstance(icon := cell.parts[0], Span):
            inner = [escape_page_text(icon.text).replace("|", "\\|")]
        elif cell is not previous:
            inner = [
                fragment.replace("|", "\\|") if isinstance(fragment, str) else fragment
                for fragment in _part_fragments(cell.parts, base_url)
            ]
            is_short = len(inner) <= 1 and all(
                isinstance(p, str) and len(p) <= _MAX_REPEATED_CELL_LENGTH for p in inner
            )
            if cell in spanned and not is_short:
                inner = ["^"]
        fragments += [" | " if inner else " |", *inner]
        previous = cell
    while len(fragments) > 1 and fragments[-1] == " |":
        fragments.pop()
    return [str(fragments[0]).lstrip(), *fragments[1:]] if fragments else ["|"]


def _part_fragments(parts: Iterable[Part], base_url: str | None) -> Fragments:
    fragments: Fragments = []
    # Neighbouring text is defused as a whole, or a forgery could be split over two elements.
    text = ""
    after_control = False
    for part in _without_wrappers(list(parts)):
        if not isinstance(part, Control):
            words = part if isinstance(part, str) else f"![{part.text}]" if part.kind == "image" else part.text
            if after_control and not text.strip() and words.strip():
                text = " · " if _LIKE_A_STATE.match(words) else " "
                words = words.lstrip()
            text += words
            continue
        is_link = part.role == "link"
        goes_by_caption = part.role not in ("link", "button", "clickable") or {"on?", "off?"}.intersection(part.states)
        if goes_by_caption and text.strip(" :*") == part.name.strip(" :*"):
            text = " " if fragments else ""
        touches = (text and not text[-1].isspace()) or (fragments and not text)
        if touches and (not is_link or not text):
            text += " "
        fragments.append(escape_page_text(text))
        fragments += _link_fragments(part, base_url) if is_link else _control_fragments(part)
        text = _overflow(part)
        after_control = not is_link
    fragments.append(escape_page_text(text))
    return [fragment for fragment in fragments if fragment]


def _without_wrappers(parts: list[Part]) -> list[Part]:
    """Writes a menu item or tab once if it only wraps a link or button of the same name, and gives that its states."""
    kept: list[Part] = []
    for part in parts:
        at = len(kept) - (2 if kept[-1:] == [" "] else 1)
        outer = kept[at] if at >= 0 else None
        if isinstance(outer, Control) and isinstance(part, Control) and _is_same_thing(outer, part):
            kept[at:] = [part._replace(states=tuple(dict.fromkeys((*outer.states, *part.states))))]
        else:
            kept.append(part)
    return kept


def _is_same_thing(outer: Control, inner: Control) -> bool:
    return outer.role in _WRAPPER_ROLES and inner.role in ("link", "button") and "" != inner.name == outer.name


def _overflow(control: Control) -> str:
    """The end of a very long name, such as a whole card's text, which is written as plain text after the control."""
    return " " + control.name[_name_end(control) :].lstrip() if len(control.name) > _MAX_NAME_LENGTH else ""


def _name_end(control: Control) -> int:
    if len(control.name) <= _MAX_NAME_LENGTH:
        return len(control.name)
    space = control.name.rfind(" ", 60, 120)
    return space if space > 0 else 120


def _link_fragments(link: Control, base_url: str | None) -> Fragments:
    text = escape_page_text(link.name[: _name_end(link)]) or escape_page_text(_last_segment(link.href))
    if not re.fullmatch(r"[^\[\]]*(\[[^\[\]]*\][^\[\]]*)*", text):
        text = re.sub(r"[\[\]]", r"\\\g<0>", text)
    address = "" if base_url is None or not link.href else " " + escape_page_text(_relative(link.href, base_url))
    return [f"[{text}](", link, f"{address})" + "".join(f" {state}" for state in link.states)]


def _control_fragments(control: Control) -> Fragments:
    name = control.name[: _name_end(control)]
    text = f" {control.role}"
    if name or control.role not in ("clickable", "draggable", "row"):
        text += f" {quote(name)}" + ("?" if control.is_name_guessed else "")
    if control.value:
        text += f" = {quote(control.value)}"
    if control.option_count is not None:
        text += f" of {control.option_count}"
    elif control.options is not None:
        text += f" of [{_options_text(control.options, control.option_groups)}]"
    for state in control.states:
        reason = state.removeprefix("invalid: ")
        text += f" {state}" if reason == state else " invalid" + (f" {quote(reason, 160)}" if reason else "")
    return [control, text]


def _options_text(options: tuple[str, ...], groups: tuple[str, ...]) -> str:
    """A select's options, with those of a group written as `"Travel": ["Rail", "Other"]`."""
    pieces = []
    for group, members in groupby(zip_longest(options, groups, fillvalue=""), key=lambda pair: pair[1]):
        names = ", ".join(quote(name) for name, _ in members)
        pieces.append(f"{quote(group)}: [{names}]" if group else names)
    return ", ".join(pieces)


def _last_segment(href: str) -> str:
    """The last segment of a URL's path, which serves as the name of an unnamed link."""
    return shorten(re.split("[?#]", href)[0].rstrip("/").rpartition("/")[2], 24) if href.startswith("http") else ""


def _relative(href: str, base_url: str) -> str:
    origin = "{0.scheme}://{0.netloc}".format(urlsplit(base_url))
    address = href.removeprefix(origin) if href.startswith(origin + "/") else href
    return shorten(address, 500).replace(")", "%29").replace(" ", "%20")
