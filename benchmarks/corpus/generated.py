"""The generated news and shop sites, with the sites that serve their assets and their advertisements.

Each page has pictures, web fonts, a large bundle and a ticker, and adds its advertisements' frames after its load
event. News is written by the server. The shop's content is fetched and drawn by its script.
"""

import json
import re
from pathlib import Path
from random import Random
from urllib.parse import urlsplit

from benchmarks.corpus import assets
from benchmarks.corpus.assets import paragraph, phrase
from benchmarks.corpus.server import CorpusServer, Resource

FRAMES = 30
AD_SITES = 10
LEAD_STORY = "Ferry returns to the island"
ARTICLE_HEADING = "What the crossing will cost"
FIRST_PRODUCT = "Walnut reading lamp"
PRODUCT_HEADING = "Copper kettle with a linen cover"

_STATIC = Path(__file__).with_name("static")
_PHOTO = re.compile(r"/photos/[\w-]+-(\d{1,4})x(\d{1,4})\.jpg")
_HTML, _JSON, _SCRIPT = "text/html; charset=utf-8", "application/json", "text/javascript"
_AD_SLOT = '<div class="ad"></div>'


class GeneratedSites:
    def __init__(self, server: CorpusServer) -> None:
        self._server = server
        self._cdn = server.origin_of("cdn")
        self._ad_sites = [f"ads{number}" for number in range(AD_SITES)]

    def add_to_server(self) -> None:
        self._server.add_site("news", self._news)
        self._server.add_site("shop", self._shop)
        self._server.add_site("cdn", _asset)
        for site in self._ad_sites:
            self._server.add_site(site, _advertisement)

    def _news(self, path: str) -> Resource | None:
        random = Random(f"news{path}")
        match path:
            case "/":
                return self._page("news", "front", self._front_page(random))
            case "/article":
                return self._page("news", "article", self._article(random))
            case "/api/ticker":
                return _json([phrase(random, 6) for _ in range(12)])
        return None

    def _shop(self, path: str) -> Resource | None:
        random = Random(f"shop{path}")
        match path:
            case "/":
                return self._page("shop", "listing", '<div data-products="/api/listing"></div>')
            case "/product":
                return self._page("shop", "product", '<div data-products="/api/product"></div>')
            case "/api/listing":
                names = [FIRST_PRODUCT, *(phrase(random, 4) for _ in range(47))]
                return _json({"heading": "Home and garden", "products": self._products(random, names), "reviews": []})
            case "/api/product":
                products = self._products(random, [phrase(random, 4) for _ in range(12)])
                reviews = [paragraph(random, 3) for _ in range(40)]
                return _json({"heading": PRODUCT_HEADING, "products": products, "reviews": reviews})
            case "/api/ticker":
                return _json([f"{phrase(random, 3)} is {random.randint(5, 40)}% off" for _ in range(12)])
        return None

    def _front_page(self, random: Random) -> str:
        lead = f'<h1><a href="/article">{LEAD_STORY}</a></h1>{self._image(random, 900, 400)}'
        sections = "".join(
            f'<section><h2>{phrase(random, 2)}</h2><div class="cards">{self._teasers(random, 6)}</div></section>'
            + _AD_SLOT
            for _ in range(7)
        )
        return f"{lead}<p>{paragraph(random, 3)}</p>{sections}"

    def _article(self, random: Random) -> str:
        headings = [ARTICLE_HEADING, *(phrase(random, 5) for _ in range(5))]
        sections = "".join(
            f"<h2>{heading}</h2>{self._image(random, 900, 400)}{_paragraphs(random, 5)}{_AD_SLOT}"
            for heading in headings
        )
        return f"""<article><h1>{phrase(random, 7)}</h1>{_paragraphs(random, 1)}{sections}</article>
<section><h2>More stories</h2><div class="cards">{self._teasers(random, 9)}</div></section>"""

    def _teasers(self, random: Random, count: int) -> str:
        return "".join(
            f'<div class="card">{self._image(random, 400, 260)}<h3><a href="/article">{phrase(random, 7)}</a></h3>'
            f"<p>{paragraph(random, 2)}</p></div>"
            for _ in range(count)
        )

    def _products(self, random: Random, names: list[str]) -> list[dict[str, str]]:
        return [
            {"name": name, "photo": self._photo_url(random, 400, 260), "price": f"${random.uniform(4, 300):.2f}"}
            for name in names
        ]

    def _photo_url(self, random: Random, width: int, height: int) -> str:
        return f"{self._cdn}/photos/{random.getrandbits(48):x}-{width}x{height}.jpg"

    def _image(self, random: Random, width: int, height: int) -> str:
        url = self._photo_url(random, width, height)
        return f'<img src="{url}" width="{width}" height="{height}" alt="{phrase(random, 4)}">'

    def _page(self, site: str, name: str, main: str) -> Resource:
        random = Random(site)
        origins = [self._server.origin_of(ad_site) for ad_site in self._ad_sites]
        frames = [f"{origins[slot % AD_SITES]}/frame?{name}-{slot}" for slot in range(FRAMES)]
        html = f"""<!doctype html><html lang="en"><meta charset="utf-8"><title>Harbour {site}</title>
<link rel="stylesheet" href="{self._cdn}/site.css">
<script type="application/json" id="frames">{json.dumps(frames)}</script>
<script defer src="{self._cdn}/bundles/{site}.js"></script><script defer src="{self._cdn}/site.js"></script>
<header><nav>{_links(random, 12)}</nav>
<form role="search"><input type="search" aria-label="Search"><button>Search</button></form>
<div class="ticker"><p></p></div><time></time></header>{_AD_SLOT}
<div class="columns"><main>{main}</main><aside>{_AD_SLOT}{_links(random, 10)}{_AD_SLOT * 4}</aside></div>
<footer>{_links(random, 60)}</footer>"""
        return Resource(_HTML, html.encode())


def _asset(path: str) -> Resource | None:
    if size := _PHOTO.fullmatch(path):
        return Resource("image/jpeg", assets.photo(path, int(size[1]), int(size[2])))
    match path:
        case "/site.css":
            return Resource("text/css", (_STATIC / "site.css").read_bytes())
        case "/site.js":
            return Resource(_SCRIPT, (_STATIC / "site.js").read_bytes())
        case "/bundles/news.js" | "/bundles/shop.js":
            return Resource(_SCRIPT, assets.bundle(path).encode())
        case "/fonts/text.ttf" | "/fonts/headings.ttf":
            return Resource("font/ttf", assets.font())
    return None


def _advertisement(path: str) -> Resource | None:
    url = urlsplit(path)
    match url.path:
        case "/frame":
            html = f"""<!doctype html><title>Advertisement</title><body style="margin: 0">
<a href="/offer"><img src="/picture?{url.query}" width="300" height="200" alt="">{phrase(Random(path), 4)}</a>
<script src="/advertisement.js"></script>"""
            return Resource(_HTML, html.encode())
        case "/picture":
            return Resource("image/jpeg", assets.photo(path, 300, 200))
        case "/advertisement.js":
            return Resource(_SCRIPT, (_STATIC / "advertisement.js").read_bytes())
        case "/impression":
            return _json({})
    return None


def _json(value: object) -> Resource:
    return Resource(_JSON, json.dumps(value).encode())


def _links(random: Random, count: int) -> str:
    items = "".join(f'<li><a href="/section/{number}">{phrase(random, 2)}</a></li>' for number in range(count))
    return f"<ul>{items}</ul>"


def _paragraphs(random: Random, count: int) -> str:
    return "".join(f"<p>{paragraph(random, 4)}</p>" for _ in range(count))
