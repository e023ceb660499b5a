"""Finds what a page says about the rest of a table or list: its pager or "load more" control, and its stated total."""

import re
from dataclasses import dataclass, field
from itertools import islice, pairwise, takewhile
from typing import NamedTuple
from urllib.parse import urlsplit

from tabyard.browser.view.page_model import Control, Line, PageSnapshot

_LINES_BEFORE = 25
_LINES_AFTER = 30
_SHORT_LINE = 200
# "Show more" is about the rows only right under them.
_LINES_TO_MORE = 4
# Footers and the like, which a stated total does not count.
_OTHER_ROWS = 2
_PRESSABLE = ("link", "button", "clickable", "menuitem")
_ARROWS = " <>«»‹›←→⟨⟩❮❯◀▶.…"
_ARROW_WORDS = dict.fromkeys(">›→⟩❯▶", "right") | dict.fromkeys("<‹←⟨❮◀", "left")
_NUMBER = r"\d{1,3}(?:[,.\u202f\xa0']\d{3})+|\d+"
_OF = r"(?:of|out of|von|sur|de|di|van|av|z|из|/)"


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_NEXT_PAGE = _pattern(
    r"((go to )?(the )?next (page|\d+( \w+)?|results)|older (posts|entries)|nächste seite|page suivante|"
    r"(página siguiente|siguiente página)|pagina successiva|próxima página|volgende pagina|следующая страница|"
    r"下一页|下一頁|次のページ)"
)
_NEXT = _pattern(
    r"next|older|weiter|nächste|suivante?|siguiente|successiv[ao]|avanti|próxim[ao]|volgende|nästa|następna|далее|次へ|다음|"
    r"(chevron|arrow|angle|caret)?[ _-]?right|navigate[ _]next"
)
_PREVIOUS = _pattern(
    r"(go to )?(the )?(prev|previous)( page)?|newer( posts| entries)?|zurück|vorherige( seite)?|(page )?précédente?|"
    r"(página )?anterior|precedente|vorige|назад|上一页|前へ|이전|(chevron|arrow|angle|caret)?[ _-]?left"
)
_FIRST = _pattern(r"(go to )?(the )?first( page)?")
_LOAD_MORE = _pattern(
    r"load (\d+ )?(more|older)( \w+){0,2}|(show|view|see) (\d+ more( \w+)?|more (results|rows|items|entries))|"
    r"more (results|rows|items|entries)|(mehr|weitere( \w+)?) laden|charger plus|cargar más|加载更多"
)
_MORE = _pattern(r"more|(show|view|see) more( \w+)?|mehr anzeigen|(voir|afficher) plus|(ver|mostrar) más|もっと見る")
_PAGE_NUMBER = _pattern(r"(?:go to )?(?:page )?(\d{1,6})(?:,? \(?current(?: page)?\)?)?")
_PAGER_HINT = _pattern(r"pagina|pager|paging|page-?(nav|numbers|links)|load-?_?more")
_OTHER_SEQUENCE = _pattern(r"carousel|slider|slide\b|wizard|stepper|calendar|\bstep \d")
_STEP = _pattern(r"\bstep \d")
_RANGE = _pattern(
    rf"(?<![\d/.-])({_NUMBER}) ?(?:-|–|—|to|bis|à|a) ?({_NUMBER})(?: \w+)? {_OF} (about |over )?({_NUMBER})"
)
_SHOWN_OF = _pattern(
    rf"(?:showing|displaying|viewing|viewed|loaded) (?:{_NUMBER})(?: \w+)? {_OF} ({_NUMBER})|"
    rf"^(?:{_NUMBER}) {_OF} ({_NUMBER}) (?!.*select)[a-z]+s\b"
)
_PAGE_OF = _pattern(rf"\b(?:page|seite|página|pagina) +(\d+) *{_OF} *({_NUMBER})")
_COUNT = _pattern(
    rf"^(?:about |found |total:? |showing )?({_NUMBER}) (?:total )?(?:rows|results|entries|records|items)\b"
)
_COUNT_IN_PAGER = _pattern(rf"(?<![\d,.])({_NUMBER}) (?!per\b|pages\b)[^\W\d]{{3,}}(?: [^\W\d]+)?$")


