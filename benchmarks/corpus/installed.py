"""The sites that are installed on the machine: the tests' apps, and manuals from Debian's packages."""

import mimetypes
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

import httpx2

from benchmarks.corpus.server import Resource, Source
from benchmarks.errors import SetupError
from tests.apps import django_shop, react_app, widget_zoo

_APP_SECONDS = 60


@contextmanager
def manual(package: str, folder: str) -> Iterator[Source]:
    root = Path("/usr/share/doc", package, folder)
    if not (root / "index.html").is_file():
        raise SetupError(f"The corpus needs the manual in {root}. Run `apt-get install {package}`.")

    def source(path: str) -> Resource | None:
        name = Path(unquote(urlsplit(path).path).lstrip("/"))
        if ".." in name.parts or not (root / name).is_file():
            return None
        return Resource(mimetypes.guess_type(name)[0] or "application/octet-stream", (root / name).read_bytes())

    yield source


@contextmanager
def django_admin() -> Iterator[Source]:
    """The admin as its logged-in user sees it, so that no peer spends its time on logging in."""
    with tempfile.TemporaryDirectory() as folder, django_shop.running(folder) as shop, _client(shop.url) as client:
        client.get("/admin/login/")
        form = {"username": shop.username, "password": shop.password}
        client.post("/admin/login/", data=form | {"csrfmiddlewaretoken": client.cookies["csrftoken"]})
        yield lambda path: _fetch(client, path)


@contextmanager
def component_app() -> Iterator[Source]:
    with tempfile.TemporaryDirectory() as folder, react_app.running(folder) as app, _client(app.url) as client:
        yield lambda path: _fetch(client, path)


@contextmanager
def widgets(page: str) -> Iterator[Source]:
    if not widget_zoo.MODULES.is_dir():
        raise SetupError("The corpus needs the widget libraries. Run `make widget-zoo`.")
    with tempfile.TemporaryDirectory() as folder, widget_zoo.Zoo(folder) as zoo, _client(zoo.url(page, "")) as client:
        yield lambda path: _fetch(client, path)


def _client(url: str) -> httpx2.Client:
    return httpx2.Client(base_url=urljoin(url, "/"), trust_env=False, timeout=_APP_SECONDS)


def _fetch(client: httpx2.Client, path: str) -> Resource | None:
    response = client.get(path)
    return Resource(response.headers["Content-Type"], response.content) if response.is_success else None
