"""OAuth callers, and the credentials that a gateway lends to their pods."""

import json
import time

import pyotp
import pytest

from tests.browser.network.test_web_bot_auth import verdicts
from tests.browser.page.input.test_secret_entry import BOXES, FIELD, SEED
from tests.interfaces.cluster.release import own_gateway
from tests.support.http_server import download, reported, run_tabyard
from tests.support.site import Site


@pytest.fixture(scope="module")
def crm():
    with Site() as site:
        yield site


@pytest.fixture(scope="module")
def gateway(_installed, issuer, crm, tmp_path_factory):
    home, only_ada = tmp_path_factory.mktemp("callers"), {"callers": [issuer.caller("ada")], "origins": [crm.url]}
    assert run_tabyard(home, "botauth", "keygen", home / "bot.pem").returncode == 0
    client = {"grant": "client_credentials", "client_id": "machine", "client_secret": "open sesame"}
    client |= {"token_url": f"{issuer.url}/token", "resource": "https://crm.example/", "scope": "read"}
    variables = {
        "TABYARD_TOKEN": "",
        "TABYARD_SITE_OAUTH": json.dumps({"crm": client | only_ada}),
        "TABYARD_SECRETS": json.dumps({"CODE": {"value": f"otpauth://totp/crm?secret={SEED}"} | only_ada}),
    }
    flags = ["--oauth-issuer", issuer.url, "--allow-hosts", "127.0.0.1", "--queue-wait", "90"]
    flags += ["--signing-key", home / "bot.pem", "--signature-agent", "https://bots.example"]
    with own_gateway(home, [_installed.plane], _installed.secret, *flags, **variables) as gateway:
        yield gateway


@pytest.fixture
def callers(release, gateway, issuer):
    tokens = [issuer.token(name, gateway.url, "tabyard:core") for name in ("ada", "bo")]
    with gateway.agent(token=tokens[0]) as ada, gateway.agent(token=tokens[1]) as bo:
        yield ada, bo, tokens[1]


def test_two_callers_share_no_session_file_login_or_token(release, gateway, callers, issuer, crm):
    ada, bo, bos_token = callers
    crm.routes["/echo"] = lambda request: request.reply(
        f"<p>Got {request.headers['Authorization']}</p>".encode(), headers={"Set-Cookie": "who=ada"}
    )
    view = ada.open(f"{crm.url}/echo")
    ada.session_state(operation="save", name="crm")
    download(ada, crm, "private.txt", b"Ada's")
    assert bo.error("snapshot").startswith("no_page")
    assert bo.error("session_state", operation="load", name="crm").startswith("not_found")
    assert gateway.request("GET", "/files/private.txt", bos_token).status_code == 404
    assert "Got None" in bo.open(f"{crm.url}/echo")
    assert len(release.claimed()) == 2

    adas, bos = crm.hits("/echo")
    token = adas.headers["Authorization"].removeprefix("Bearer ")
    assert issuer.claims(token)["sub"] == "machine" and token not in view
    assert bos.headers["Cookie"] is None
    keys = gateway.request("GET", "/.well-known/http-message-signatures-directory", "").json()["keys"]
    covers = {"@authority": {}, "signature-agent": {"key": "sig1"}}
    cases = [{"url": crm.url, "headers": each.headers.items(), "covers": covers} for each in (adas, bos)]
    assert [verdict["tag"] for verdict in verdicts(keys, cases)] == ["web-bot-auth"] * 2


def test_a_pod_types_the_present_code_of_a_totp_secret(callers, crm):
    ada = callers[0]
    ada.open(crm.page(f"<p>Setup key {SEED}</p>{FIELD}"))
    began = int(time.time())
    told = ada.type("Key", "%CODE%") + ada.snapshot() + ada.click("Send")
    code = reported(crm)[0].removeprefix("held:")
    assert code in {pyotp.TOTP(SEED).at(moment) for moment in range(began, int(time.time()) + 1)}
    assert code not in told and SEED not in told
    ada.open(crm.page(BOXES))
    assert ada.type("Digit 1", "%CODE%").startswith("Typed")
