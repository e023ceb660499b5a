"""npm's `oidc-provider` on loopback, and a person who signs in to it."""

import base64
import hashlib
import json
import re
import secrets
import subprocess
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlsplit

import httpx2
import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.http_server import HERE, NODE, PATIENCE_S, stop

_CALLBACK = "http://127.0.0.1/callback"


def new_key():
    return rsa.generate_private_key(65537, 2048)


class Issuer:
    def __init__(self, url, key):
        self.url, self.key = url, key

    def caller(self, name):
        return f"{self.url}#{name}"

    def sign_in(self, address, name):
        """Fills in the login and consent forms. Returns where the issuer sends the browser, without going there."""
        with httpx2.Client(trust_env=False, timeout=PATIENCE_S) as browser:
            while address.startswith(self.url + "/"):
                answer = browser.get(address)
                if form := re.search(r'name="prompt" value="(\w+)"', answer.text):
                    answer = browser.post(address, data={"prompt": form[1], "login": name, "password": "any"})
                assert answer.is_redirect, answer.text
                address = str(answer.url.join(answer.headers["Location"]))
        return address

    def token(self, name, audience, scope="tabyard:core tabyard:debug", client="agent"):
        """By the authorization code flow, with PKCE."""
        verifier = secrets.token_urlsafe(48)
        challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
        both = {"client_id": client, "redirect_uri": _CALLBACK, "resource": audience}
        asked = {"response_type": "code", "scope": scope, "code_challenge": challenge, "code_challenge_method": "S256"}
        back = self.sign_in(str(httpx2.URL(f"{self.url}/auth", params=both | asked)), name)
        code = dict(parse_qsl(urlsplit(back).query))["code"]
        grant = {"grant_type": "authorization_code", "code": code, "code_verifier": verifier}
        answer = httpx2.post(f"{self.url}/token", data=both | grant, trust_env=False, timeout=PATIENCE_S)
        return answer.raise_for_status().json()["access_token"]

    def claims(self, token):
        """Checks the signature only."""
        return jwt.decode(token, self.key.public_key(), ["RS256"], {"verify_exp": False, "verify_aud": False})


@contextmanager
def issuing():
    key = new_key()
    jwk = jwt.algorithms.RSAAlgorithm.to_jwk(key, as_dict=True) | {"kid": "first"}
    del jwk["key_ops"]
    command = [NODE, HERE / "oauth_issuer.mjs"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            json.dump(jwk, process.stdin)
            process.stdin.close()
            yield Issuer(next(line for line in process.stdout if line.startswith("http://")).strip(), key)
        finally:
            stop(process)
