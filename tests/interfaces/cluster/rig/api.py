"""A small client of the Kubernetes API."""

import json
import ssl
from datetime import UTC, datetime

import httpx2


class ApiError(Exception):
    """`status` is None if the server did not answer."""

    def __init__(self, status, message):
        super().__init__(f"{status}: {message}")
        self.status = status


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Api:
    def __init__(self, url, authority, token):
        self._client = httpx2.Client(
            base_url=url,
            verify=ssl.create_default_context(cafile=authority),
            headers={"Authorization": f"Bearer {token}"},
            trust_env=False,
            timeout=15,
        )

    def get(self, path, **query):
        return self._send("GET", path, params=query or None)

    def post(self, path, body):
        return self._send("POST", path, json=body)

    def patch(self, path, body, kind="merge"):
        return self._send("PATCH", path, json=body, headers={"Content-Type": f"application/{kind}-patch+json"})

    def delete(self, path, **options):
        return self._send("DELETE", path, json=options)

    def answers(self, path):
        try:
            self.get(path)
        except ApiError:
            return False
        return True

    def watch(self, path, **query):
        """Yields (type, object) for a few seconds, or until the server reports an error."""
        try:
            with self._client.stream("GET", path, params={"watch": 1, "timeoutSeconds": 10, **query}) as reply:
                for event in map(json.loads, reply.iter_lines()):
                    if event.get("type", "ERROR") == "ERROR":
                        return
                    yield event["type"], event["object"]
        except (httpx2.TransportError, RuntimeError) as error:
            raise ApiError(None, repr(error)) from error

    def close(self):
        self._client.close()

    def _send(self, method, path, **options):
        try:
            reply = self._client.request(method, path, **options)
        # A closed client raises RuntimeError.
        except (httpx2.TransportError, RuntimeError) as error:
            raise ApiError(None, repr(error)) from error
        if reply.is_error:
            raise ApiError(reply.status_code, reply.text)
        return reply.json() if "json" in reply.headers.get("content-type", "") else reply.text
