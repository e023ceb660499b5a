"""S3-compatible services that lack a part of AWS's API, played by a loopback server."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tabyard.core.settings import Settings
from tabyard.core.storage.bucket import Bucket
from tabyard.errors import StorageFailed

pytestmark = [pytest.mark.usefixtures("data"), pytest.mark.unit]


class BasicS3(BaseHTTPRequestHandler):
    """It has no DeleteObjects, which is a POST."""

    def do_PUT(self):
        is_refused = self.server.has_conditions and self.headers["If-None-Match"] and self.path in self.server.keys
        self.server.keys.add(self.path)
        self.answer(412 if is_refused else 200)

    def do_DELETE(self):
        self.server.keys.discard(self.path)
        self.answer(204)

    def answer(self, status):
        self.send_response(status)
        for name, value in (("ETag", '"1"'), ("Content-Length", "0"), ("Connection", "close")):
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def service(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), BasicS3) as server:
        server.keys, server.has_conditions = set(), True
        variables = {"ENDPOINT": f"http://127.0.0.1:{server.server_port}", "ALLOW_HTTP": "true", "REGION": "auto"}
        for name, value in (variables | {"ACCESS_KEY_ID": "id", "SECRET_ACCESS_KEY": "key"}).items():
            monkeypatch.setenv(f"AWS_{name}", value)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_name_is_reserved_once_and_deleted_with_a_plain_request(service):
    bucket = Bucket("s3://bucket/prefix")
    assert [bucket.reserve("files/a"), bucket.reserve("files/a")] == [True, False]
    assert service.keys == {"/bucket/prefix/files/a"}
    bucket.delete("files/a")
    assert not service.keys


def test_a_service_that_ignores_conditions_is_not_relied_on(service):
    service.has_conditions = False
    with pytest.raises(StorageFailed, match=r"ignores conditional writes.*gs://"):
        Bucket("s3://bucket/prefix").reserve("locks/1")
    assert not service.keys


def test_google_cloud_storage_gets_its_own_client(monkeypatch):
    made = []
    monkeypatch.setattr("obstore.store.GCSStore.from_url", lambda url, **_: made.append(url))
    Bucket(Settings(store="gs://bucket/prefix").store)
    assert made == ["gs://bucket/prefix"]
