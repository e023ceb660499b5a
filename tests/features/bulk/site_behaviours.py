"""Pages that behave as real sites do towards a crawler."""

import re
import time

from tests.support.agent import Refused


def answer(site, path, respond):
    """`respond` gets the request, and returns the arguments of its reply. The time of each is kept."""

    def route(request):
        request.at = time.monotonic()
        request.reply(*respond(request))

    site.routes[path] = route
    return site.url + path


def html(site, path, text):
    return answer(site, path, lambda _: (f"<title>T</title><p>{text}</p>".encode(),))


def negotiated(site, path, markdown, headers=None):
    def respond(request):
        if "text/markdown" in request.headers["Accept"]:
            return markdown, 200, {"Content-Type": "text/markdown; charset=utf-8"} | (headers or {})
        return (b"<p>The page as HTML</p>",)

    return answer(site, path, respond)


def redirect(site, path, to):
    return answer(site, path, lambda _: (b"", 302, {"Location": to}))


def robots(site, text):
    site.file("/robots.txt", text.encode(), "text/plain")


def hanging(site, path):
    """Only for a browser."""
    site.routes[path] = lambda r: r.reply(b"<p>") if "markdown" in r.headers["Accept"] else r.hold()
    return site.url + path


def by_browser(site, path):
    return [request for request in site.hits(path) if "markdown" not in request.headers["Accept"]]


def await_browser(site, path):
    with site.arrived:
        assert site.arrived.wait_for(lambda: by_browser(site, path), timeout=30)


def parts_of(reply):
    """One for each URL."""
    return re.split(r'^\d+\. (?=")', reply, flags=re.MULTILINE)[1:]


def open_sessions(agent):
    """An unknown session's error names the others."""
    try:
        agent.snapshot(session="unknown")
    except Refused as refusal:
        return re.findall(r'"([^"]+)"', str(refusal))[1:]


def linking(site, path, text, *links):
    return site.page(f"<p>{text}</p>" + "".join(f"<p><a href='{link}'>Link</a></p>" for link in links), path)


def sitemap(*urls, is_index=False):
    root, entry = ("sitemapindex", "sitemap") if is_index else ("urlset", "url")
    entries = "".join(f"<{entry}><loc>{url}</loc></{entry}>" for url in urls)
    namespace = "http://www.sitemaps.org/schemas/sitemap/0.9"
    return f'<?xml version="1.0" encoding="UTF-8"?><{root} xmlns="{namespace}">{entries}</{root}>'.encode()
