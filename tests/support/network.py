"""Loopback servers that record connections as well as requests, and readers of what Tabyard stores."""

import base64
import copy
import json
import ssl
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.probes import eventually
from tests.support.site import Site, _Handler
from tests.support.watched_server import PATIENCE_S


def soon(condition):
    return eventually(condition, PATIENCE_S)


def audit_of(data):
    return [json.loads(line) for line in (data / "audit/audit.jsonl").read_text().splitlines()]


class Authority:
    """`path` is its certificate, and `tls` serves the given names under it."""

    def __init__(self, folder, *names):
        pem, now = serialization.Encoding.PEM, datetime.now(UTC)
        own_key, key = ec.generate_private_key(ec.SECP256R1()), ec.generate_private_key(ec.SECP256R1())
        issuer = x509.Name.from_rfc4514_string("CN=Test authority")

        def issue(subject, holder, extension):
            serial, days = x509.random_serial_number(), (now - timedelta(1), now + timedelta(1))
            builder = x509.CertificateBuilder(issuer, subject, holder.public_key(), serial, *days)
            return builder.add_extension(extension, False).sign(own_key, hashes.SHA256()).public_bytes(pem)

        self.path, chain = folder / "authority.pem", folder / "site.pem"
        self.path.write_bytes(issue(issuer, own_key, x509.BasicConstraints(True, None)))
        hosts = x509.SubjectAlternativeName(list(map(x509.DNSName, names)))
        private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        chain.write_bytes(private + issue(x509.Name.from_rfc4514_string("CN=Test site"), key, hosts))
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(chain)


class _KeptAlive(_Handler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        with suppress(OSError):
            if self.server.is_secure:
                self._start_tls()
            super().handle()

    def finish(self):
        super().finish()
        self.request.close()

    def do_GET(self):
        # One handler serves the whole connection, and the record must keep each request.
        _Handler.do_GET(copy.copy(self))

    do_POST = do_GET

    def _start_tls(self):
        self.request = self.server.tls.wrap_socket(self.connection, server_side=True)
        self.setup()


class Watched(Site):
    """Keeps connections alive, and counts them before a byte is read. With `tls` it speaks HTTPS."""

    request_queue_size = 256

    def __init__(self, tls=None):
        super().__init__()
        self.RequestHandlerClass = _KeptAlive
        self.tls, self.is_secure, self.connections = tls, bool(tls), 0

    def verify_request(self, request, client_address):
        self.connections += 1
        return True


class _Proxying(_KeptAlive):
    def do_CONNECT(self):
        self.server.tunnels.append((self.path, login_of(self)))
        self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        self._start_tls()
        self.close_connection = False


class Upstream(Watched):
    """An HTTP proxy that dials nothing. It plays every site itself, choosing pages by their path."""

    def __init__(self, tls):
        super().__init__()
        self.RequestHandlerClass, self.tls, self.tunnels = _Proxying, tls, []

    def hosts(self):
        named = [request.headers["Host"] for request in self.requests] + [place for place, _ in self.tunnels]
        return {place.partition(":")[0] for place in named}


def login_of(request):
    return base64.b64decode(request.headers.get("Proxy-Authorization", "").removeprefix("Basic ")).decode()
