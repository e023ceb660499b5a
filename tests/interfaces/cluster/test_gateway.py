"""The chart's own pods, called as one server would be."""

import base64
import json
import re
import socket
import ssl
from collections import Counter

import pytest
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from tests.end_to_end.test_django_admin import ORDER
from tests.interfaces.cluster.conftest import OTHER_SECRET
from tests.interfaces.cluster.release import PROXIES, at_once, call, name_of
from tests.support.agent import ref_of
from tests.support.console import PASSWORD, with_login
from tests.support.http_server import UPLOAD_FORM, Person, download, read_resource, reported, result_of
from tests.support.scripted_model import action


def test_the_django_task_through_two_replicas_in_turn_with_one_killed(release, shop, storage):
    (first, second), before = release.replicas(), storage.names()
    with first.agent() as one, second.agent("legacy") as other:
        other.open(shop.url)
        home = one.fill({"Username": shop.username, "Password": shop.password}, "Log in")
        other.click(ref_of(next(line for line in home.splitlines() if "[Orders]" in line), "Add"))
        one.fill(ORDER)
        (pod,) = release.claimed()
        release.node_of(first.pod).kill_container(first.pod)
        saved = other.click("Save")
        assert "was added successfully" in saved
        other.click(ref_of(saved, "Refunded"))
        table = json.loads(other.extract_table(format="json"))
        whole = json.loads(other.extract_table(all_pages=True, file="orders.csv", format="json"))
        assert (whole["complete"], whole["row_count"] >= table["row_count"]) == (True, True)
        assert list(map(name_of, release.claimed())) == [name_of(pod)]

        (checkpoint,) = (name for name in storage.names() if name.startswith("checkpoints/") and name not in before)
        assert b"sessionid" not in storage.read(checkpoint)
        assert "the session has ended" in other.close_page()
    stored = shop.query("select customer, status, total from shop_order where reference = 'ORD-9001'")
    assert stored == [("Ada Lovelace", "refunded", 42.5)]
    assert table["row_count"] == 22
    release.await_nothing_left()
    assert checkpoint not in storage.names()
    logged = release.audited()
    assert {"open_page", "fill_form", "click", "extract_table"} <= {record["tool"] for record in logged}
    assert shop.password not in json.dumps(logged)


def test_twenty_racing_first_calls(release, site):
    """Five sessions, each opened four times at once over both replicas, with only two pods warm."""
    replicas, seen = release.replicas(), Counter()

    def count(request):
        name = request.path.rpartition("=")[2]
        seen[name, request.headers.get("Cookie")] += 1
        request.reply(b"<h1>Here</h1>", headers={"Set-Cookie": f"session={name}"})

    def open_page(number):
        name = f"s{number % 5}"
        return call(replicas[number % 2], "open_page", url=f"{site.url}/count?name={name}", session=name)

    site.routes["/count"] = count
    assert all("# Here" in reply for reply in at_once(open_page, range(20)))
    # Each session had one cookie jar, and no other session's.
    assert seen == {(f"s{n}", cookie): times for n in range(5) for cookie, times in ((None, 1), (f"session=s{n}", 3))}
    owners = {name_of(pod): [each["name"] for each in pod["metadata"]["ownerReferences"]] for pod in release.claimed()}
    assert owners == {lease["spec"]["holderIdentity"]: [name_of(lease)] for lease in release.plane.leases()}
    assert len(owners) == 5


def test_a_call_with_no_session_spends_no_pod(release, agents):
    assert agents[0].error("snapshot").startswith("no_page")
    assert agents[1].close_page() == "Nothing was open."
    assert agents[0].error("open_page", url="file:///etc/passwd").startswith(("blocked", "invalid_argument"))
    assert release.plane.leases() == release.claimed() == []


def test_files_pass_through_the_store(release, agents, site):
    (first, second), (one, other) = release.replicas(), agents
    name = "Bericht #1 100% ü.txt"
    assert first.request("PUT", "/files/Bericht%20%231%20100%25%20ü.txt", content="up").status_code == 201
    other.open(site.page(UPLOAD_FORM))
    other.do("upload", "File", name)
    assert reported(site) == [f"{name}: up"]
    assert one.error("interact", action="upload", selector="File", value="none.txt").startswith("not_found")

    large = bytes(range(256)) * 24_000
    link = download(one, site, "data.bin", large)
    assert base64.b64decode(read_resource(one, link.uri).blob) == large
    assert one.raw("screenshot").content[1].mime_type == "image/jpeg"
    one.close_page(all=True)
    # The next pod does not know that the name is taken.
    assert download(other, site, "data.bin", b"second").name == "data (1).bin"
    assert second.request("GET", "/files/data.bin").content == large
    assert first.request("GET", "/files/data (1).bin").content == b"second"
    assert first.request("DELETE", "/files/data.bin").status_code == 204
    for missing in ("data.bin", "..%2F..%2Fstore", "%00", "%2E%2E"):
        assert second.request("GET", f"/files/{missing}").status_code == 404


def test_the_debug_tools_work_in_a_pod(release, agents, bank):
    one, other = agents
    assert "dark" in one.emulate(color_scheme="dark")
    page = """<!doctype html><label>Key <input id=key></label><img src=/lost.png alt=Logo><script>
        document.title = `Dark: ${matchMedia('(prefers-color-scheme: dark)').matches}`</script>
        <button onclick="fetch('/api', {method: 'POST', body: 'said ' + $('key').value})">Send</button>"""
    url = bank.page(page)
    # This release asks for approval of some hosts' writes, and a mock could make one.
    with release.replicas()[1].agent(person=Person()) as approving:
        approving.mock(url="/api", status=503, body="made up", session="mocked")
    one.open(url, session="mocked")
    assert "503 (mocked)" in other.click("Send", session="mocked") and not bank.hits("/api")
    assert "< made up" in one.page_log(kind="errors", session="mocked")

    assert "Dark: true" in other.open(url)
    assert '"/lost.png" did not load' in one.check_page()
    other.fill({"Key": "%BANK%"}, "Send")
    assert "> said ••••" in one.page_log(find="/api", bodies=True)
    assert "Saved" in other.page_log(file="traffic.har")
    saved = release.replicas()[0].request("GET", "/files/traffic.har")
    assert f"{bank.url}/api" in [each["request"]["url"] for each in saved.json()["log"]["entries"]]
    assert PASSWORD not in saved.text