@dataclass
class Pager:
    """What stands around a table or list. It is empty if nothing there speaks of further rows."""

    # Leads to the next page, or loads more rows.
    next: Control | None = None
    # Leads to the first page, or towards it.
    back: Control | None = None
    # It reads like `next`, but nothing shows that it is about these rows. It is never pressed.
    doubtful: Control | None = None
    has_controls: bool = False
    has_earlier_pages: bool = False
    # Whether numbers say that later pages exist.
    has_later_pages: bool = False
    total: int | None = None
    # Whether the total is stated as that of a range, as in "1-10 of 23", and so is surely about these rows.
    is_total_exact: bool = False
    # The table's own rows that only hold these controls.
    lines: set[Line] = field(default_factory=set)


class _PageNumber(NamedTuple):
    number: int
    control: Control | None
    line: Line


def find_pager(page: PageSnapshot, first: int, last: int, rows_shown: int) -> Pager:
    """The pager of the rows that lie between two of the page's lines."""
    lines = _lines_around(page.lines, first, last)
    pager = Pager()
    texts = [text for line in lines if len(text := " ".join(line.text().split())) <= _SHORT_LINE]
    position = _read_totals(pager, texts, rows_shown)
    numbers = _page_numbers(lines, page.url)
    if numbers and pager.total is None:
        counts = (_COUNT_IN_PAGER.search(text) for text in _texts_after(numbers[-1].line, lines))
        pager.total = next((_integer(found[1]) for found in counts if found), None)
    has_numbers = bool(numbers or position) or (pager.total or 0) > rows_shown
    controls = [(control, line) for line in lines for control in line.controls() if control.role in _PRESSABLE]
    right_under = set(page.lines[last : last + 1 + _LINES_TO_MORE])
    controls = [(each, line) for each, line in controls if line in right_under or not _MORE.fullmatch(_label(each))]
    is_in_wizard = not has_numbers and any(map(_STEP.search, texts))
    _read_named_controls(pager, controls, page.url, has_numbers, is_in_wizard)
    _read_page_numbers(pager, numbers)
    if position:
        pager.has_earlier_pages, pager.has_later_pages = position
        if not pager.has_later_pages:
            pager.next = pager.doubtful = None
    if not pager.has_earlier_pages:
        pager.back = None
    return pager


def _lines_around(lines: list[Line], first: int, last: int) -> list[Line]:
    """The lines after the rows and then those before, without any that are nearer to another table."""
    depth = {box: n for n, box in enumerate(lines[first].box.ancestry())}

    def up_to_other_table(side: list[Line]) -> list[Line]:
        other = next((n for n, line in enumerate(side) if line.row), None)
        if other is None:
            return side
        theirs = set(side[other].box.ancestry()) - depth.keys()
        return [line for line in side[:other] if theirs.isdisjoint(line.box.ancestry())]

    def distance(line: Line) -> int:
        return next((depth[box] for box in line.box.ancestry() if box in depth), len(depth))

    after = up_to_other_table(lines[last + 1 : last + 1 + _LINES_AFTER])
    # A heading begins another section, whose "Load more" is its own.
    after = list(takewhile(lambda line: not line.is_heading or _PAGER_HINT.search(line.text()), after))
    earlier = lines[max(first - _LINES_BEFORE, 0) : first]
    before = up_to_other_table(earlier[::-1])[::-1]
    if any(line.row for line in earlier):
        # Between two tables, a pager is that of the one above it, unless a heading or a box says otherwise.
        other = next(line for line in reversed(earlier) if line.row)
        heading = next((n for n, line in enumerate(before) if line.is_heading), len(before))
        before = [line for n, line in enumerate(before) if n > heading or distance(line) < distance(other)]
    inside = [line for line in lines[max(first, last - 1) : last + 1] if _is_footer_row(line)]
    regions = lines[first].box.regions
    around = [*inside, *after, *before]
    return [line for line in around if line.box.inside("header", "aside", "menu", "dialog") in (None, *regions)]


