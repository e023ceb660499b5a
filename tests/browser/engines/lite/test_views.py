"""Lite, which has no layout, shows what Chromium shows."""

import json
import re

import pytest

from tests.features.bulk.site_behaviours import linking
from tests.support.engines import server_fixture

pytestmark = pytest.mark.long

server = server_fixture("--tools", "+site")
PIXEL = b"GIF89a\x20\0\x20\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;"
PAGES = {
    "media": "<style>@media (min-width: 40em) {.a {display: none}} @media print {.b {display: none}}</style>"
    "<p class=a>One<p class=b>Two",
    "cascade": "<style>@layer x {#a {display: none}} .a {display: block} p.b {display: none !important}"
    ":root {--d: none} .c {display: var(--d)} div {& .d {visibility: hidden}}</style>"
    "<p id=a class=a>One<p class=b style='display:block'>Two<p class=c>Three<div><p class=d>Four</div>",
    "linked sheet": "<link rel=stylesheet href=/sheet.css><p class=gone>One<p>Two<p class=deep>Three",
    "sheet from afar": "<link rel=stylesheet href=OTHER/moved.css><p class=gone>One<p>Two",
    "huge sheet": "<link rel=stylesheet href=/huge.css><p class=gone>One<p>Two",
    "sheet in a frame": "<iframe src=/inner></iframe>",
    "cdata": "<style><![CDATA[ a[href] {color: red} .a {display: none} ]]></style><p class=a>One",
    "link of no size": "<p>Shown <a href=/x><span style='font-size:0'>Follow us</span></a>",
    "icon button": "<p>Shown <button class=nav-menu-toggle><svg width=20 height=20></svg></button>",
    "put away": "<p style='position:absolute;left:-9999px'>One<p style='opacity:0'>Two<p style='font-size:0'>Three"
    "<p style='color:#fff'>Four<p style='height:0;overflow:hidden'>Five<p>Six",
    "utility classes": "<style>:root {--s: .25rem} .a {position: fixed; right: 0; translate: 100% 0} .b {scale: 0}"
    ".c {height: calc(var(--s) * 0); overflow: hidden} .d {display: grid; grid-template-rows: 0fr}"
    ".e {position: absolute; left: 0; transform: translateX(-100%)}</style><p class=a>One<p class=b>Two"
    "<p class=c>Three<div class=d><div style='overflow:hidden'>Four</div></div><p class=e>Five<p>Six",
    "faded in": "<style>@keyframes in {to {opacity: 1}} .a {opacity: 0; animation: in 0s forwards}</style>"
    "<p class=a>One<p id=b style='opacity:0'>Two</p><script>b.animate({opacity: [0, 1]}, {fill: 'both'})</script>",
    "dark scheme": "<style>:root {color-scheme: dark} body {color: #fff}</style><p>One",
    "stray semicolons": "<style>.x&gt;p {display: none} .y {top: 0}; .a {display: none} .b {display: none}</style>"
    "<p class=a>One<p class=b>Two",
    "reverted": "<style>p {display: none} .a {display: revert}</style><p class=a>One<p>Two",
    "media in scripts": "<p id=a></p><script>a.append(['(width >= 48rem)', '(width < 9px)', "
    "'(prefers-color-scheme: light)'].map((query) => matchMedia(query).matches))</script>",
    "prefixed tags": "<p>One <x:a href=/a>Two</x:a> <o:p>Three</o:p></p>",
    "image sizes": "<p><img src=/there.gif alt=Wide style='width:9ex;height:3ex'><img src=/there.gif alt=Dot width=1>",
    "image links": "<p><a href=/shown><img alt='' src=/there.gif></a>",
    "broken image links": "<a href=/lost><img alt='' src=/lost.gif></a> <a href=/b><img alt='' src=/there.gif></a>",
    "empty links": "<a href=/a title=Flat><div></div></a><a href=/b title=Tall><div style='height:20px'></div></a>"
    "<pre><a href=/c title=Blank> </a></pre>",
    "noscript": "<a href=/a><img src=/there.gif width=30 height=30><noscript><img src=/x></noscript></a>",
    "generated text": """<style>b::before {content: '−'} i::after {content: ' ' attr(data-unit)} u::after {content: '›'}
    h2 {counter-increment: part} h2::before {content: counter(part, upper-roman) '. '}</style>
    <h2>One</h2><p><b>5</b> <i data-unit=kg>7</i> <u>More</u><h2>Two</h2>""",
    "hover buttons": "<style>li button {display: none} li:hover button {display: inline}</style>"
    "<ul><li>One <button>Edit</button><li>Two <button>Drop</button></ul>",
    "graphics": "<p>Inn <span role=img aria-label='2 of 5'>★★★★★</span></p><canvas width=200 height=90></canvas>"
    "<p><embed type=application/pdf src=/a.pdf width=300 height=200>",
    "failed frame": "<iframe src=/hang-up></iframe>",
    "listeners": "<div id=a>One</div><div>Two</div><script>$('a').addEventListener('click', () => 1)</script>",
}


@pytest.mark.parametrize("html", PAGES.values(), ids=PAGES)
def test_the_view_is_chromiums(agent, site, html):
    site.file("/there.gif", PIXEL, "image/gif")
    site.file("/sheet.css", b"@media screen {.gone {display: none}} body {& .deep {display: none}}", "text/css")
    site.file("/huge.css", b"/*%s*/ @media screen {.gone {display: none}}" % (b" " * 2**21), "text/css")
    site.routes["/hang-up"] = lambda request: None
    site.routes["/moved.css"] = (b"", 302, {"Location": "/sheet.css"})
    site.page(PAGES["linked sheet"], "/inner")
    url = site.page("<h1>Start</h1>" + html.replace("OTHER", site.other_url))
    chromium, lite = (
        re.sub(r"\be\d+", "e", agent.open(url, engine=engine).partition("<untrusted>")[2])
        for engine in ("chromium", "lite")
    )
    assert "Start" in chromium
    assert lite == chromium


ROWS = "<tr><th>Name<th>Town<tr><td>Ada<td>Bath<tr><td>Bo<td>York"


@pytest.mark.parametrize(
    ("html", "is_complete"),
    [
        (f"<div style='height: 300px; overflow: auto'><table>{ROWS}</table></div>", True),
        (f"<table>{ROWS}</table><div style='height: 9000px'></div>", False),
        (f"<div style='padding-bottom: 9000px'><table>{ROWS}</table></div>", False),
        (f"<div style='height: 9000px'><table style='transform: translateY(0px)'>{ROWS}</table></div>", False),
    ],
    ids=["a scroll box", "a spacer", "padding", "placed rows"],
)
def test_a_table_with_room_for_more_rows_is_not_complete(agent, site, html, is_complete):
    agent.open(site.page(html), engine="lite")
    table = json.loads(agent.extract_table(format="json"))
    assert (table["row_count"], table["complete"]) == (2, is_complete)


def test_links_are_followed(agent, site):
    start = linking(site, "/docs/", "Home", "a")
    linking(site, "/docs/a", "Alpha", "deep")
    linking(site, "/docs/deep", "Deep")
    reply = agent.read_pages(urls=[start], depth=2, engine="lite")
    assert ("Deep" in reply, "Incomplete" in reply) == (True, False)
    assert "Lightpanda" in site.hits("/docs/deep")[-1].headers["User-Agent"]
