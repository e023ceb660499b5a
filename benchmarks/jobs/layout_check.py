"""Runs `check_page` on each route of the good and the broken bike hire app, and prints what it found."""

import asyncio
import re
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks import isolation
from benchmarks.errors import SetupError
from benchmarks.install import HERE
from benchmarks.jobs.app_setup import URL
from benchmarks.jobs.apps import bike_hire
from benchmarks.jobs.apps.bike_hire.faults import FAULTS
from benchmarks.peers.base import Setup
from benchmarks.peers.tabyard import DebugTabyard
from tabyard.browser.engines.local.find_browser import find_browser
from tabyard.core.settings import Settings
from tests.support.agent import TABYARD

# A viewport and a colour scheme.
_DESKTOP, _PHONE = ("desktop", "light"), ("375x700", "dark")
# For each layout fault: where it shows, and what one finding must say of its kind and of its element.
_EXPECTED = {
    "overflow": (_PHONE, "overflow|sideways|wider", "contact|talk to us"),
    "clipped_text": (_DESKTOP, r"clip|\bcut", "bike-summary|carries two|deposit"),
    "overlapping_text": (_DESKTOP, "overlap", "sunrise|may 2027"),
    "dark_mode": (_PHONE, "contrast", "plan-terms|cancel"),
    "unnamed_control": (_DESKTOP, "name", "button"),
    "csp": (_DESKTOP, "broken|did not load", r"marta\.svg|portrait|avatar"),
    "layout_shift": (_DESKTOP, "shift|cls", "offer|spring is here|see lisbon|cards|unlock"),
}

_NO_FINDING = re.compile(r"</?untrusted>|TTFB |LCP |Long task |CLS 0$")

# The findings for each route and screen.
Reports = dict[tuple[str, tuple[str, str]], list[str]]


async def _check_routes(home: Path) -> Reports:
    reports = {}
    browser = Path(shutil.which(find_browser(Settings())) or "")
    async with DebugTabyard(Setup(browser, Path(TABYARD), home)).running() as peer:
        for screen in (_DESKTOP, _PHONE):
            viewport, scheme = screen
            await peer.call("open_page", url=URL, viewport=viewport)
            await peer.call("emulate", color_scheme=scheme)
            for fault in FAULTS:
                await peer.call("open_page", url=URL + fault.route, viewport=viewport)
                _heading, *lines = (await peer.call("check_page")).splitlines()
                reports[fault.route, screen] = [line for line in lines if not _NO_FINDING.match(line)]
    return reports


def _print_results(good: Reports, broken: Reports) -> None:
    print("# Planted layout faults")
    for fault in FAULTS:
        if fault.name in _EXPECTED:
            screen, *keywords = _EXPECTED[fault.name]
            is_found = any(
                all(re.search(keyword, finding, re.IGNORECASE) for keyword in keywords)
                for finding in broken[fault.route, screen]
            )
            print(f"{fault.name}: {'found' if is_found else 'NOT FOUND'}")
    for title, reports in (("good", good), ("broken", broken)):
        print(f"\n# Findings on the {title} app: {sum(map(len, reports.values()))} in {len(reports)} checks")
        for (route, screen), findings in reports.items():
            for finding in findings:
                print(f"{route} ({', '.join(screen)}): {finding}")


def main() -> None:
    folder = HERE / ".peers" / "bike_hire"
    isolation.enter("benchmarks.jobs.layout_check", lambda: bike_hire.install(folder))
    reports = []
    for faults in ((), FAULTS):
        with tempfile.TemporaryDirectory() as home, bike_hire.serving_site(folder, Path(home), faults):
            reports.append(asyncio.run(_check_routes(Path(home))))
    _print_results(*reports)


if __name__ == "__main__":
    try:
        main()
    except SetupError as error:
        sys.exit(str(error))
