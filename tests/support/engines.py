"""A server on a chosen engine, and ways to tell which browser it used."""

from contextlib import suppress

import psutil
import pytest

from tests.support.runtime import watched


def server_fixture(*flags):
    """A `shared_server` for one module, whose `agent` then has these flags."""

    @pytest.fixture(scope="module", name="shared_server")
    def fixture(tmp_path_factory):
        with watched(tmp_path_factory.mktemp("home"), *flags) as server:
            yield server

    return fixture


def lightpandas(server):
    return [process for process in server.process.children(recursive=True) if _name(process) == "lightpanda"]


def _name(process):
    with suppress(psutil.Error):
        return process.name()


def browsers_seen(site, path):
    return ["lite" if "Lightpanda" in hit.headers["User-Agent"] else "chromium" for hit in site.hits(path)]
