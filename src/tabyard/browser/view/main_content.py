"""Finds a page's main content, and marks where it leaves something out.

The main region is the `main` landmark, or else the whole page. Its boilerplate is dropped. If one box holds most of
the remaining text, the page is an article, and that box is its content. On any other page, such as a listing, a
product or an app, all that remains is content.
"""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import groupby, takewhile

from tabyard.browser.view.boilerplate import (
    COMMENTS,
    REVIEWS,
    class_and_id_words,
    find_boilerplate,
    is_notice,
    without_panels,
)
from tabyard.browser.view.page_model import Box, Line, PageSnapshot
from tabyard.browser.view.text_amounts import TextAmount, boxes_within, measure_lines, sum_by_box
from tabyard.core.untrusted_text import count

# Lengths are in characters.
_MIN_ARTICLE_LENGTH = 400
_MAX_OPENING_POST_LENGTH = 1500
_MAX_DESCRIPTION_LENGTH = 3000
_MAX_BYLINE_LENGTH = 600
_MAX_EMPTY_LANDMARK_LENGTH = 1000
# An article holds at least this share of the prose that follows the title.
_MIN_ARTICLE_SHARE = 0.6
# Without a landmark, links beside the text are most likely the site's menus, and count against it by this much.
_MENU_LINK_WEIGHT = 0.3
# What a character of each kind takes from a box's claim to be the article. One of prose adds 1.
_LINK_COST = 1.0
_OTHER_TEXT_COST = 0.3
_BOILERPLATE_COST = 0.15
# A page's scattered prose adds up, so the page as a whole must do better than its best part by this share.
_WHOLE_PAGE_COST = 0.12
_PARAGRAPH_TAGS = frozenset({"blockquote", "dd", "dl", "li", "ol", "p", "pre", "ul"})
_POST_WORDS = frozenset({"answer", "message", "post", "reply"})
_THREAD_WORDS = frozenset({"forum", "forums", "issue", "question", "thread", "ticket", "viewtopic"})
_THREAD_ADDRESS = re.compile(r"\b(bugs?|discussions?|forums?|issues?|pull|questions?|threads?|tickets?)/|\bforums?\.")


def find_main_content(page: PageSnapshot) -> list[Line]:
    """The lines of the main content. Each cut in the main region is a line such as "[12 lines omitted: comments]"."""
    region = _MainRegion(page)
    content = region.content()
    if not content:
        return page.lines
    lines = region.with_cuts_marked(content)
    if any(line.kind == "h1" for line in lines):
        return lines
    # The title is often outside the landmark.
    before = takewhile(lambda line: line not in content, page.lines)
    titles = [line for line in before if line.kind == "h1" and not line.box.inside("header", "navigation", "dialog")]
    return titles[-1:] + lines


