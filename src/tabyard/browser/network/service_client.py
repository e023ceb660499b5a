"""HTTP client options for Tabyard's own requests to services that the operator named, such as an OAuth issuer."""

import ssl
from typing import Any

from tabyard.browser.network.proxy_choice import ProxyChoice
from tabyard.core.host_patterns import host_and_port
from tabyard.core.settings import Settings
from tabyard.errors import InvalidSettings

_REQUEST_S = 15


def client_options(settings: Settings, url: str) -> dict[str, Any]:
    """The httpx client options (timeout, proxy, trusted certificates) for a request to `url`."""
    # httpx would fail on any proxy variable that it cannot use, even one that this request does not need.
    options: dict[str, Any] = {"timeout": _REQUEST_S, "trust_env": False, "verify": tls_context(settings)}
    if proxy := proxy_for_url(settings, url):
        options["proxy"] = proxy
    return options


def proxy_for_url(settings: Settings, url: str) -> str | None:
    return ProxyChoice(settings).for_host(*host_and_port(url), is_plain_http=url.startswith("http:"))


def tls_context(settings: Settings) -> ssl.SSLContext:
    """Trusts the system's authorities and those of `--ca-certificates`. OpenSSL's default may know none on macOS."""
    import httpx2

    context = httpx2.create_ssl_context()
    if settings.ca_certificates:
        context.load_verify_locations(cadata=b"".join(extra_ca_certificates(settings)))
    return context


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
