"""A loopback site that records each write as it arrives, and checks the cookie of each request."""

import random
import time
from urllib.parse import parse_qsl, urlsplit

from benchmarks.chaos import pages
from benchmarks.chaos.ledger import Check, Ledger
from benchmarks.loopback_server import LoopbackServer, QuietHandler

# The time between a write's arrival and its answer, in which a fault leaves the outcome unknown.
_LONGEST_ANSWER_S = 0.1


class CountingSite(LoopbackServer):
    def __init__(self, ledger: Ledger) -> None:
        super().__init__(_Handler)
        self.ledger = ledger


class _Handler(QuietHandler):
    server: CountingSite

    def do_GET(self) -> None:
        path, query, cookie = self._checked_request()
        if path == "/home":
            self._send(pages.home(query["user"], query["visit"], cookie, query.get("saved", "")))
        elif path == "/side":
            self._send(pages.side(cookie))
        else:
            self._send(pages.hog() if path == "/hog" else "")

    def do_POST(self) -> None:
        length = int(self.headers["Content-Length"])
        if len(body := self.rfile.read(length)) < length:
            raise ConnectionError
        path, query, cookie = self._checked_request()
        user, write = query["user"], dict(parse_qsl(body.decode())).get("id", f"an empty form at {self.path}")
        self.server.ledger.arrived.append(write)
        time.sleep(self.server.ledger.delays.get(write) or random.Random(write).uniform(0, _LONGEST_ANSWER_S))
        login = {"Set-Cookie": f"token={write}; HttpOnly; Path=/"}
        if path == "/login":
            self._send(pages.home(user, write, write, saved=write, new_token=write), headers=login)
        elif path == "/note":
            self._send(pages.home(user, write, cookie, saved=write))
        elif path == "/order":
            self._send("", 303, {"Location": f"/home?user={user}&visit={write}&saved={write}"})
        else:
            self._send(write, headers=login if path == "/rotate" else None)

    def _checked_request(self) -> tuple[str, dict[str, str], str]:
        address, ledger = urlsplit(self.path), self.server.ledger
        query, cookie = dict(parse_qsl(address.query)), self.headers.get("Cookie", "none").removeprefix("token=")
        if user := query.get("user"):
            ledger.check_for_strangers(user, cookie, f"the cookie of {self.command} {self.path}")
            if user in ledger.confirmed and not ledger.holds_login(user, cookie):
                wanted = ledger.confirmed.get(user)
                ledger.breach(Check.LOGIN, f"{self.command} {self.path} had cookie {cookie}; confirmed: {wanted}")
        return address.path, query, cookie

    def _send(self, body: str, status: int = 200, headers: dict[str, str] | None = None) -> None:
        self.send_html(body.encode(), status, {"Cache-Control": "no-store", **(headers or {})})
