"""Exported from a Tabyard flow. It needs only Playwright; the steps are in `run`, at the end. See --help."""

import argparse
import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from playwright.sync_api import BrowserContext, Dialog, Error, Frame, Locator, Page, Request, sync_playwright

SLOT = re.compile(r"\{\{ ?([A-Za-z_]\w*|[#*{]) ?\}\}")
WILDCARDS = {"#": r"\d+(?:[.,]\d+)*", "*": ".*?", "{": r"\{\{"}
ARIA_ROLES = {"select": "combobox", "number": "spinbutton"}
FIELD_ROLES = (
    "textbox combobox select slider number file color date time month week datetime checkbox radio switch".split()
)
ROW_TEXTS = ""
SELECT_PHRASE = ""
SHOWN_TEXTS = ""
TIMEOUT_MS = 30_000


def with_scheme(address: str) -> str:
    if re.match(r"https?://", address, re.IGNORECASE):
        return address
    place = urlsplit("//" + address.removeprefix("//"))
    is_local = re.fullmatch(r"[^.]+|[\d.]+|.+\.(localhost|local|test|internal)", place.hostname or "")
    return ("http:" if place.port != 443 and (place.port or is_local) else "https:") + place.geturl()


class Flow:
    """The browser actions that the steps in `run` call. In their texts, `{{name}}` stands for a variable."""

    def __init__(self, context: BrowserContext, values: dict[str, str], secrets: list[str]) -> None:
        self.context, self.values, self.secrets = context, values, secrets
        self.data: dict[str, Any] = {}
        self.url_before = ""
        self.errors: list[str] = []
        self.tabs = [context.new_page()]
        context.on("page", lambda page: self.tabs.append(page))
        self.requests: list[Request] = []
        context.on("request", lambda request: self.requests.append(request))

    @property
    def page(self) -> Page:
        return next(page for page in reversed(self.tabs) if not page.is_closed())

    def text(self, template: str, encode: Callable[[str], str] = str) -> str:
        return SLOT.sub(lambda slot: "{{" if slot[1] == "{" else encode(self.values.get(slot[1], slot[0])), template)

    def pattern(self, template: str, is_whole: bool = True) -> re.Pattern[str]:
        def literal(text: str) -> str:
            return r"\s*".join(re.sub(r"[^\w\x80-\U0010ffff]", r"\\\g<0>", word) for word in re.split(r"\s+", text))

        parts = enumerate(SLOT.split(template))
        body = "".join(
            (WILDCARDS.get(part) or literal(self.values[part])) if n % 2 else literal(part) for n, part in parts
        )
        return re.compile(rf"^\s*{body}\s*\*?$" if is_whole else body, re.IGNORECASE if SLOT.search(template) else 0)

    def find(self, role: str, name: str = "", row: Any = (), selector: str = "", **place: Any) -> Locator:
        """Waits until exactly one element fits the description, and returns it."""
        self.url_before = self.page.url
        frame = self._frame(place.get("frame", ""))
        dialogs = frame.get_by_role("dialog").or_(frame.get_by_role("alertdialog"))
        scope = dialogs.last if place.get("dialog") else frame.locator(":root")
        if selector and selector.casefold() != name.casefold() and not selector.startswith("text="):
            return scope.locator(self.text(selector))
        named = self._named(frame, role, name)
        if within := place.get("within"):
            title = frame.get_by_text(self.pattern(within))
            if re.fullmatch("navigation|main|form|header|footer|aside|table|menu", within):
                scope = scope.locator(f"{within[:3] if within == 'navigation' else within}, [role={within}]")
            else:
                scope = scope.locator("*").filter(has=title).filter(has=named).last
        cells = list(row.items()) if isinstance(row, dict) else [("", text) for text in row]
        aria: Any = ARIA_ROLES.get(role, role)
        for _ in self._poll():
            found, wanted = scope.locator(named), cells
            if role in FIELD_ROLES and not found.count():
                # A field with no label goes by the text beside it.
                found, wanted = scope.get_by_role(aria), [*cells, ("", name)]
            rows = found.evaluate_all(ROW_TEXTS) if wanted else [[]] * found.count()
            fitting = [n for n, texts in enumerate(rows) if all(self._row_has(texts, *cell) for cell in wanted)]
            addresses = {found.nth(n).get_attribute("href") or "#" for n in fitting} if role == "link" else {"#"}
            if len(fitting) == (place.get("of") or 1) or (len(addresses) == 1 and addresses.pop()[0] != "#"):
                return found.nth(fitting[place.get("nth", 1) - 1])
        raise AssertionError(f"{len(fitting)} elements fit {role} {self.text(name)!r} {row or ''}")

    def _row_has(self, texts: list[list[str]], column: str, text: str) -> bool:
        return any((not place or column in ("", place)) and self.pattern(text).match(each) for place, each in texts)

    def _poll(self) -> Iterator[None]:
        ends_at = time.monotonic() + TIMEOUT_MS / 1000
        while time.monotonic() < ends_at:
            yield
            self.page.wait_for_timeout(50)

    def _named(self, frame: Frame, role: str, name: str) -> Locator:
        aria: Any = ARIA_ROLES.get(role, role)
        wanted = self.pattern(name)
        if role in ("text", "clickable", "draggable", "element"):
            return frame.get_by_text(wanted).filter(visible=True)
        if not name:
            return frame.get_by_role(aria)
        found = frame.get_by_role(aria, name=wanted)
        if role == "group":
            return found.or_(frame.get_by_role("radiogroup", name=wanted))
        if role not in FIELD_ROLES:
            return found.or_(frame.get_by_role(aria).filter(has_text=wanted))
        fields = frame.locator("input, select, textarea, [contenteditable], [role=combobox], [role=slider]")
        labelled = frame.get_by_label(wanted).or_(frame.get_by_placeholder(wanted))
        return found.or_(labelled.and_(fields).and_(frame.locator(":not([aria-hidden=true])")))

    def _frame(self, path: str) -> Frame:
        frame = self.page.main_frame
        for name in filter(None, path.split(" > ")):
            literal = json.dumps(self.text(name), ensure_ascii=False)
            iframe = frame.locator("iframe" if name == "frame" else f"iframe[title={literal}], iframe[src*={literal}]")
            frame = iframe.element_handle().content_frame() or frame
        return frame

    def open(self, url: str, new_tab: bool) -> None:
        address = self.text(url, str if url.startswith("{{") else lambda value: quote(value, ""))
        response = (self.context.new_page() if new_tab else self.page).goto(with_scheme(address))
        assert not response or response.status < 400, f"{address} answered with status {response and response.status}"

    def fill(self, field: Locator, value: str | list[str], picks: bool = True) -> None:
        texts = [self._with_secrets(field, self.text(each)) for each in (value if isinstance(value, list) else [value])]
        tag, kind, role = field.evaluate("field => [field.localName, field.type, field.role]")
        if tag == "select":
            field.select_option(label=texts)
        elif kind == "file":
            field.set_input_files(texts)
        elif texts[:1] in (["true"], ["false"]) and {kind, role} & {"checkbox", "radio", "switch"}:
            field.set_checked(texts[0] == "true")
        elif texts[:1] in (["true"], ["false"]) and (pressed := field.get_attribute("aria-pressed")):
            if pressed != texts[0]:
                field.click()
        elif (
            kind == "radio"
            or (tag not in ("input", "textarea") and role in ("group", "radiogroup"))
            or tag == "fieldset"
        ):
            for text in texts:
                (self.page if kind == "radio" else field).get_by_label(text, exact=True).check()
        elif (role == "combobox" and (picks or tag != "input")) or "button" in (tag, role):
            self._choose(field, texts, is_typed=tag == "input")
        else:
            field.fill(texts[0])

    def _choose(self, field: Locator, texts: list[str], is_typed: bool) -> None:
        if not is_typed:
            field.click()
        for text in texts:
            search = field if is_typed else self.page.locator("input:focus")
            if search.count():
                search.fill(text)
            self.page.get_by_role("option", name=re.compile(f"^{re.escape(text)}$", re.IGNORECASE)).click()
        if self.page.locator("[role=listbox][aria-multiselectable=true]").count():
            self.page.keyboard.press("Escape")

    def _with_secrets(self, field: Locator, text: str) -> str:
        if re.fullmatch(r"\\%[A-Za-z_][\w-]*%", text):
            # The backslash asks for these very characters.
            return text[1:]
        for name in (name for name in self.secrets if f"%{name}%" in text):
            origins = [origin.strip(" /") for origin in os.environ[f"TABYARD_ORIGINS_{name}"].split(",")]
            assert field.evaluate("() => origin") in origins, f"%{name}% is not for this page's origin"
            text = text.replace(f"%{name}%", os.environ[f"TABYARD_SECRET_{name}"])
        return text

    def click_at(self, x: float, y: float, modifiers: list[str]) -> None:
        for name in modifiers:
            self.page.keyboard.down(name)
        self.page.mouse.click(x, y)
        for name in modifiers:
            self.page.keyboard.up(name)

    def press(self, element: Locator | None, keys: str) -> None:
        names = {"ctrl": "Control", "cmd": "Meta", "esc": "Escape", "return": "Enter", "del": "Delete"}
        names |= {side: f"Arrow{side.title()}" for side in ("up", "down", "left", "right")}
        for number, key in enumerate(self.text(keys).split() or ["Space"]):
            parts = (
                names.get(part.lower(), part[:1].upper() + part[1:] if len(part) > 1 else part)
                for part in key.split("+")
            )
            (element if element and not number else self.page.keyboard).press("+".join(parts))

    def select_text(self, element: Locator | None, phrase: str) -> None:
        scope = element or self.page.locator("body, :focus:read-write").last
        assert scope.evaluate(SELECT_PHRASE, self.text(phrase)), f"{self.text(phrase)!r} is not there"

    def insert_text(self, element: Locator | None, text: str) -> None:
        field = element or self.page.locator(":focus")
        if not field.evaluate("field => field.matches(':focus-within')"):
            field.press("ControlOrMeta+End")
        self.page.keyboard.insert_text(self._with_secrets(field, self.text(text)))

    def drag(self, element: Locator, to: Locator | None, side: str = "", by: Sequence[float] = ()) -> None:
        def middle(locator: Locator) -> tuple[float, float]:
            locator.scroll_into_view_if_needed()
            box = locator.bounding_box()
            assert box, "an end of the drag is not shown"
            return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

        rows = "xpath=ancestor-or-self::*[self::li or self::tr or @role='row' or @role='listitem' or @draggable][1]"
        grips = element.locator(rows).locator("*")
        cursors = grips.evaluate_all("all => all.map(each => each.innerText ? '' : getComputedStyle(each).cursor)")
        grip = next((grips.nth(n) for n, cursor in enumerate(cursors) if cursor in ("grab", "move")), element)
        x, y = middle(grip)
        self.page.mouse.move(x, y)
        self.page.mouse.down()
        end_x, end_y = middle(to) if to else (x + by[0], y + by[1])
        if to and side and (box := to.locator(rows).or_(to).first.bounding_box()):
            share = 0.2 if side == "before" else 0.8
            if abs(end_y - y) < box["height"] / 2:
                end_x = box["x"] + box["width"] * share
            else:
                end_y = box["y"] + box["height"] * share
        self.page.mouse.move(end_x, end_y, steps=10)
        self.page.mouse.move(end_x, end_y)
        self.page.mouse.up()

    def scroll(self, element: Locator | None, where: str) -> None:
        distances = {"up": (0, -600), "down": (0, 600), "": (0, 600), "top": (0, -(10**7)), "bottom": (0, 10**7)}
        distances |= {"left": (-600, 0), "right": (600, 0)}
        if element:
            element.hover()
        if distance := distances.get(where.lower()):
            self.page.mouse.wheel(*distance)
            return
        text = self.page.get_by_text(self.text(where)).first
        for _ in self._poll():
            if text.count():
                break
            self.page.mouse.wheel(200, 200)
        text.scroll_into_view_if_needed()

    def upload(self, element: Locator | None, listed: str) -> None:
        value = self.text(listed)
        paths = [value] if Path(value).is_file() else re.split(r"\s*[,\n]\s*", value.strip())
        if element is None or element.get_attribute("type") == "file":
            (element or self.page.locator("input[type=file]")).set_input_files(paths)
            return
        with self.page.expect_file_chooser() as chooser:
            element.click()
        chooser.value.set_files(paths)

    def wait(self, what: str, hidden: bool) -> None:
        text = self.text(what)
        found = self.page.locator(text) if re.match("(css|xpath|text)=", text) else self.page.get_by_text(text)
        found.first.wait_for(state="hidden" if hidden else "visible")

    def switch_tab(self, which: str) -> None:
        pages = self.context.pages
        name = self.text(which).casefold()
        page = pages[int(name) - 1] if name.isdecimal() else next(p for p in pages if name in p.title().casefold())
        self.tabs.append(page)

    def answer_dialog(self, accepts: bool, text: str) -> None:
        def answer(dialog: Dialog) -> None:
            return dialog.accept(self.text(text) or dialog.default_value) if accepts else dialog.dismiss()

        self.page.once("dialog", answer)

    @contextmanager
    def download(self) -> Iterator[None]:
        with self.page.expect_download() as download_info:
            yield
        download_info.value.save_as(Path(download_info.value.suggested_filename).name)

    def table(self, element: Locator | None) -> list[dict[str, str]]:
        tables = self.page.get_by_role("table").or_(self.page.get_by_role("grid"))
        tables.first.wait_for()
        table = element or max(tables.all(), key=lambda each: len(each.inner_text()))
        cells = "th, td, [role=columnheader], [role=gridcell], [role=cell]"
        header, *rows = (
            [" ".join(cell.split()) for cell in row.locator(cells).all_text_contents()]
            for row in table.get_by_role("row").all()
        )
        if not table.locator("th, [role=columnheader]").count():
            header, rows = [f"Column {n + 1}" for n in range(len(header))], [header, *rows]
        return [dict(zip(header, row, strict=False)) for row in rows]

    def watch_errors(self) -> None:
        self.context.on("weberror", lambda thrown: self.errors.append(thrown.error.message))

    def expect_no_errors(self) -> None:
        # The errors that the page has sent arrive before its answer does.
        self.page.evaluate("0")
        assert not self.errors, f"the page threw {self.errors[0]!r}"

    def expect_value(self, name: str, wanted: str) -> None:
        value = self.data[name]
        as_json = json.dumps(value, ensure_ascii=False, sort_keys=True)
        with suppress(ValueError):
            if json.dumps(json.loads(self.text(wanted)), ensure_ascii=False, sort_keys=True) == as_json:
                return
        text = " ".join(value.split()) if isinstance(value, str) else as_json
        assert self.pattern(wanted).match(text), f"{name} is {text!r}, not {self.text(wanted)!r}"

    def watch_requests(self) -> None:
        """Forgets the requests so far, so that `expect_request` sees only those of the next step."""
        self.requests.clear()

    def expect_request(self, wanted: str, may_fail: bool) -> None:
        for _ in self._poll():
            for request in self.requests:
                if self.pattern(wanted).match(f"{request.method} {unquote(urlsplit(request.url).path)}"):
                    response = request.response()
                    assert may_fail or (response and response.status < 400), f"{wanted} failed"
                    return
        raise AssertionError(f"no {self.text(wanted)} was sent")

    def expect(self, url: str = "", text: str = "", leaves: bool = False, shows: str = "") -> None:
        def path_of(address: str) -> str:
            parts = urlsplit(address)
            route = f"#{parts.fragment.partition('?')[0]}" if parts.fragment.startswith(("/", "!/")) else ""
            return unquote(parts.path + route)

        def says(frame: Frame) -> bool:
            return bool(frame.locator("body").filter(has_text=self.pattern(text, is_whole=False)).count())

        def is_shown(frame: Frame) -> bool:
            # The frame may be loading its next page.
            with suppress(Error):
                return any(map(self.pattern(shows).match, frame.evaluate(SHOWN_TEXTS)))
            return False

        for _ in self._poll():
            path = path_of(self.page.url)
            is_there = (not url or self.pattern(url).match(path)) and not (leaves and path == path_of(self.url_before))
            has_text = not text or any(map(says, self.page.frames))
            if is_there and has_text and (not self.text(shows).strip() or any(map(is_shown, self.page.frames))):
                return
        raise AssertionError(f"the page is {self.page.url}; wanted was {url} {text} {shows}")


def main(run: Callable[[Flow], None], about: str, variables: dict[str, Any], secrets: list[str]) -> None:
    parser = argparse.ArgumentParser(description=about.replace("%", "%%"))
    parser.add_argument("--var", action="append", default=[], metavar="NAME=VALUE", help=", ".join(variables))
    parser.add_argument("--browser", metavar="PATH", help="a Chromium to use in place of Playwright's own")
    parser.add_argument("--headed", action="store_true")
    options = parser.parse_args()
    values = variables | dict(pair.partition("=")[::2] for pair in options.var)
    missing = [f"--var {name}=..." for name, value in values.items() if value is None]
    missing += [
        name for s in secrets for name in (f"TABYARD_SECRET_{s}", f"TABYARD_ORIGINS_{s}") if name not in os.environ
    ]
    if missing:
        parser.error(f"give {', '.join(missing)}")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=options.browser, headless=not options.headed)
        run(flow := Flow(browser.new_context(), values, secrets))
        if flow.data:
            json.dump(flow.data, sys.stdout)
        browser.close()
