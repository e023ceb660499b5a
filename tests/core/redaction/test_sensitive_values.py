"""Card numbers, codes, keys and the tokens in URLs reach the site, and no file, log, trace or error."""

import base64
import csv
import io
import json
import subprocess
import sys
import time

import pytest
from PIL import Image

from tabyard.core.redaction.redactor import MASK
from tabyard.core.settings import Settings
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.runtime.monitor.trace_store import TraceStore
from tests.support import checkout
from tests.support.agent import TABYARD
from tests.support.checkout import (
    CARD,
    ORDINARY,
    PATH_TOKEN,
    SENSITIVE,
    SHOWN_KEY,
    TOKEN,
    checkout_on,
    every_byte_under,
    last_payment,
    leaks_in,
)
from tests.support.network import audit_of, soon
from tests.support.watched_server import environment_in, open_home, real_browser, watched

COMMIT = "9fceb02d0ae598e95dc970b74767f19372d61af8"


@pytest.fixture(scope="module")
def server():
    flags = ["--tools", "+intent,flows,debug", "--console", "--log-level", "debug", "--approve-writes", "localhost"]
    with open_home() as home, watched(home, *flags) as agent:
        yield agent


@pytest.fixture
def agent(server):
    yield server
    server.close_page(all=True)


def tabyard(agent, *argv, **variables):
    command, environment = [TABYARD, *map(str, argv)], environment_in(agent.home, **variables)
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def finished_trace(agent):
    """Ends the session, and returns its trace as it is stored."""
    traces, ended = TraceStore(EncryptedStore(Settings(data_dir=agent.data)), "local"), time.time()
    agent.close_page(all=True)

    def latest():
        wholes = (traces.load(head["id"]) for head in traces.summaries() if head["began"] < ended <= head["ended"])
        return next((whole for whole in wholes if whole["entries"][-1]["tool"] == "close_page"), None)

    whole = soon(latest)
    assert whole
    return whole


def all_that_is_kept(agent):
    """Ends the session. Returns every byte of the data folder, the server's log and the exported trace."""
    trace = finished_trace(agent)
    tabyard(agent, "trace", trace["id"], "--out", exported := agent.home / f"{trace['id']}.html")
    stored = json.dumps(trace, ensure_ascii=False)
    return "\n".join([every_byte_under(agent.data), agent.log.text, stored, exported.read_text()])


def test_a_checkout_reaches_the_site_and_no_record(agent, site):
    agent.open(f"{checkout_on(site)}?reset_token={TOKEN}&page=2&sha={COMMIT}")
    filled = agent.fill(SENSITIVE | ORDINARY)
    assert leaks_in(filled + agent.snapshot().partition("\n")[2].replace(TOKEN, "")) == []
    paid = agent.click("Pay")
    assert last_payment(site) == {
        "a": "4111 1111 1111 1111",
        **dict(zip("bcdefgh", list(SENSITIVE.values())[1:], strict=False)),
        **{f"i{n}": digit for n, digit in enumerate(checkout.SPLIT_CODE, 1)},
        **dict(zip(("quantity", "postcode", "promo", "keyword", "passenger"), ORDINARY.values(), strict=True)),
    }
    assert checkout.PASSWORD not in paid
    agent.save_flow(name="checkout")

    kept = all_that_is_kept(agent)
    assert leaks_in(kept) == []
    assert "Total: $1,737.00" in kept
    opened, typed, clicked = (
        next(record for record in reversed(audit_of(agent.data)) if record["tool"] == tool)
        for tool in ("open_page", "fill_form", "click")
    )
    assert opened["arguments"]["url"].endswith(f"?reset_token={MASK}&page=2&sha={COMMIT}")
    assert typed["arguments"]["fields"] == dict.fromkeys(SENSITIVE, MASK) | ORDINARY
    assert clicked["url"].endswith("quantity=4&postcode=90210&promo=SAVE20&keyword=teapots&passenger=Ada")


