"""Finds the boxes of a page whose markup says that they are not its content: menus, ads, comments and the like."""

import re
from functools import lru_cache

from tabyard.browser.view.page_model import Box, Line, PageSnapshot
from tabyard.browser.view.text_amounts import TextAmount, boxes_within


def _by_word(words_by_kind: dict[str, str]) -> dict[str, str]:
    return {word: kind for kind, words in words_by_kind.items() for word in words.split()}


COMMENTS, REVIEWS = "comments", "reviews"
_KIND_BY_ROLE = _by_word(
    {"navigation": "navigation menu", "sidebar": "aside", "header": "header", "footer": "footer", "dialog": "dialog"}
)
_KIND_BY_TAG = {"nav": "navigation", "aside": "sidebar", "footer": "footer"}
_KIND_BY_WORD = _by_word(
    {
        "ads": "ad ads advert advertisement outbrain promo sponsor sponsored taboola",
        "related": "popular recirc recommended recommendations related trending upsell upsells",
        "sidebar": "sidebar",
        "byline": "byline bio",
        "header": "masthead",
        "footer": "footer",
        "dialog": "consent modal popup",
        "newsletter": "newsletter",
        "navigation": "breadcrumb breadcrumbs",
    }
)
# These words also name subjects, as in a restaurant's menu. They count only for a box with links and little prose.
_KIND_BY_AMBIGUOUS_WORD = _by_word(
    {
        "navigation": "menu nav navbar navigation",
        "controls": "facet facets filter filters pager pagination tags toolbar",
        "sharing": "share sharing social",
        "newsletter": "signup subscribe subscription",
        "dialog": "cookie cookies",
        "sidebar": "banner widget",
    }
)
_COMMENT_WORDS = frozenset({"comment", "comments", "discussion", "disqus", "replies"})
_NOTICE_WORDS = frozenset(
    {"admonition", "callout", "caution", "danger", "footnote", "important", "note", "terms", "warning"}
)
_RELATED_HEADING = re.compile(
    r"(related|recommended|similar|popular|trending) (articles|items|posts|products|stories|threads)\b"
    r"|you(.ll| may| might) also |(customers|people) (who|also) |recently viewed|read next",
    re.IGNORECASE,
)
_PANEL_KINDS = ("sidebar", "controls", "dialog")
_HINT_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_MIN_SECTION_LENGTH = 400
_MIN_LINK_SHARE = 0.1
_MAX_NOTICE_LENGTH = 1000
_MAX_PRICES_OF_ONE_OFFER = 3
_MAX_LINK_LINES_OF_PANEL = 4
# A box that holds more of the main region than this is content, whatever it is called: a wrapper of the whole page
# may have the class "has-sidebar". The second share is for a box that holds the title.
_MAX_SHARE = 0.55
_MAX_SHARE_WITH_TITLE = 0.2
# Beside this much prose, a list of links may be of any length.
_AMPLE_PROSE = 1000


@lru_cache(maxsize=4096)
def class_and_id_words(hint: str) -> frozenset[str]:
    words = (word.lower() for word in _HINT_WORD.findall(hint))
    return frozenset("related" if word.startswith("related") else word for word in words)


def find_boilerplate(page: PageSnapshot, totals: dict[Box, TextAmount], region: Box) -> dict[Box, str]:
    """The boxes in a region that are not content, with their descendants, and a word for what each is."""
    headings = _opening_headings(page.lines)
    code = boxes_within(page, *(box for box in page.boxes if box.tag == "pre"))
    candidates = boxes_within(page, region) - code - {region}
    found: dict[Box, str] = {}
    for box in page.boxes:
        inherited = found.get(box.parent, "") if box.parent else ""
        kind = ""
        # Comments may turn out to be content, and then the menus in them are not.
        if box in candidates and box.tag not in ("html", "body", "main") and inherited in ("", COMMENTS, REVIEWS):
            kind = _kind(box, totals[box], totals[region], headings.get(box, ""))
        if kind or inherited:
            found[box] = kind or inherited
    return found


