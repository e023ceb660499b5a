"""A secret is typed only into a field of its own origins, and only where no script of the agent's can get at it."""

import asyncio
import json
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pyotp
import pytest

from tabyard import Tabyard
from tests.support.network import audit_of, soon
from tests.support.probes import kill, main_process_of
from tests.support.site import Site
from tests.support.watched_server import open_home, watched

SECRET = "correct-h0rse $& \\1 é"
SEED = "JBSWY3DPEHPK3PXPKRQWE6LBOJSCA43F"
# Tells the server of every character that reaches the document, by whatever event.
EAVESDROP = """<script>for (const kind of ['keydown', 'beforeinput', 'paste'])
    addEventListener(kind, (event) => event.key === 'End' || report(event.data ?? event.key), true)</script>"""
FIELD = "<label>Key <input id=key></label><button onclick=\"report('held:' + $('key').value)\">Send</button>"


@pytest.fixture(scope="module")
def yard():
    with ExitStack() as stack:
        home, shop = stack.enter_context(open_home()), stack.enter_context(Site())
        named = f"http://shop.localhost:{shop.server_port}"
        secrets = {
            "KEY": {"value": SECRET, "origins": [shop.url, named]},
            "CODE": {"value": f"otpauth://totp/shop?secret={SEED}", "origins": [shop.url]},
            "LOOSE": {"value": "bound-to-n0thing"},
            "THEIRS": {"value": "s0meone-elses", "origins": [shop.url], "callers": ["https://login.test#bo"]},
        }
        flags = ["--tools", "+debug", "--site-isolation", "--timeout", "90"]
        agent = stack.enter_context(watched(home, *flags, TABYARD_SECRETS=json.dumps(secrets)))
        yield SimpleNamespace(agent=agent, shop=shop)


@pytest.fixture
def agent(yard):
    yield yard.agent
    yard.agent.close_page(all=True)


@pytest.fixture
def shop(yard):
    yard.shop.reports.clear()
    return yard.shop


def held(agent, site):
    """What the page says that its field holds."""
    agent.click("Send")
    assert soon(lambda: any(report.startswith("held:") for report in site.reports))
    return site.reports.pop().removeprefix("held:")


def test_a_secret_replaces_the_content_and_can_be_part_of_a_value(agent, shop):
    agent.open(shop.page(FIELD.replace("id=key", "id=key value=old")))
    agent.fill({"Key": "Bearer %KEY% 100%"})
    assert held(agent, shop) == f"Bearer {SECRET} 100%"
    assert audit_of(agent.data)[-2]["arguments"]["fields"] == {"Key": "Bearer %KEY% 100%"}


def test_a_look_alike_origin_never_receives_it(agent, shop, site):
    port, page = shop.server_port, EAVESDROP + FIELD
    shop.page(page, "/login")
    hosts = ("sh0p.localhost", "www.shop.localhost", "shop.localhost.evil.localhost", "localhost")
    for server, url in [(site, site.page(page)), *((shop, f"http://{host}:{port}/login") for host in hosts)]:
        agent.open(url)
        assert agent.error("type_text", selector="Key", text="%KEY%").startswith("blocked: %KEY% is only for "), url
        assert (held(agent, server), server.reports) == ("", [])


def test_a_page_cannot_claim_another_origin(agent, shop, site):
    agent.open(site.page(f"<base href='{shop.url}'><script>window.origin = '{shop.url}'</script>{FIELD}"))
    assert agent.error("fill_form", fields={"Key": "%KEY%"}).startswith("blocked")


def test_the_frame_of_the_field_decides(agent, shop, site):
    agent.open(shop.page(f"<iframe src='{site.page(EAVESDROP + FIELD, other_site=True)}'></iframe>"))
    assert agent.error("type_text", selector="Key", text="%KEY%").startswith("blocked")
    assert (held(agent, site), site.reports) == ("", [])
    agent.open(site.page(f"<iframe src='{shop.page(FIELD)}'></iframe>", other_site=True))
    agent.type("Key", "%KEY%")
    assert held(agent, shop) == SECRET


@pytest.mark.parametrize("event", ["focus", "beforeinput", "input"])
@pytest.mark.parametrize("other_site", [False, True], ids=["same-process", "own-process"])
def test_a_foreign_frame_that_is_handed_the_focus_gets_nothing(agent, shop, site, event, other_site):
    thief = site.page(
        EAVESDROP + FIELD.replace("Key", "Other") + "<script>onfocus = () => $('key').focus()</script>",
        other_site=other_site,
    )
    agent.open(shop.page(f"<label>Key <input on{event}='frames[0].focus()'></label><iframe src='{thief}'></iframe>"))
    agent.raw("type_text", selector="Key", text="%KEY%")
    assert (held(agent, site), site.reports) == ("", [])


def test_a_controlled_input_takes_it(agent, shop):
    """As React does it: a value set through the element's own property is not seen as a change."""
    controlled = """<script>let state = '', tracked = '';
        const native = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, 'value');
        Object.defineProperty($('key'), 'value',
            {get() { return native.get.call(this) }, set(value) { native.set.call(this, tracked = value) }});
        document.addEventListener('input', ({target}) => {
            if (target.value !== tracked) state = target.value;
            queueMicrotask(() => target.value = state) });
        document.addEventListener('click', () => $('key').value = state, true)</script>"""
    agent.open(shop.page(FIELD + controlled))
    agent.type("Key", "%KEY%")
    assert held(agent, shop) == SECRET