@pytest.mark.long
def test_a_flow_takes_them_as_secret_variables_and_replays_and_exports(agent, site):
    url = checkout_on(site)
    site.routes[f"/magic/{PATH_TOKEN}"] = site.routes["/magic/other"] = site.routes["/checkout"]
    agent.open(url.replace("/checkout", f"/magic/{PATH_TOKEN}?otp={checkout.CODE}&page=2"))
    agent.fill({"Long number": CARD, "Prüfnummer": checkout.CVC, "API key": checkout.KEY, "Quantity": "4"}, "Pay")
    saved = agent.save_flow(name="pay", variables={"card": CARD})
    assert "pay(card, token, otp, card_code, token_2)" in saved
    assert leaks_in(all_that_is_kept(agent)) == []

    values = {
        "card": "5555555555554444",
        "token": "other",
        "otp": "111222",
        "card_code": "246",
        "token_2": "second-key",
    }
    wanted = {"a": "5555 5555 5555 4444", "b": "246", "f": "second-key", "quantity": "4"}
    agent.call("pay", **values)
    assert (last_payment(site), site.hits("/magic/other")[0].path) == (wanted, "/magic/other?otp=111222&page=2")

    flow, rows, script = agent.data / "flows/pay.yaml", agent.home / "rows.csv", agent.home / "pay.py"
    tabyard(agent, "export", flow, "--out", script)
    variables = [f"--var={name}={value}" for name, value in (values | {"card_code": "357"}).items()]
    subprocess.run([sys.executable, script, "--browser", real_browser(), *variables], check=True, timeout=120)
    assert last_payment(site) == wanted | {"b": "357"}

    header, cells = [*values, "CVV", "note", "Passenger"], [*values.values(), "737", CARD, "Ada"]
    rows.write_text(f"{','.join(header)}\n{','.join(cells)}\n")
    said = tabyard(agent, "replay", flow, "--rows", rows)
    assert last_payment(site) == wanted
    (result,) = csv.DictReader((agent.home / "rows.pay.results.csv").read_text("utf-8-sig").splitlines())
    assert [result[name] for name in header] == [MASK] * 7 + ["Ada"]
    kept = said + all_that_is_kept(agent) + "".join(path.read_text() for path in agent.home.glob("rows.*journal*"))
    assert [
        value for value in ("5555", "111222", "second-key", "=246") if f"{value}&" in kept or f"{value} " in kept
    ] == []


def test_the_agent_still_follows_a_link_with_a_token_and_reads_a_key(agent, site):
    site.page("<h1>Choose a password</h1>", f"/reset/{PATH_TOKEN}")
    link = f"{site.url}/reset/{PATH_TOKEN}?token={TOKEN}"
    agent.open(
        site.page(f'<p>Open <a href="{link}">{link}</a></p><label>Key <input readonly value={SHOWN_KEY}></label>')
    )
    view = agent.snapshot()
    assert link in view and SHOWN_KEY in view and link in agent.get_text()
    assert "Choose a password" in agent.open(link)
    agent.do("back")
    assert "Choose a password" in agent.click(link)
    assert [hit.path for hit in site.hits(f"/reset/{PATH_TOKEN}")] == [link.removeprefix(site.url)] * 2
    agent.save_flow(name="reset")
    assert leaks_in(all_that_is_kept(agent)) == []


def test_no_error_repeats_them(agent, site):
    url = checkout_on(site)
    agent.open(site.page("<label>Card number <input maxlength=12></label><label>CVC <input type=number></label>"))
    errors = [
        agent.error("type_text", selector="Card number", text=CARD, submit=True),
        agent.error("type_text", selector="CVC", text=checkout.RECOVERY),
        agent.error("act", action=f'type "{checkout.PASSWORD}" into Passcode'),
        agent.error("act", action=f"enter {checkout.PIN} as the PIN"),
        agent.error("act", action=f'type "{CARD}" into Nowhere'),
        agent.error("act", action=f'type "{checkout.KEY * 6}" into Access token'),
        agent.error("fill_form", fields={"css=[": "Ada", "Recovery code": checkout.RECOVERY}),
        agent.error("fill_form", fields=[{"Card number": CARD}]),
        agent.error("open_page", url=f"ftp://127.0.0.1/reset?token={TOKEN}"),
        agent.error("open_page", url=f"http://ada:a/{checkout.PASSWORD}@127.0.0.1:port/"),
    ]
    agent.open(url.replace("127.0.0.1", "localhost"))
    errors += [agent.error("fill_form", fields=SENSITIVE), agent.error("type_text", selector="Long number", text=CARD)]
    assert errors[0].startswith("not_kept") and errors[-1].startswith("blocked")
    assert leaks_in("\n".join(errors)) == []
    assert site.hits("/paid") == []
    assert leaks_in(all_that_is_kept(agent)) == []


