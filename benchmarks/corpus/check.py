"""Check that the corpus's pages load whole, in a browser that is not measured, and list the requests of each."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Browser, Error, Request, Response, sync_playwright

from benchmarks.corpus.catalog import PAGES, Page, serving_pages
from benchmarks.corpus.server import CorpusServer
from benchmarks.errors import SetupError

_LOAD_MS = 60_000
_FRAMES_HAVE_LOADED = "count => document.querySelectorAll('iframe[data-loaded]').length === count"
_UNDECODED = """async () => {
  await document.fonts.ready;
  const images = [...document.images].filter((image) => image.src && image.complete && !image.naturalWidth);
  const fonts = [...document.fonts].filter((font) => font.status === "error");
  return [...images.map((image) => image.src), ...fonts.map((font) => `the font ${font.family}`)];
}"""


@dataclass(frozen=True)
class CheckedPage:
    url: str
    marker: str
    requests: frozenset[str]  # every URL that it loads, in its frames too


@dataclass(frozen=True)
class Corpus:
    server: CorpusServer
    pages: dict[str, CheckedPage]


@contextmanager
def checked_corpus(names: Sequence[str], browser_path: Path) -> Iterator[Corpus]:
    """Serve these pages. The check also has every response made, so that the first peer does not wait for that."""
    print("Checking the corpus", file=sys.stderr)
    with serving_pages([PAGES[name] for name in names]) as server:
        with sync_playwright() as playwright, playwright.chromium.launch(executable_path=browser_path) as browser:
            pages = {name: check_page(browser, server, PAGES[name]) for name in names}
        yield Corpus(server, pages)


def check_page(browser: Browser, server: CorpusServer, page: Page) -> CheckedPage:
    url = page.url(server)
    requests: set[str] = set()
    problems: list[str] = []

    def note_response(response: Response) -> None:
        if not response.ok:
            problems.append(f"status {response.status} for {response.url}")
        elif response.url.startswith("http"):
            requests.add(response.url)

    def note_failure(request: Request) -> None:
        problems.append(f"{request.failure} for {request.url}")

    # A new context has an empty cache, so that the page asks for all that it needs.
    with browser.new_context() as context:
        tab = context.new_page()
        tab.set_default_timeout(_LOAD_MS)
        tab.on("response", note_response)
        tab.on("requestfailed", note_failure)
        tab.on("pageerror", lambda error: problems.append(f"script error: {error.message}"))
        try:
            tab.goto(url, wait_until="networkidle")
            if not problems:
                tab.get_by_text(page.marker).first.wait_for(state="attached")
                tab.wait_for_function(_FRAMES_HAVE_LOADED, arg=page.late_frames, polling=100)
                problems.extend(f"cannot decode {name}" for name in tab.evaluate(_UNDECODED))
                if page.marker in tab.title() or page.marker in url:
                    problems.append("its marker is in its title or URL, and so proves nothing")
        except Error as error:
            problems.append(error.message)
        # Before the context closes, which aborts a ticker's request.
        if problems:
            raise SetupError(f"{url} does not load whole: {'; '.join(problems)}. Leave it out with --corpus.")
        return CheckedPage(url, page.marker, frozenset(requests))