class _MainRegion:
    """The part of a page that holds its content, measured, and with its boilerplate known."""

    def __init__(self, page: PageSnapshot) -> None:
        self._page = page
        self._amounts = measure_lines(page)
        self._totals = sum_by_box(page, self._amounts)
        landmark = self._find_landmark()
        self._is_landmark = landmark is not None
        self._top = landmark or page.boxes[0]
        self._boxes = boxes_within(page, self._top)
        self._lines = [line for line in page.lines if line.box in self._boxes]
        self._boilerplate = find_boilerplate(page, self._totals, self._top)
        wanted = self._responses_that_are_content()
        self._responses = {box for box, kind in self._boilerplate.items() if kind in wanted}
        self._boilerplate = {box: kind for box, kind in self._boilerplate.items() if kind not in wanted}

    def content(self) -> set[Line]:
        lines = self._without_boilerplate()
        if article := self._article(lines):
            return set(article)
        cut = without_panels(self._boilerplate, self._totals)
        return {line for line in self._lines if line.box not in cut}

    def with_cuts_marked(self, content: set[Line]) -> list[Line]:
        marked: list[Line] = []
        for is_content, run in groupby(self._lines_to_account_for(content), content.__contains__):
            lines = list(run)
            marked += lines if is_content else [self._cut_mark(lines)]
        return marked

    def _find_landmark(self) -> Box | None:
        whole = self._totals[self._page.boxes[0]]
        landmarks = [
            box
            for box in self._page.boxes
            # An embedded page has a landmark of its own.
            if box.role == "main" and (not box.inside("frame") or self._totals[box].size > whole.size / 2)
        ]
        landmark = max(landmarks, key=lambda box: self._totals[box].size, default=None)
        if not landmark or not (amount := self._totals[landmark]).size:
            return None
        # Some pages put the landmark around a heading, and their text after it.
        prose_outside = whole.prose - amount.prose
        is_nearly_empty = amount.size < min(_MAX_EMPTY_LANDMARK_LENGTH, prose_outside / 4)
        return None if is_nearly_empty and prose_outside >= _MIN_ARTICLE_LENGTH else landmark

    def _without_boilerplate(self) -> list[Line]:
        return [line for line in self._lines if line.box not in self._boilerplate]

    def _sum(self, lines: Iterable[Line]) -> TextAmount:
        total = TextAmount()
        for line in lines:
            total.add(self._amounts[line])
        return total

    def _responses_that_are_content(self) -> tuple[str, ...]:
        """Comments are content in a thread, and so are reviews on a page that says little else."""
        lines = self._without_boilerplate()
        prose = self._sum(lines).prose
        if prose < _MIN_ARTICLE_LENGTH:
            return COMMENTS, REVIEWS
        in_articles = boxes_within(self._page, *(box for box in self._boxes if box.tag == "article"))
        is_blog_post = self._sum(line for line in lines if line.box in in_articles).prose > prose / 2
        is_opening_post = self._is_landmark and prose < _MAX_OPENING_POST_LENGTH and not is_blog_post
        return (COMMENTS,) if is_opening_post or self._is_called_a_thread() else ()

    def _is_called_a_thread(self) -> bool:
        """Whether the page's address says so, or the class names of a box around its title."""
        holders = (box for box in self._page.boxes if self._totals[box].landmarks)
        has_thread_class = any(_THREAD_WORDS & class_and_id_words(box.classes_and_id) for box in holders)
        return has_thread_class or bool(_THREAD_ADDRESS.search(self._page.url))

    def _article(self, lines: list[Line]) -> list[Line]:
        """The article among these lines, with its title, answers and notices. Empty if the page is no article."""
        inside = boxes_within(self._page, self._densest_box(lines))
        body = [line for line in lines if line.box in inside]
        if not body:
            return []
        before = lines[: lines.index(body[0])]
        after = lines[len(before) + len(body) :]
        titles = [index for index, line in enumerate(before) if line.kind == "h1"]
        has_own_title = any(line.kind == "h1" for line in body)
        opening = before[titles[-1] :] if titles and not has_own_title else []
        others = opening + after if opening or has_own_title else before + after
        if not self._dominates(self._sum(body), self._sum(others)):
            return []
        # A short text beside prices describes a product or a collection, and is only a part of the content.
        is_short = self._sum(body).prose < _MAX_DESCRIPTION_LENGTH
        if self._is_landmark and is_short and self._sum(lines).prices and not self._sum(opening + body).prices:
            return []
        # Between a title and its text stand a summary and a byline, or else an offer or a list, which is kept whole.
        amount = self._sum(opening)
        if not amount.prices and amount.size <= _MAX_BYLINE_LENGTH:
            opening = [line for line in opening if line.kind == "h1" or self._amounts[line].prose]
        responses = [line for line in after if line.box in self._responses]
        return opening + body + responses + self._notices(lines)

    def _densest_box(self, lines: list[Line]) -> Box:
        """The box with the most prose and the least of anything else."""
        kept = sum_by_box(self._page, {line: self._amounts[line] for line in lines})

        def score(box: Box) -> float:
            amount = kept[box]
            boilerplate = self._totals[box].size - amount.size
            cost = _LINK_COST * amount.links + _OTHER_TEXT_COST * amount.other + _BOILERPLATE_COST * boilerplate
            return amount.prose - cost - (_WHOLE_PAGE_COST * amount.prose if box.parent is None else 0)

        # Of boxes with the same score, the innermost wins.
        best = max((box for box in reversed(self._page.boxes) if box in self._boxes), key=score)
        # A paragraph belongs with its neighbours, however many links stand among them.
        with_paragraphs = {line.box.parent for line in lines if line.box.tag == "p" and self._amounts[line].prose}
        while best is not self._top and best.parent and (best.tag in _PARAGRAPH_TAGS or best.parent in with_paragraphs):
            best = best.parent
        return self._list_of_posts_around(best) or best

    def _list_of_posts_around(self, box: Box) -> Box | None:
        """The thread that holds a box, if the box is in one of several posts that have the same markup."""

        def markup(post: Box) -> tuple[Box | None, str, str]:
            classes = post.classes_and_id.rpartition("#")[0].split()
            return post.parent, post.tag, classes[0] if classes else ""

        posts = {each for each in self._boxes if _POST_WORDS & class_and_id_words(each.classes_and_id)}
        counts = Counter(markup(post) for post in posts if post not in self._boilerplate)
        while box is not self._top and box.parent:
            if box in posts and counts[markup(box)] > 1:
                return box.parent
            box = box.parent
        return None

    def _dominates(self, article: TextAmount, others: TextAmount) -> bool:
        if article.prose < max(_MIN_ARTICLE_LENGTH, _MIN_ARTICLE_SHARE * (article.prose + others.prose)):
            return False
        link_weight = 1 if self._is_landmark or others.prices > 1 else _MENU_LINK_WEIGHT
        return article.prose >= others.other + link_weight * others.links

    def _notices(self, lines: list[Line]) -> list[Line]:
        if not self._is_landmark:
            return [line for line in lines if self._amounts[line].warnings]
        notices = boxes_within(self._page, *(box for box in self._boxes if is_notice(box, self._totals[box])))
        return [line for line in lines if line.box in notices]

    def _lines_to_account_for(self, content: set[Line]) -> list[Line]:
        """The landmark's lines. Without one, those from the content's start to its end, and the comments on it."""
        if self._is_landmark:
            return self._lines
        positions = [index for index, line in enumerate(self._lines) if line in content]
        start, end = positions[0], positions[-1] + 1
        comments = [line for line in self._lines[end:] if self._boilerplate.get(line.box) in (COMMENTS, REVIEWS)]
        return self._lines[start:end] + comments

    def _cut_mark(self, cut: list[Line]) -> Line:
        """A line that says how long a cut is, and what most of it is, if that is known."""
        [(kind, _)] = Counter(self._boilerplate.get(line.box, "") for line in cut).most_common(1)
        omitted = f"{count(len(cut), 'line')} omitted"
        return Line(Box(None), "", (f"[{omitted}: {kind}]" if kind else f"[{omitted}]",))