def test_a_secret_a_saved_login_and_a_flow_serve_later_pods(release, agents, bank, storage):
    one, other = agents
    one.open(with_login(bank))
    home = one.fill({"User": "ada", "Password": "%BANK%"}, "Enter")
    assert "Welcome, ada" in home and PASSWORD not in home
    other.session_state(operation="save", name="Bank")
    assert "sign_in(user)" in one.save_flow(name="sign_in", variables={"user": "ada"})
    assert "The one before is kept" in other.save_flow(name="sign_in", variables={"user": "ada"})
    (pod,) = release.claimed()
    held = [process.environ() for process in release.node_of(pod).processes(pod)]
    assert OTHER_SECRET not in str(held) and PASSWORD not in str(held)
    one.close_page(all=True)

    other.session_state(operation="load", name="bank", session="second")
    assert "42" in other.open(f"{bank.url}/account", session="second")
    assert "42" in other.read_pages(urls=[f"{bank.url}/account"], login="bank", session="second")
    assert one.error("session_state", operation="load", name="nope", session="second").startswith("not_found")
    assert "sign_in" in [tool.name for tool in other.portal.call(other.client.list_tools).tools]
    assert "Welcome, ada" in other.sign_in(user="ada", session="third")
    assert len(bank.hits("/enter")) == 2
    assert {"flows/sign_in.yaml", "flows/sign_in.yaml.old"} <= set(storage.names())
    assert any(record.get("step") and record["session"] == "third" for record in release.audited())
    # The pod that shows it was never given it.
    assert OTHER_SECRET not in one.open(bank.page(f"<p>It is {OTHER_SECRET}.</p>"), session="second")


def test_the_model_and_bulk_reading_and_tasks_work_in_a_pod(agents, site, model):
    one, other = agents
    one.navigate(url=site.page("<button onclick=\"report('hit')\">Frobnicate</button><button>Other</button>"))
    model.will_say(action("click", "Frobnicate"))
    other.act(action="do the thing that the manual calls twiddling")
    assert reported(site) == ["hit"]
    assert "7" in one.browser_task(code="({a, b}) => a + b", payload={"a": 3, "b": 4})
    pages = [site.page(f"<h1>Story {n}</h1><p>Text of story {n}.</p>") for n in range(2)]
    assert "Text of story 1" in other.read_pages(urls=pages)


def test_an_answer_may_come_to_another_replica_than_asked(release, site):
    first, second = release.replicas()
    url = site.page("<button onclick=\"report('paid')\">Pay</button>").replace("127.0.0.1", "careful.localhost")
    call(first, "open_page", url=url)
    pay = {"name": "click", "arguments": {"selector": "Pay"}}

    def answer(question, action, is_filled_in=True):
        response = {"action": action, "content": {"allow": True} if is_filled_in else {}}
        given = {"requestState": question["requestState"], "inputResponses": {"approval": response}}
        return result_of(second.post("tools/call", pay | given))["content"][0]["text"]

    refused = result_of(first.post("tools/call", pay))
    assert "May the agent use click" in json.dumps(refused)
    assert answer(refused, "decline").startswith("blocked")
    assert answer(refused, "accept").startswith("expired")
    assert answer(result_of(first.post("tools/call", pay)), "accept", is_filled_in=False).startswith("blocked")
    assert site.reports == []
    assert answer(result_of(first.post("tools/call", pay)), "accept").startswith("Clicked")
    assert reported(site) == ["paid"]


def test_the_proxy_holds_its_own_rules_and_wants_a_credential(release, agents, site):
    url = site.page("<h1>Here</h1>")
    refusal = agents[0].error("open_page", url=url.replace("127.0.0.1", "denied-outside.localhost"))
    assert refusal.startswith("blocked") and "deny list" in refusal
    (proxy,) = release.plane.ready_pods(PROXIES)
    for header in ("", f"Proxy-Authorization: Basic {base64.b64encode(b'session:a.b.c').decode()}\r\n"):
        with socket.create_connection((proxy["status"]["podIP"], 3128), 10) as line:
            line.sendall(f"CONNECT 127.0.0.1:{site.server_port} HTTP/1.1\r\nHost: x\r\n{header}\r\n".encode())
            assert re.match(rb"HTTP/1.1 407 ", line.recv(100))
    assert site.requests == []


@pytest.mark.parametrize("holder", [None, "worker", "gateway"])
def test_a_worker_takes_only_the_gateways_certificate(release, tmp_path, holder):
    pod, tls = release.await_warm()[0], ssl.create_default_context(cadata=release.secret["worker.crt"])
    if holder:
        (both := tmp_path / "pem").write_text(release.secret[f"{holder}.crt"] + release.secret[f"{holder}.key"])
        tls.load_cert_chain(both)

    def opens(uid):
        try:
            url = f"wss://{pod['status']['podIP']}:8770/{uid}/calls"
            with connect(url, ssl=tls, server_hostname="tabyard-worker", proxy=None):
                return True
        except (WebSocketException, OSError, EOFError):
            return False

    assert opens(pod["metadata"]["uid"]) == (holder == "gateway")
    assert not opens("another-pods-uid")
