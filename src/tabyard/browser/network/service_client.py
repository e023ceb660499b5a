"""HTTP client options for Tabyard's own requests to services that the operator named, such as an OAuth issuer."""

import ssl
from typing import Any

from tabyard.core.host_patterns import host_and_port, is_loopback
from tabyard.core.settings import Settings
from tabyard.errors import InvalidSettings

_REQUEST_S = 15


def client_options(settings: Settings, url: str) -> dict[str, Any]:
    """The httpx client options (timeout, proxy, trusted certificates) for a request to `url`."""
    is_direct = is_loopback(host_and_port(url)[0])
    options: dict[str, Any] = {"timeout": _REQUEST_S, "trust_env": not is_direct}
    if settings.proxy and not is_direct:
        options["proxy"] = settings.proxy.get_secret_value()
    if settings.ca_certificates:
        options["verify"] = ssl.create_default_context()
        options["verify"].load_verify_locations(cadata=b"".join(extra_ca_certificates(settings)))
    return options


def extra_ca_certificates(settings: Settings) -> list[bytes]:
    """The certificates of `--ca-certificates`, each in DER."""
    if not (path := settings.ca_certificates):
        return []
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding

    try:
        return [found.public_bytes(Encoding.DER) for found in x509.load_pem_x509_certificates(path.read_bytes())]
    except OSError as error:
        raise InvalidSettings(f"cannot read {path}: {error.strerror}. Correct --ca-certificates.") from None
    except ValueError:
        raise InvalidSettings(f"{path} holds no PEM certificate. Export it as Base64, in ASCII or UTF-8.") from None