def test_a_value_whose_field_was_never_found_is_told_to_the_agent_alone(agent, site):
    agent.open(checkout_on(site))
    assert 'type "marlin" into e' in agent.error("act", action='type "marlin" into Geheimwort')
    assert "marlin" in agent.error("act", action="type marlin into Geheimwort, then click Pay")
    assert "marlin" in agent.observe(instruction='type "marlin" into Keyword')
    agent.do("press", "Password", "Z")
    kept = all_that_is_kept(agent)
    assert "marlin" not in kept and "Pressed Z" not in kept


def test_the_steps_of_act_keep_them_too(agent, site):
    agent.open(checkout_on(site))
    agent.act(action=f'type {CARD} into Long number, type "{checkout.CVC}" into Prüfnummer, then type 4 into Quantity')
    agent.act(action="type {{code}} into Digit 1, then click Pay", variables={"code": checkout.SPLIT_CODE})
    assert (last_payment(site)["b"], last_payment(site)["i6"]) == (checkout.CVC, "9")
    assert "by_words(code, card_number, card_code)" in agent.save_flow(name="by_words")
    assert leaks_in(all_that_is_kept(agent)) == []


def test_a_mask_is_not_typed(agent, site):
    agent.open(checkout_on(site))
    assert "Give the value itself" in agent.error("act", action=f'type "{MASK}" into Password, then click Pay')
    assert site.hits("/paid") == []


def test_a_short_password_is_masked_in_a_url_and_garbles_no_page(agent, site):
    site.page('<h1>admin</h1><a href="/admin/users">admin</a>', "/admin/")
    site.page("<h1>Users</h1>", "/admin/users")
    form = "<label>User <input id=user></label><label>Password <input type=password name=p></label><button>Go</button>"
    agent.open(site.page(f'<form action="/admin/">{form}</form>'))
    reply = agent.fill({"User": "admin", "Password": "admin"}, "Go")
    assert site.hits("/admin/")[0].path == "/admin/?p=admin"
    assert f"/admin/?p={MASK}" in reply and "# admin" in reply and "[admin](e" in reply
    assert audit_of(agent.data)[-1]["arguments"]["fields"] == {"User": "admin", "Password": MASK}
    assert "# Users" in agent.click("admin")


def test_boxes_and_lists_that_are_filled_one_by_one(agent, site):
    boxes = "".join(f"<input id=part{n} name=p{n} maxlength=4>" for n in range(4))
    months = "".join(f"<option>{month:02}" for month in range(1, 13))
    site.page("<h1>Thank you</h1>", "/paid")
    agent.open(
        site.page(f"""<form action=/paid><fieldset><legend>Card number</legend>{boxes}</fieldset>
            <label>Month <select name=m>{months}</select></label><button>Pay</button></form>
            <form><label>Month of birth <select>{months}</select></label></form>""")
    )
    parts = {f"css=#part{n}": part for n, part in enumerate(["5105", "1051", "1051", "5100"])}
    agent.fill({"Month of birth": "09", **parts, "css=[name=m]": "09"}, "Pay")
    assert last_payment(site) == {"p0": "5105", "p1": "1051", "p2": "1051", "p3": "5100", "m": "09"}
    record = audit_of(agent.data)[-1]
    assert list(record["arguments"]["fields"].values()) == ["09"] + [MASK] * 5
    assert record["url"].endswith(f"?p0={MASK}&p1={MASK}&p2={MASK}&p3={MASK}&m={MASK}")
    assert "card_number_4, card_expiry)" in agent.save_flow(name="parts")


def test_a_traces_pictures_black_them_out(agent, site):
    style = "style='position: fixed; left: 0; top: {}; width: 100vw; height: 30vh; font: 60px monospace; color: red'"
    field, text = f"<input aria-label=CVC {style.format(0)}>", f"<div {style.format('50vh')}>{SHOWN_KEY}</div>"
    agent.open(site.page(f"<span>Key</span>{text}{field}"))
    agent.type("CVC", "246")
    agent.snapshot()
    (entry,) = [entry for entry in finished_trace(agent)["entries"] if entry["tool"] == "type_text"]
    picture = Image.open(io.BytesIO(base64.b64decode(entry["picture"]))).convert("RGB")
    colours = picture.getcolors(picture.width * picture.height)
    assert [colour for _, colour in colours if colour[0] > 150 and colour[1] < 80] == []
