"""The labelled instructions, and the pages that they are about."""

import json
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from typing import Any

from benchmarks.site import Site
from tabyard import Tabyard
from tabyard.browser.page.tab import Tab
from tabyard.browser.view.page_model import ElementKey, PageSnapshot
from tabyard.core.call_context import LOCAL_CALLER
from tests.apps import django_shop, react_app

HALVES = ("tuning", "set_aside")
Case = dict[str, Any]


def load(half: str) -> list[Case]:
    return list(map(json.loads, Path(__file__).with_name(f"{half}.jsonl").read_text("utf-8").splitlines()))


async def visit(yard: Tabyard, cases: list[Case], pages: Path, scratch: Path) -> AsyncIterator[tuple[Tab, list[Case]]]:
    """Opens each page in turn."""
    with ExitStack() as stack:
        site = stack.enter_context(Site(sorted(pages.glob("*.html"))))
        shop = stack.enter_context(django_shop.running(scratch / "shop"))
        app = stack.enter_context(react_app.running(scratch / "react"))
        for name, group in groupby(sorted(cases, key=lambda case: case["page"]), lambda case: case["page"]):
            kind, _, rest = name.partition(":")
            await yard.close_page(all=True)
            await yard.open_page({"django": shop.url, "react": app.url}.get(kind) or site.url_of(pages / name))
            if kind == "django" and rest != "login":
                await yard.fill_form({"Username": shop.username, "Password": shop.password}, "Log in")
                await yard.open_page(shop.url + rest)
            for control in rest.split(">") if kind == "react" and rest else ():
                await yard.click(control)
            await yard.snapshot()
            yield yard._dispatcher.sessions.get(LOCAL_CALLER, "default").current, list(group)


def targets_of(case: Case, page: PageSnapshot) -> set[ElementKey]:
    """A label names a control by its role, its name and its place among those with the same."""
    counts, keys = Counter[tuple[str, str]](), {}
    for control in (control for line in page.lines for control in line.controls()):
        counts[control.role, control.name] += 1
        keys[control.role, control.name, counts[control.role, control.name]] = control.key
    return {keys[target["role"], target["name"], target["nth"]] for target in case["targets"]}
