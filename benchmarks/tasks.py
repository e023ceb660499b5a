"""python -m benchmarks.tasks: what a browser task costs in each place, beside starting a browser for it."""

import shutil
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks import isolation
from tabyard.browser.engines.local.find_browser import find_browser
from tabyard.core.settings import Settings
from tests.support.console import COOKIE, bridged, library, with_login
from tests.support.desktop import free_port, sharing
from tests.support.site import Site

_SMALL = "({a, b}) => a + b"
_FETCH = "async () => (await fetch('/account')).json()"
_SIGNED_IN = {"Set-Cookie": f"sid={COOKIE}; HttpOnly"}


def _times(work, expected, count):
    taken = []
    for _ in range(count):
        began = time.perf_counter()
        answer = work()
        taken.append((time.perf_counter() - began) * 1000)
        assert answer == expected, answer
    return taken


def _measure(place, yard, site, cold_ms):
    def fetch():
        return yard.task(_FETCH, origin=site.url).unwrap()

    (first,) = _times(fetch, {"balance": 42}, 1)
    small = _times(lambda: yard.task(_SMALL, payload={"a": 1, "b": 2}).unwrap(), 3, 300)
    fetched = statistics.median(_times(fetch, {"balance": 42}, 50))
    print(
        f"| {place} | {statistics.median(small):.1f} | {statistics.quantiles(small, n=20)[-1]:.1f} "
        f"| {fetched:.1f} | {cold_ms / fetched:.0f}x | {first:.0f} |"
    )


def main():
    isolation.enter("benchmarks.tasks")
    headless = shutil.which(find_browser(Settings()))
    with tempfile.TemporaryDirectory() as folder, Site() as site, sync_playwright() as playwright:
        home, port = Path(folder), free_port()
        with_login(site)

        def cold():
            browser = playwright.chromium.launch(executable_path=headless)
            began.append(browser)
            context = browser.new_context()
            context.add_cookies([{"name": "sid", "value": COOKIE, "url": site.url}])
            return context.new_page().goto(f"{site.url}/account").json()

        began, colds = [], []
        for _ in range(11):
            colds += _times(cold, {"balance": 42}, 1)
            began.pop().close()
        cold_ms = statistics.median(colds)
        print(f"Starting the headless shell and fetching: {cold_ms:.0f} ms")
        print("| Place | Small task, median | 95th percentile | Signed-in fetch | Faster by | First call |")
        with library(home, warm=False) as yard, playwright.chromium.launch(executable_path=headless) as browser:
            bridged(browser.new_context(), site.page(yard.bridge_tag(site.url), headers=_SIGNED_IN))
            _measure("Page with the bridge", yard, site, cold_ms)
        with (
            sharing(home, port, site.page("<title>Mine</title>", headers=_SIGNED_IN), "Mine"),
            library(home, engine="user", extension_port=port) as yard,
        ):
            _measure("Shared tab", yard, site, cold_ms)
        with library(home) as yard:
            yard.open_page(site.page("Pooled", headers=_SIGNED_IN))
            _measure("Pooled tab", yard, site, cold_ms)


if __name__ == "__main__":
    main()
