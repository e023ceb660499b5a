"""The corpus's pages, and the sites that they need."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

from benchmarks.corpus import generated, installed
from benchmarks.corpus.server import CorpusServer


@dataclass(frozen=True)
class Page:
    site: str
    path: str
    # Text near the start of the main content, and in neither the title nor the URL. It is a heading or a control's
    # name, since one peer's default view holds no other text.
    marker: str
    late_frames: int = 0

    def url(self, server: CorpusServer) -> str:
        return server.origin_of(self.site) + self.path


# Kinds alternate, so that no peer's memory is sampled on all the heavy pages in a row.
PAGES = {
    "python-json": Page("python", "/library/json.html", "RFC 7159"),
    "django-list": Page("django", "/admin/shop/order/", "ORD-1120"),
    "news-front": Page("news", "/", generated.LEAD_STORY, generated.FRAMES),
    "components": Page("components", "/", "Full name"),
    "flask": Page("flask", "/quickstart.html", "Command Line Interface"),
    "shop-listing": Page("shop", "/", generated.FIRST_PRODUCT, generated.FRAMES),
    "mui-grid": Page("mui", "/mui_cells.html?widget=cells", "Remark"),
    "python-pathlib": Page("python", "/library/pathlib.html", "concrete paths"),
    "news-article": Page("news", "/article", generated.ARTICLE_HEADING, generated.FRAMES),
    "django-form": Page("django", "/admin/shop/order/1/change/", "Save and add another"),
    "antd-date": Page("antd", "/antd_pickers.html?widget=date", "Notes"),
    "shop-product": Page("shop", "/product", generated.PRODUCT_HEADING, generated.FRAMES),
    "git": Page("git", "/git-commit.html", "git-checkout(1)"),
    "element-select": Page("element", "/element_plus.html?widget=select", "Fruit"),
}

_INSTALLED_SITES = {
    "python": partial(installed.manual, "python3-doc", "html"),
    "flask": partial(installed.manual, "python-flask-doc", "html"),
    "git": partial(installed.manual, "git-doc", "."),
    "django": installed.django_admin,
    "components": installed.component_app,
    "mui": partial(installed.widgets, "mui_cells"),
    "antd": partial(installed.widgets, "antd_pickers"),
    "element": partial(installed.widgets, "element_plus"),
}


@contextmanager
def serving_pages(pages: Sequence[Page]) -> Iterator[CorpusServer]:
    with CorpusServer() as server, ExitStack() as sites:
        generated.GeneratedSites(server).add_to_server()
        for site, start in _INSTALLED_SITES.items():
            if any(page.site == site for page in pages):
                server.add_site(site, sites.enter_context(start()))
        yield server