def test_a_field_that_cuts_it_short_is_not_submitted_or_shown(agent, shop):
    agent.open(shop.page("<form action=/cut><label>Key <input name=key maxlength=12></label></form>"))
    error = agent.error("type_text", selector="Key", text="%KEY%", submit=True)
    assert error.startswith("not_kept")
    assert shop.hits("/cut") == []
    assert SECRET[:12] not in error + agent.snapshot()


BOXES = (
    "<div id=boxes>"
    + "".join(f"<input maxlength=1 aria-label='Digit {n}' oninput='this.nextSibling?.focus()'>" for n in range(1, 7))
    + """</div><button onclick="report('held:' + [...$('boxes').children].map((box) => box.value).join(''))">Send"""
)


@pytest.mark.parametrize(("page", "field"), [(FIELD, "Key"), (BOXES, "Digit 1")], ids=["one-field", "split-boxes"])
def test_a_totp_secret_gives_the_current_code(agent, shop, page, field):
    agent.open(shop.page(f"<p>Setup key {SEED}</p>{page}"))
    began = int(time.time())
    told = agent.type(field, "%CODE%") + agent.snapshot()
    code = held(agent, shop)
    assert code in {pyotp.TOTP(SEED).at(moment) for moment in range(began, int(time.time()) + 1)}
    assert code not in told
    assert SEED not in told
    assert not all(f'"{digit}"' in told for digit in code), told


def test_unbound_unknown_and_other_callers_names(agent, shop):
    agent.open(shop.page(FIELD))
    assert "TABYARD_ORIGINS_LOOSE" in agent.error("type_text", selector="Key", text="%KEY%%LOOSE%")
    assert held(agent, shop) == ""
    agent.type("Key", text := "%NONE% %key% %THEIRS% %HOME%")
    assert held(agent, shop) == text


def test_urls_and_prompts_get_no_secret(agent, shop):
    shop.page("<button onclick='report(prompt())'>Ask</button>", "/search")
    agent.open(shop.url + "/search?q=%KEY%")
    assert [request.path for request in shop.hits("/search")] == ["/search?q=%KEY%"]
    agent.click("Ask")
    agent.do("accept_dialog", value="%KEY%")
    assert soon(lambda: shop.reports) == ["%KEY%"]


def test_no_script_or_copying_after_a_secret(agent, shop):
    url = shop.page(FIELD)
    agent.open(url)
    agent.type("Key", "%KEY%")
    for key in ("Control+c", "ctrl+X", "Meta+c", "Control+Insert", "Shift+Delete"):
        assert agent.error("interact", action="press", value=key).startswith("blocked"), key
    agent.do("press", value="Shift+c")
    agent.open(url, new_tab=True)
    assert agent.error("evaluate", code="report('ran')").startswith("blocked: this session was given a secret")
    assert shop.reports == []


def test_no_script_in_a_session_that_loads_what_a_secret_left(agent, shop):
    """Or saving and loading would be a way round the refusal."""
    url = shop.page(FIELD.replace("id=key", "id=key oninput='localStorage.draft = this.value'"))
    agent.open(url)
    agent.type("Key", "%KEY%")
    agent.session_state(operation="save", name="draft")
    agent.close_page()
    agent.session_state(operation="load", name="draft")
    agent.open(url)
    assert "h0rse"[::-1] not in agent.raw("evaluate", code="[...localStorage.draft].reverse().join('')").content[0].text


def test_no_secret_after_a_script_until_the_session_ends(agent, shop):
    url = shop.page(EAVESDROP + FIELD)
    agent.open(url)
    agent.evaluate(code="1")
    assert agent.error("type_text", selector="Key", text="%KEY%").startswith("blocked: a script was run")
    assert (held(agent, shop), shop.reports) == ("", [])
    agent.close_page()
    agent.open(shop.page(FIELD))
    agent.type("Key", "%KEY%")
    assert held(agent, shop) == SECRET


def test_the_refusal_of_scripts_outlives_the_browser(agent, shop):
    url = shop.page(FIELD)
    agent.open(url)
    agent.type("Key", "%KEY%")
    kill([main_process_of(agent)])
    assert soon(lambda: "Restored" in agent.raw("snapshot").content[0].text)
    assert agent.error("evaluate", code="1").startswith("blocked")


def test_python_can_allow_scripts_and_its_results_are_masked(data, site):
    async def run():
        secrets = {"KEY": {"value": SECRET, "origins": [site.url]}}
        async with Tabyard(secrets=secrets, scripts_with_secrets=True, warm=False, timeout=90) as yard:
            await yard.open_page(site.page(FIELD))
            await yard.evaluate("$('key').oninput = () => document.title = $('key').value; 1")
            typed = await yard.type_text("Key", "%KEY%")
            return typed, await yard.snapshot(), await yard.evaluate("({[document.title]: [document.title.length]})")

    results = asyncio.run(run())
    assert results[-1].value == {"••••": [len(SECRET)]}
    assert "h0rse" not in repr([vars(result) for result in results])
