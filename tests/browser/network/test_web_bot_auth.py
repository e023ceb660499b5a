"""Web Bot Auth, checked by npm's `http-message-sig`."""

import base64
import hashlib
import json
import stat
import subprocess

import pytest

from tests.support.http_server import HERE, NODE, PATIENCE_S, eventually, listening, run_tabyard

pytestmark = pytest.mark.needs("new-node")

_AGENT = "https://bots.example"
_DIRECTORY = "/.well-known/http-message-signatures-directory"
_FORMS = {"dictionary": (f'sig1="{_AGENT}"', {"key": "sig1"}), "legacy": (f'"{_AGENT}"', {})}


def verdicts(keys, cases):
    given = json.dumps({"keys": keys, "cases": cases})
    done = subprocess.run(
        [NODE, HERE / "verify_signature.mjs"], input=given, capture_output=True, text=True, timeout=PATIENCE_S
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def key(home):
    done = run_tabyard(home, "botauth", "keygen", home / "bot.pem")
    assert done.returncode == 0, done.stderr
    return home / "bot.pem"


@pytest.fixture(scope="module", params=_FORMS)
def form(request):
    return request.param


@pytest.fixture(scope="module")
def server(tmp_path_factory, key, form):
    flags = ["--signing-key", key, "--signature-agent", _AGENT, "--signature-form", form]
    with listening(tmp_path_factory.mktemp(form), "--allow-hosts", "127.0.0.1,localhost", *flags) as server:
        yield server


@pytest.fixture
def directory(server):
    """As a site asks for it: without a token, under the agent's name."""
    return server.request("GET", _DIRECTORY, "", {"Host": "bots.example"}).raise_for_status()


def test_what_the_site_received_verifies_for_its_host_only(server, directory, form, site):
    agent_header, agent_parameters = _FORMS[form]
    site.routes["/moved"] = (b"", 302, {"Location": f"{site.other_url}/landed"})
    frame = site.page("<img src=/framed>", "/frame", other_site=True)
    page = f"""<img src=/moved><iframe src={frame}></iframe>
        <script>fetch("/posted?a=%zz|é", {{method: "POST", headers: {{Signature: "sig1=:AAAA:"}}}})</script>"""
    with server.agent() as agent:
        agent.open(site.page(page, "/page"))
    paths = ["/page", "/moved", "/landed", "/frame", "/framed", "/posted"]
    requests = [eventually(lambda path=path: site.hits(path), path)[0] for path in paths]
    assert [request.headers.get_all("Signature-Agent") for request in requests] == [[agent_header]] * len(paths)
    covers = {"@authority": {}, "signature-agent": agent_parameters}
    cases = [
        {"url": f"http://{request.headers['Host']}/", "headers": request.headers.items(), "covers": covers}
        for request in requests
    ]
    *signed, moved = verdicts(directory.json()["keys"], [*cases, cases[0] | {"url": site.other_url}])
    assert moved == "VerificationFailed"
    assert [verdict for verdict in signed if isinstance(verdict, str)] == []
    assert {(one["tag"], one["expires"] - one["created"]) for one in signed} == {("web-bot-auth", 300)}
    assert len({one["nonce"] for one in signed}) == len(paths)


def test_the_served_directory_verifies(directory):
    assert directory.headers["Content-Type"] == "application/http-message-signatures-directory+json"
    digest = base64.b64encode(hashlib.sha256(directory.content).digest()).decode()
    assert directory.headers["Content-Digest"] == f"sha-256=:{digest}:"
    (public,) = directory.json()["keys"]
    assert "d" not in public
    thumbprint = hashlib.sha256(f'{{"crv":"Ed25519","kty":"OKP","x":"{public["x"]}"}}'.encode()).digest()
    case = {"url": _AGENT + _DIRECTORY, "status": 200, "headers": list(directory.headers.items())}
    case["covers"] = {"@authority": {"req": True}, "content-digest": {}}
    signed, moved = verdicts([public], [case, case | {"url": "https://other.example" + _DIRECTORY}])
    assert signed["tag"] == "http-message-signatures-directory"
    assert signed["keyid"] == base64.urlsafe_b64encode(thumbprint).decode().rstrip("=")
    assert moved == "VerificationFailed"


def test_keygen_keeps_the_key_private_and_never_overwrites(home, key):
    before = key.read_bytes()
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    again = run_tabyard(home, "botauth", "keygen", key)
    assert again.returncode != 0 and "exists" in again.stderr
    assert key.read_bytes() == before
