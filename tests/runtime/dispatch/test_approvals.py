"""What needs a person's yes happens once after it, and never without it."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from mcp import Client, StdioServerParameters

from tests.support.agent import TABYARD, clean_environment
from tests.support.http_server import (
    ALLOW,
    MODES,
    PATIENCE_S,
    UPLOAD_FORM,
    HeldPage,
    Person,
    agent_of,
    eventually,
    listening,
    message,
    offer,
    reported,
    result_of,
)

pytestmark = pytest.mark.starts_first

# Writes are asked about on `localhost`, and not on 127.0.0.1.
_FLAGS = ["--tools", "+debug", "--allow-hosts", "127.0.0.1,localhost", "--rate-limit", "0"]
_FLAGS += ["--approve", "uploads,downloads,scripts", "--approve-writes", "localhost"]
_PAY = "<button onclick=report('paid')>Pay</button>"


def text_of(result):
    return "\n".join(block.text for block in result.content if block.type == "text")


def upload(agent, site):
    (agent.uploads / "plan.txt").write_text("hello")
    agent.open(site.page(UPLOAD_FORM))
    return text_of(agent.raw("fill_form", fields={"File": "plan.txt"})), "plan.txt", lambda: site.reports


def download(agent, site):
    for earlier in agent.downloads.glob("*"):
        earlier.unlink()
    agent.open(site.page(f'<a href="{offer(site, "bill.txt", b"hello")}">Get it</a>'))
    reply = text_of(agent.raw("click", selector="Get it"))
    if "bill.txt" not in reply:
        reply = eventually(lambda: "bill.txt" in (later := agent.snapshot()) and later, "the download")
    assert len(site.hits("/file0")) == 1
    return reply, "bill.txt", lambda: list(agent.downloads.glob("*"))


def script(agent, site):
    agent.open(site.page("Hello"))
    return text_of(agent.raw("evaluate", code="void report('ran')")), "report('ran')", lambda: site.reports


def write(agent, site):
    agent.open(site.page(_PAY, other_site=True))
    return text_of(agent.raw("click", selector="Pay")), "Pay", lambda: site.reports


_DEEDS = [upload, download, script, write]


def check(deed, agent, site, person):
    """A deed gives its reply, what the question must name, and a way to list its effects."""
    site.routes.clear()
    site.requests.clear()
    site.reports.clear()
    reply, named, effects = deed(agent, site)
    is_yes = person is not None and person.action == "accept"
    if is_yes:
        eventually(effects, f"the effect of: {reply}")
    else:
        assert ("did not approve" if person else "cannot ask") in reply
    agent.open(site.page("Afterwards"))
    assert len(effects()) == is_yes
    if person:
        assert named in person.questions.pop()
        assert person.questions == []


@pytest.fixture(scope="module")
def server(home):
    with listening(home, *_FLAGS) as server:
        yield server


@pytest.mark.parametrize("answer", ["accept", "decline", None])
@pytest.mark.parametrize("deed", _DEEDS)
def test_on_http(server, site, mode, deed, answer):
    person, before = answer and Person(answer), len(server.audited())
    with server.agent(mode, person=person) as agent:
        check(deed, agent, site, person)
    logged = [approval["given"] for record in server.audited()[before:] for approval in record["approvals"]]
    assert logged == [answer == "accept"]


@contextmanager
def on_stdio(home, mode, person):
    server = StdioServerParameters(command=TABYARD, args=["serve", *_FLAGS], env=clean_environment(home))
    with agent_of(Client(server, mode=mode, elicitation_callback=person), home) as agent:
        yield agent


def test_on_stdio(tmp_path, site, mode):
    with on_stdio(tmp_path, mode, person := Person()) as agent:
        for deed in _DEEDS:
            for person.action in ("accept", "decline"):
                check(deed, agent, site, person)


def test_on_stdio_with_a_client_that_cannot_ask(tmp_path, site):
    with on_stdio(tmp_path, "legacy", None) as agent:
        for deed in _DEEDS:
            check(deed, agent, site, None)


@pytest.mark.parametrize(("mode", "answer"), [("auto", "cancel"), ("legacy", "cancel"), ("legacy", "fail")])
def test_only_accepting_is_a_yes(server, site, mode, answer):
    with server.agent(mode, person=(person := Person(answer))) as agent:
        check(write, agent, site, person)


@pytest.mark.parametrize("content", [{}, None, {"allow": False}, {"allow": "true"}], ids=str)
def test_a_client_that_accepts_a_form_without_filling_it_in_cannot_approve(server, site, mode, content):
    with server.agent(mode, person=(person := Person(content=content))) as agent:
        agent.open(site.page(_PAY, other_site=True))
        assert "did not approve" in agent.error("click", selector="Pay")
        assert "did not approve" in agent.error("evaluate", code="report('ran')")
        agent.open(site.page("Afterwards"))
    assert site.reports == []
    for form in person.forms:
        assert form["required"] == ["allow"]
        assert "default" not in form["properties"]["allow"]


def test_one_call_can_ask_twice_and_each_yes_is_for_one_call(server, site, mode):
    with server.agent(mode, person=(person := Person())) as agent:
        (agent.uploads / "plan.txt").write_text("hello")
        agent.open(site.page(UPLOAD_FORM + _PAY, other_site=True))
        agent.fill({"File": "plan.txt"}, "Pay")
        assert sorted(reported(site, 2)) == ["paid", "plan.txt: hello"]
        assert len(person.questions) == 2
        person.action = "decline"
        assert "did not approve" in agent.error("fill_form", fields={"File": "plan.txt"}, submit_button="Pay")
    assert len(site.reports) == 2


def test_looking_and_other_hosts_are_not_asked_about(server, site):
    with server.agent(person=(person := Person("decline"))) as agent:
        agent.open(site.page(_PAY, other_site=True))
        assert "Pay" in agent.snapshot()
        agent.do("hover", "Pay")
        agent.do("reload")
        agent.open(site.page(_PAY))
        agent.click("Pay")
    assert (reported(site), person.questions) == (["paid"], [])


def test_a_frame_on_a_named_host_is_asked_about(server, site):
    with server.agent(person=Person("decline")) as agent:
        agent.open(site.page(f"<iframe src={site.page(_PAY, other_site=True)}></iframe>"))
        agent.wait_for(selector="Pay")
        assert "did not approve" in agent.error("click", selector="Pay")
    assert site.reports == []


def test_a_page_that_arrives_while_a_click_waits_is_asked_about(server, site):
    """The click starts on a host that needs no yes, and finds its button on one that does."""
    bank = site.page(_PAY, "/bank", other_site=True)
    with server.agent(person=Person("decline")) as agent:
        # The click scrolls to the covered button, and so the page leaves only once the click has begun.
        leaves = f"""<button style="margin-top: 5000px">Pay</button><div style="position: fixed; inset: 0"></div>
            <script>addEventListener('scroll', () => location = '{bank}', {{once: true}})</script>"""
        agent.open(site.page(leaves))
        assert agent.raw("click", selector="Pay").is_error
        eventually(lambda: site.hits("/bank"), "the second page")
        agent.open(site.page("Afterwards"))
    assert site.reports == []


@pytest.mark.long
def test_a_yes_is_not_used_on_a_page_that_came_after_the_question(server, site):
    """The person agrees to a click on one page, and it is replaced while they think."""
    second = site.page(_PAY + "<img src=/arrived>", other_site=True)
    script = f"fetch('/leave').then(() => location = '{second}')"
    with server.agent() as agent:
        leaving = HeldPage(site, "/leave")
        agent.open(site.page(f"<button>Pay</button><script>{script}</script>", "/first", other_site=True))
        click = {"name": "click", "arguments": {"selector": "Pay"}}
        answer = result_of(server.post("tools/call", click))
        assert "/first" in str(answer["inputRequests"])
        leaving.released.set()
        eventually(lambda: site.hits("/arrived"), "the second page")
        for action in ("accept", "decline"):
            if "requestState" in answer:
                responses = {key: {"action": action, "content": ALLOW} for key in answer["inputRequests"]}
                again = click | {"requestState": answer["requestState"], "inputResponses": responses}
                answer = result_of(server.post("tools/call", again))
        agent.open(site.page("Afterwards"))
    assert site.reports == []


def test_a_client_that_vanishes_with_a_question_open_can_close_its_session(server, site, mode):
    with server.agent(mode) as agent:
        agent.open(site.page(_PAY, other_site=True), session=mode)
        click = {"name": "click", "arguments": {"selector": "Pay", "session": mode}}
        headers, body = message("tools/call", click, server.initialize() if mode == "legacy" else None)
        with server.http.stream("POST", "/mcp", headers=server.bearer() | headers, json=body) as answer:
            assert any("May the agent" in line for line in answer.iter_lines())
        agent.close_page(all=True, session=mode)
    assert site.reports == []


@pytest.mark.long
def test_a_slow_yes_is_in_time_and_an_open_question_does_not_hold_up_the_end(tmp_path, site):
    seconds = 8
    with listening(tmp_path, *_FLAGS, "--timeout", seconds, "--drain", "1") as server, ThreadPoolExecutor() as threads:
        page = site.page(_PAY, other_site=True)

        def pay(mode):
            with server.agent(mode, person=Person(thinks_s=seconds + 0.5)) as agent:
                eventually(lambda: not agent.raw("open_page", url=page, session=mode).is_error, "the page")
                agent.click("Pay", session=mode)

        list(threads.map(pay, MODES))
        assert reported(site, 2) == ["paid", "paid"]
        click = {"name": "click", "arguments": {"selector": "Pay", "session": "auto"}}
        assert "requestState" in result_of(server.post("tools/call", click))
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait(PATIENCE_S) == 0
    assert site.reports == ["paid", "paid"]


def test_a_password_that_was_asked_about_is_not_logged(server, site):
    with server.agent() as agent:
        agent.open(site.page("<label>Password <input type=password></label>", other_site=True))
        assert "cannot ask" in agent.error("type_text", selector="Password", text="swordfish-77")
        agent.close_page()
    log = (server.data / "audit/audit.jsonl").read_text()
    assert "use type_text on" in log and "swordfish" not in log


def test_refused_calls_cannot_flood_the_audit_log(tmp_path):
    with listening(tmp_path, "--no-warm") as server, server.agent() as agent:
        agent.error("open_page", url=[["é" * 2000] * 100] * 2)
        for _ in range(150):
            agent.error("open_page")
        agent.error("snapshot")
        lines = (server.data / "audit/audit.jsonl").read_text().splitlines()
    assert len(lines[0]) < 20_000
    assert len(lines) < 125
    assert len(lines) + sum(json.loads(line).get("skipped", 0) for line in lines) == 152


@pytest.mark.parametrize("answer", ["accept", "decline"])
def test_a_file_that_is_saved_through_a_picker_is_asked_about_as_a_download(server, site, answer):
    def save(agent, site):
        for earlier in agent.downloads.glob("*"):
            earlier.unlink()
        html = """<button onclick="showSaveFilePicker({suggestedName: 'bill.txt'}).then(async (handle) =>
            new Blob(['hello']).stream().pipeTo(await handle.createWritable()))">Save</button>"""
        agent.open(site.page(html))
        return text_of(agent.raw("click", selector="Save")), "bill.txt", lambda: list(agent.downloads.glob("*"))

    person = Person(answer)
    with server.agent(person=person) as agent:
        check(save, agent, site, person)