def _is_footer_row(line: Line) -> bool:
    return bool(line.row and (line.row.section == "tfoot" or len(line.row.cells) == 1 < len(line.row.slots)))


def _integer(text: str) -> int:
    return int(re.sub(r"\D", "", text))


def _read_totals(pager: Pager, texts: list[str], rows_shown: int) -> tuple[bool, bool] | None:
    """Notes the stated total. Returns whether there are earlier and later pages, if the page says where it is."""
    for found in filter(None, map(_RANGE.search, texts)):
        start, end, total = (_integer(found[n]) for n in (1, 2, 4))
        if start <= end <= total and total + _OTHER_ROWS >= rows_shown:
            pager.total, pager.is_total_exact = total, not found[3]
            return start > 1, end < total or bool(found[3])
    if shown := next(filter(None, map(_SHOWN_OF.search, texts)), None):
        pager.total, pager.is_total_exact = _integer(shown[1] or shown[2]), True
    elif counted := next(filter(None, map(_COUNT.search, texts)), None):
        pager.total = _integer(counted[1])
    if page := next(filter(None, map(_PAGE_OF.search, texts)), None):
        return int(page[1]) > 1, int(page[1]) < _integer(page[2])
    return None


def _texts_after(line: Line, lines: list[Line]) -> list[str]:
    position = lines.index(line)
    return [part.strip() for each in lines[position : position + 2] for part in each.parts if isinstance(part, str)]


def _hints(line: Line) -> str:
    """What the markup calls the boxes right around a line."""
    boxes = list(islice(line.box.ancestry(), 4))
    return " ".join(f"{box.classes_and_id} {box.region.name if box.region else ''}" for box in boxes)


def _leads_to_other_page(control: Control, url: str) -> bool:
    """Whether a link's address is the page's own but for its query, or a page number."""
    if not control.href.startswith("http"):
        return False
    try:
        own, linked = urlsplit(url), urlsplit(control.href)
    except ValueError:
        return False
    stems = {re.sub(r"(/(index|page|p))?([/_-]?\d+)?(\.html?)?/?$", "", each.path) for each in (own, linked)}
    is_numbered = linked.path == own.path or re.search(r"(page|/p|index)[/_-]?\d+", linked.path)
    return own.netloc == linked.netloc and len(stems) == 1 and bool(is_numbered) and own[2:4] != linked[2:4]


def _is_enabled(control: Control, line: Line) -> bool:
    is_alone_in_disabled_box = len(line.controls()) == 1 and "disabled" in line.box.classes_and_id
    return "disabled" not in control.states and not is_alone_in_disabled_box


def _label(control: Control) -> str:
    """A control's name without its arrows. An arrow alone is given in words."""
    name = " ".join(control.name.split())
    if words := re.sub(r" ?\(\d[^)]*\)$", "", name.strip(_ARROWS)):
        return words
    return _ARROW_WORDS.get(name, name)


