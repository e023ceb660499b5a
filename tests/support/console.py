"""A site with a login, and Tabyard as a library, callable from plain test functions."""

import functools
import json
from contextlib import contextmanager
from urllib.parse import parse_qsl

from anyio.from_thread import start_blocking_portal

from tabyard import Tabyard
from tabyard.core.settings import Settings
from tabyard.interfaces.console.access_tokens import ConsoleTokens
from tabyard.interfaces.console.discovery import running_servers

PASSWORD = "tr0ub4dor &Ü3"
COOKIE = "sid-5f1c9a77e2"
# Each control is in a known part of the screen.
_LOGIN = """<title>Sign in</title><style>input, button {position: fixed; left: 40vw; width: 20vw; height: 10vh}</style>
<form method=post action=/enter><input name=user aria-label=User style="top: 10vh">
<input name=password type=password aria-label=Password style="top: 30vh"><button style="top: 50vh">Enter</button></form>
"""


def with_login(site):
    """The address of a sign-in form. Only who has passed it gets /account."""

    def enter(request):
        given = dict(parse_qsl(request.body.decode()))
        if given == {"user": "ada", "password": PASSWORD}:
            page = f"<meta charset=utf-8><title>Home</title><h1>Welcome, ada</h1>You gave {given['password']}"
            request.reply(page.encode(), headers={"Set-Cookie": f"sid={COOKIE}; HttpOnly"})
        else:
            request.reply(f"<h1>Wrong: {given}</h1>".encode(), 403)

    def account(request):
        is_in = COOKIE in request.headers.get("Cookie", "")
        request.reply(b'{"balance": 42}' if is_in else b"{}", 200 if is_in else 401)

    site.routes |= {"/enter": enter, "/account": account}
    return site.page(_LOGIN, "/login")


def console_link(home):
    """As `tabyard console` makes one, without the second that a command takes."""
    settings = Settings(data_dir=home / "data")
    (server,) = running_servers(settings)
    return ConsoleTokens(settings).create_link(server.url, "local")


def opened(window, url):
    page = window.new_page()
    page.goto(url)
    return page


def bridged(window, url):
    """A page whose bridge is connected."""
    page = window.new_page()
    page.add_init_script("addEventListener('tabyard:connection', (event) => { window.connection = event.detail })")
    page.goto(url)
    page.wait_for_function("() => window.connection")
    return page


def started(agent, tool, **arguments):
    """The future of a call's result."""
    return agent.portal.start_task_soon(agent.client.call_tool, tool, arguments)


def text_of(future):
    return future.result(60).content[0].text


def audit_of(home):
    return [json.loads(line) for line in (home / "data/audit/audit.jsonl").read_text().splitlines()]


class Library:
    def __init__(self, portal, yard):
        self.portal, self.yard = portal, yard

    def __getattr__(self, name):
        return lambda *args, **named: self.portal.call(functools.partial(getattr(self.yard, name), *args, **named))

    def start(self, code, caller="local", **options):
        return self.portal.start_task_soon(
            functools.partial(self.yard.context(caller=caller).browser_task, code, **options)
        )

    def task(self, code, **options):
        return self.start(code, **options).result(90)


@contextmanager
def library(home, **settings):
    yard = Tabyard(data_dir=home / "data", **{"browser_tasks": True, "console_port": 0} | settings)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(yard):
        yield Library(portal, yard)