def without_panels(boilerplate: dict[Box, str], totals: dict[Box, TextAmount]) -> dict[Box, str]:
    """The boilerplate of a page that is no article. Its sidebars, controls and dialogs hold state, such as a ticket's
    status or the number of pages, unless they are lists of links."""
    remaining: dict[Box, str] = {}
    for box, kind in boilerplate.items():
        if box.parent in boilerplate:
            is_panel = box.parent not in remaining
        else:
            is_panel = kind in _PANEL_KINDS and totals[box].link_lines <= _MAX_LINK_LINES_OF_PANEL
        if not is_panel:
            remaining[box] = kind
    return remaining


def is_notice(box: Box, amount: TextAmount) -> bool:
    """Whether a box is a warning, a note or terms, by its role, its class names or a line's first word."""
    is_called_so = box.role == "alert" or amount.warnings or _NOTICE_WORDS & class_and_id_words(box.classes_and_id)
    return bool(is_called_so) and amount.size <= _MAX_NOTICE_LENGTH and amount.links <= amount.size / 2


def _kind(box: Box, amount: TextAmount, whole: TextAmount, heading: str) -> str:
    """What a box is called, if that makes it boilerplate."""
    words = class_and_id_words(box.classes_and_id)
    is_minor = _is_minor(amount, whole)
    # Comments and reviews can outweigh what they are about.
    if not amount.landmarks and (is_minor or box.tag != "article"):
        if REVIEWS in words:
            return REVIEWS
        if words & _COMMENT_WORDS:
            return COMMENTS
    if not is_minor:
        return ""
    if _is_named_after_its_subject(box, amount, heading):
        words = class_and_id_words(box.classes_and_id.rpartition("#")[0])
    kind = _KIND_BY_ROLE.get(box.role) or _KIND_BY_TAG.get(box.tag) or _first_kind(words, _KIND_BY_WORD)
    if not kind and amount.link_lines > 1 and _RELATED_HEADING.match(heading):
        kind = "related"
    if not kind and amount.links >= _MIN_LINK_SHARE * amount.size and amount.prose <= amount.size / 2:
        kind = _first_kind(words, _KIND_BY_AMBIGUOUS_WORD)
    if kind in ("", "footer", "dialog"):
        return kind
    is_offer = (
        kind in ("sidebar", "newsletter") and box.inside("main") and 0 < amount.prices <= _MAX_PRICES_OF_ONE_OFFER
    )
    return "" if is_offer or is_notice(box, amount) else kind


def _is_minor(amount: TextAmount, whole: TextAmount) -> bool:
    if amount.prose > (_MAX_SHARE_WITH_TITLE if amount.landmarks else _MAX_SHARE) * whole.prose:
        return False
    return amount.size <= _MAX_SHARE * whole.size or whole.prose - amount.prose >= _AMPLE_PROSE


def _is_named_after_its_subject(box: Box, amount: TextAmount, heading: str) -> bool:
    """Documents take a section's id from its heading, which may well be "Sharing" or "Cookies"."""
    if amount.prose >= max(_MIN_SECTION_LENGTH, 0.7 * amount.size):
        return True
    id_words = class_and_id_words(box.classes_and_id.rpartition("#")[2])
    return amount.prose > amount.links and id_words <= class_and_id_words(heading)


def _first_kind(words: frozenset[str], kind_by_word: dict[str, str]) -> str:
    return min((kind_by_word[word] for word in words if word in kind_by_word), default="")


def _opening_headings(lines: list[Line]) -> dict[Box, str]:
    """For each box, the text of its first line if that is a heading, and otherwise an empty text."""
    headings: dict[Box, str] = {}
    for line in lines:
        box: Box | None = line.box
        while box and box not in headings:
            headings[box] = line.text().strip() if line.is_heading else ""
            box = box.parent
    return headings
