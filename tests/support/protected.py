"""Routes of a `Site` behind HTTP authentication."""

import base64
import hashlib
from urllib.request import parse_http_list, parse_keqv_list


def _md5(*parts):
    return hashlib.md5(":".join(parts).encode()).hexdigest()


def user_of(request, users):
    """Who the request's Basic or Digest header proves to be, if anyone."""
    scheme, _, proof = request.headers.get("Authorization", "").partition(" ")
    if scheme == "Basic":
        user, _, password = base64.b64decode(proof).decode().partition(":")
        return user if users.get(user) == password else None
    if scheme == "Digest":
        said = parse_keqv_list(parse_http_list(proof))
        account = _md5(said["username"], "shop", users.get(said["username"], ""))
        nonces = said["nonce"], said["nc"], said["cnonce"], said["qop"]
        if said["response"] == _md5(account, *nonces, _md5(request.command, said["uri"])):
            return said["username"]
    return None


def protect(site, path, users, html="<p>Hello, USER</p>", scheme="Basic", refusal=b"", status=200, headers=None):
    """Serves `html` to these users, with USER and HEADER filled in."""
    challenge = f'{scheme} realm="shop"'
    if scheme == "Digest":
        challenge += ', nonce="n1", qop="auth"'

    def route(request):
        if user := user_of(request, users):
            body = html.replace("USER", user).replace("HEADER", request.headers["Authorization"])
            request.reply(f"<!doctype html><meta charset=utf-8>{body}".encode(), status, headers)
        else:
            request.reply(refusal, 401, {"WWW-Authenticate": challenge})

    site.routes[path] = route
    return site.url + path


def with_login(url, login):
    return url.replace("://", f"://{login}@", 1)