def _read_named_controls(
    pager: Pager, controls: list[tuple[Control, Line]], url: str, has_numbers: bool, is_in_wizard: bool
) -> None:
    labelled = [(_label(control), control, line) for control, line in controls]
    has_previous = not is_in_wizard and any(_PREVIOUS.fullmatch(label) for label, _, _ in labelled)
    # Beside a single arrow, a double one leads to the last page.
    has_next = any(_NEXT.fullmatch(label) or _NEXT_PAGE.fullmatch(label) for label, _, _ in labelled)
    for label, control, line in labelled:
        is_sure = bool(_NEXT_PAGE.fullmatch(label) or _LOAD_MORE.fullmatch(label))
        is_next = bool(_NEXT.fullmatch(label)) or (label == "»" and not has_next)
        is_back = bool(_PREVIOUS.fullmatch(label) or _FIRST.fullmatch(label))
        is_more = bool(_MORE.fullmatch(label)) and "collapsed" not in control.states
        if not (is_sure or is_next or is_back or is_more):
            continue
        hints = _hints(line)
        if not is_sure and _OTHER_SEQUENCE.search(f"{hints} {line.text()}"):
            continue
        is_declared = bool(_PAGER_HINT.search(hints)) or _leads_to_other_page(control, url)
        leaves_page = control.href.startswith("http") and control.href.partition("#")[0] != url.partition("#")[0]
        # A form's "Next" sends the form, and a link's may lead to the next article.
        is_plain_button = not control.submits and not leaves_page
        is_likely = has_numbers or (has_previous and not is_more) or (is_more and " " in label)
        if not (is_sure or is_declared or (is_plain_button and is_likely)):
            is_worded = label.casefold() in ("next", "more") and is_plain_button
            if is_worded and _is_enabled(control, line) and not line.box.inside("navigation", "footer"):
                pager.doubtful = pager.doubtful or control
            continue
        pager.has_controls |= not is_more and not _LOAD_MORE.fullmatch(label)
        pager.lines.add(line)
        if not _is_enabled(control, line):
            continue
        if not is_back:
            pager.next = pager.next or control
        elif _FIRST.fullmatch(label) or not pager.back:
            pager.back, pager.has_earlier_pages = control, True


def _page_numbers(lines: list[Line], url: str) -> list[_PageNumber]:
    """The first run of rising numbers that is a pager's: links or buttons, and the current page perhaps as text."""
    runs: list[list[_PageNumber]] = [[]]
    for line in lines:
        for part in line.all_parts():
            control = part if isinstance(part, Control) else None
            text = part.name if isinstance(part, Control) else part if isinstance(part, str) else ""
            # A count such as "250 orders" may follow the last number.
            words = [text] if control else re.sub(r"[\d,.]+ +[^\W\d].*", "end", text).split()
            for word in words:
                found = _PAGE_NUMBER.fullmatch(word.strip("[]|") if not control else word)
                if found and (not control or control.role in _PRESSABLE):
                    if runs[-1] and int(found[1]) <= runs[-1][-1].number:
                        runs.append([])
                    runs[-1].append(_PageNumber(int(found[1]), control, line))
                elif any(map(str.isalnum, word)) and not re.search("pages|ellipsis|more", word, re.IGNORECASE):
                    runs.append([])
    return next((run for run in runs if _is_pager(run, url)), [])


def _is_pager(run: list[_PageNumber], url: str) -> bool:
    controls = [each.control for each in run if each.control]
    if not controls or not any(after.number == before.number + 1 for before, after in pairwise(run)):
        return False
    hints = _hints(run[0].line)
    if _PAGER_HINT.search(hints):
        return True
    is_paging = any(_leads_to_other_page(control, url) for control in controls) or not any(c.submits for c in controls)
    return run[0].number == 1 and _current(run) is not None and is_paging and not _OTHER_SEQUENCE.search(hints)


def _current(run: list[_PageNumber]) -> int | None:
    def is_marked(each: _PageNumber) -> bool:
        states = each.control.states if each.control else ("current",)
        return any(state.rstrip("?") in ("current", "selected", "pressed", "disabled", "active") for state in states)

    def is_alone_in_active_box(each: _PageNumber) -> bool:
        return len(each.line.controls()) == 1 and bool(re.search("active|current", each.line.box.classes_and_id))

    return next((each.number for test in (is_marked, is_alone_in_active_box) for each in run if test(each)), None)


def _read_page_numbers(pager: Pager, run: list[_PageNumber]) -> None:
    if not run:
        return
    pager.has_controls = True
    pager.lines.update(each.line for each in run)
    controls = {each.number: each.control for each in run}
    if (current := _current(run)) is None:
        pager.doubtful = pager.doubtful or controls[run[-1].number]
        return
    pager.has_earlier_pages, pager.has_later_pages = current > 1, current < run[-1].number
    pager.back = controls.get(1) or pager.back or controls.get(current - 1)
    pager.next = pager.next or controls.get(current + 1)
    pager.doubtful = None
