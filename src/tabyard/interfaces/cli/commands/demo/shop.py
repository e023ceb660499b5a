"""A shop on loopback with a login, an order form and a table of orders."""

import html
import secrets
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from string import Template
from typing import Any, NamedTuple, Self
from urllib.parse import parse_qsl

USER, PASSWORD = "ada", "analytical-engine"

_CENTS = {"Red mug": 850, "Blue teapot": 2400, "Green tea": 625}
_FIRST_NUMBER = 1001
_MAX_FORM = 10_000


class Order(NamedTuple):
    customer: str
    product: str
    quantity: int
    gift_wrap: bool


class _Markup(str):
    """HTML that needs no more escaping."""


def _render(page: str, **values: object) -> _Markup:
    template = Template(files(__package__).joinpath("pages", f"{page}.html").read_text(encoding="utf-8"))
    return _Markup(
        template.substitute({k: v if isinstance(v, _Markup) else html.escape(str(v)) for k, v in values.items()})
    )


class Shop(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.cookie = f"login={secrets.token_hex(16)}"
        self.orders = [Order("Alan Turing", "Red mug", 4, False), Order("Emmy Noether", "Green tea", 1, True)]

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Shop

    def do_GET(self) -> None:
        if not self._is_logged_in():
            self._show("Log in", _render("login"))
        elif self.path == "/new":
            self._show_form()
        else:
            notice = (
                f"Order {_FIRST_NUMBER + len(self.server.orders) - 1} was placed." if self.path == "/?placed" else ""
            )
            rows = "".join(_row(number, order) for number, order in enumerate(self.server.orders, _FIRST_NUMBER))
            self._show("Orders", _render("orders", rows=_Markup(rows)), notice)

    def do_POST(self) -> None:
        length = min(int(self.headers.get("Content-Length", 0)), _MAX_FORM)
        form = dict(parse_qsl(self.rfile.read(length).decode(errors="replace")))
        if self.path == "/login" and (form.get("user"), form.get("password")) == (USER, PASSWORD):
            self._answer(HTTPStatus.SEE_OTHER, {"Location": "/", "Set-Cookie": f"{self.server.cookie}; HttpOnly"})
        elif self.path == "/login" or not self._is_logged_in():
            self._show("Log in", _render("login"), "Wrong user name or password.")
        elif form.get("customer") and form.get("product") in _CENTS and form.get("quantity", "").isdecimal():
            self.server.orders.append(Order(form["customer"], form["product"], int(form["quantity"]), "gift" in form))
            self._answer(HTTPStatus.SEE_OTHER, {"Location": "/?placed"})
        else:
            self._show_form("Give a customer, a product and a quantity.")

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _is_logged_in(self) -> bool:
        return self.server.cookie in self.headers.get("Cookie", "").split("; ")

    def _show_form(self, notice: str = "") -> None:
        options = "".join(_render("option", product=product) for product in _CENTS)
        self._show("New order", _render("new_order", options=_Markup(options)), notice)

    def _show(self, title: str, content: _Markup, notice: str = "") -> None:
        body = _render("layout", title=title, notice=notice, content=content).encode()
        self._answer(HTTPStatus.OK, {"Content-Type": "text/html; charset=utf-8"}, body)

    def _answer(self, status: HTTPStatus, headers: dict[str, str], body: bytes = b"") -> None:
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


def _row(number: int, order: Order) -> _Markup:
    total = f"{_CENTS[order.product] * order.quantity / 100:.2f}"
    return _render("order_row", **order._asdict(), number=number, gift="yes" if order.gift_wrap else "no", total=total)
