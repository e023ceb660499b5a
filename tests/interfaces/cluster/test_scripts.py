"""Scripts through the gateway. They run in the session's pod, and any replica may bring the next call."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from tests.features.scripts.test_policy import PAY
from tests.interfaces.cluster.conftest import OTHER_SECRET
from tests.interfaces.cluster.release import call, name_of, own_gateway
from tests.interfaces.cluster.rig import wait_for
from tests.support import billing_portal
from tests.support.console import PASSWORD, with_login
from tests.support.http_server import UPLOAD_FORM, download, links_in, reported, result_of
from tests.support.probes import pdf_saying
from tests.support.scripted_model import action

SIGN_IN = 'fill_form({"User": "ada", "Password": "%BANK%"}, "Enter")'
# Longer than a call has.
PAUSE = "import time; time.sleep(24)"


def run(gateway, code="", **session):
    """All the replies, until the script has ended. On a busy machine any script may be paused."""
    replies = [call(gateway, "run", code=code, **session)]
    while "Paused at line" in replies[-1]:
        replies.append(call(gateway, "run", **session))
    return "\n".join(replies)


def careful(url):
    return url.replace("127.0.0.1", "careful.localhost")


def test_a_script_opens_its_session_types_a_secret_and_is_logged(release, bank, storage):
    (first, second), name, before = release.replicas(), uuid4().hex, storage.names()
    reply = run(first, f'open_page("{with_login(bank)}")  # remark\nprint({SIGN_IN})', session=name)
    assert "Welcome, ada" in reply and PASSWORD not in reply
    assert [each for each in storage.names() if each.startswith("checkpoints/") and each not in before]
    logged = [record for record in release.audited() if record["session"] == name]
    assert [record["tool"] for record in logged if record.get("step")] == ["open_page", "fill_form"]
    assert PASSWORD not in json.dumps(logged) and "remark" not in json.dumps(logged)
    with second.agent() as agent:
        assert agent.raw("run", code="screenshot()", session=name).content[1].mime_type == "image/jpeg"
        lines = []

        async def note(_done, _total, message):
            lines.append(message)

        arguments = {"code": "\nget_text()", "session": name}
        agent.portal.call(lambda: agent.client.call_tool("run", arguments, progress_callback=note))
    assert lines == ["line 2"]
    assert "the session has ended" in run(second, "close_page(all=True)", session=name)
    release.await_nothing_left()


def test_an_earlier_script_names_what_a_later_one_uses_but_a_built_name_is_refused(release, bank):
    first, second = release.replicas()
    login, file = f"l{uuid4().hex}", f"{uuid4().hex}.txt"
    for name in (file, f"other-{file}"):
        first.request("PUT", f"/files/{name}", content="up")
    # It opens no page, and its pod is kept for its names.
    run(first, f'def sign_in():\n    open_page("{with_login(bank)}")\n    return {SIGN_IN}\nfile = "{file}"')
    assert "Welcome, ada" in run(second, f'print(sign_in())\nsession_state(operation="save", name="{login}")')
    run(first, f'open_page("{bank.page(UPLOAD_FORM)}")\nfill_form({{"File": file}})')
    wait_for(lambda: f"{file}: up" in bank.reports, "the upload")

    refusal = run(second, 'fill_form({"File": "other-" + file})')
    assert refusal.startswith("blocked: line 1:") and "Write the file's whole name" in refusal
    refusal = run(first, f'open_page("{with_login(bank)}")\ntype_text("Password", "%" + "OTHER%")  # %OTHER%')
    assert refusal.startswith("blocked: line 2:") and "Write it out whole" in refusal
    refusal = run(first, f'session_state(operation="load", name="{login[:5]}" + "{login[5:]}")', session="b")
    assert refusal.startswith("blocked: line 1:") and "Write it out" in refusal
    code = f'for name in ["{login}"]: session_state(operation="load", name=name)\nopen_page("{bank.url}/account")'
    assert "42" in run(second, code, session="b")


def test_a_script_sees_no_piece_of_a_secret_that_its_pod_was_never_given(release, site):
    first = release.replicas()[0]
    logs = site.page(f"<script>console.log({json.dumps('x' * 484 + OTHER_SECRET)})</script>")
    pdf = site.file("/key.pdf", pdf_saying(OTHER_SECRET), "application/pdf")
    shows = site.page(f"<p>It is {OTHER_SECRET}</p><a href='/x?p={OTHER_SECRET}'>Link</a>")
    scripts = {
        "log": f'seen = open_page("{logs}").text + page_log().text',
        "pdf": f'seen = open_page("{pdf}").text + get_text().content',
        "page": f'seen = open_page("{shows}").text + find("Link")[0].url',
    }
    for name, code in scripts.items():
        # No masking of the output would find it with gaps.
        reply = run(first, f'{code}\nprint("seen:", "~".join(seen))', session=name).replace("~", "")
        assert "seen:" in reply and OTHER_SECRET[:8] not in reply
        assert name == "log" or "••••" in reply
        call(first, "close_page", all=True, session=name)


def test_a_denied_host_gets_nothing_and_is_reported_though_caught(release, site):
    url = site.page("Denied", "/denied").replace("127.0.0.1", "denied-outside.localhost")
    reply = run(release.replicas()[0], f'try:\n    open_page("{url}")\nexcept Exception as e:\n    print("on", e.code)')
    assert "Caught at line 2: blocked:" in reply and "on blocked" in reply
    assert not site.hits("/denied")


def test_each_approval_may_be_answered_through_another_replica(release, site, bank):
    replicas = release.replicas()
    code = f'open_page("{careful(site.page(PAY))}")\nfor n in range(7):\n    try: click("Pay")\n    except: pass\n'
    request = {"name": "run", "arguments": {"code": f'{code}open_page("{with_login(bank)}")\nprint({SIGN_IN})'}}
    result, answers, texts = result_of(replicas[0].post("tools/call", request)), ["accept"] * 6 + ["decline"], []
    while "requestState" in result or "Paused at line" in result["content"][0]["text"]:
        if "requestState" in result:
            response = {"action": answers.pop(0), "content": {"allow": True}}
            given = {"requestState": result["requestState"], "inputResponses": {"approval": response}}
        else:
            texts.append(result["content"][0]["text"])
            request, given = {"name": "run", "arguments": {}}, {}
        result = result_of(replicas[len(answers) % 2].post("tools/call", request | given))
    reply = "\n".join([*texts, result["content"][0]["text"]])
    assert "blocked: a person did not approve" in reply and "Welcome, ada" in reply
    assert not answers and reported(site, 6) == ["paid"] * 6


def test_a_script_whose_question_is_withdrawn_takes_no_further_step(release, site):
    (first, second), name = release.replicas(), uuid4().hex
    call(first, "open_page", url=site.page("First"), session=name)
    code = f"""open_page("{careful(site.page(PAY))}", new_tab=True)
try: click("Pay")
except: open_page("{site.page("After", "/after")}")"""
    assert "requestState" in result_of(
        first.post("tools/call", {"name": "run", "arguments": {"code": code, "session": name}})
    )
    assert "A script was cancelled" in call(second, "close_page", session=name)
    call(second, "snapshot", session=name)
    steps = [(each["tool"], each["outcome"]) for each in release.audited() if each["session"] == name]
    assert ("click", "blocked") in steps and not site.reports and not site.hits("/after")


def test_a_paused_script_goes_on_through_another_replica_with_its_secret(release, bank):
    first, second = release.replicas()
    assert "no script is paused" in call(first, "run") and release.plane.leases() == []
    signed_in = len(bank.hits("/enter"))
    assert "Paused at line" in call(first, "run", code=f'{PAUSE}\nopen_page("{with_login(bank)}")\nprint({SIGN_IN})')
    assert "Welcome, ada" in run(second)
    assert len(bank.hits("/enter")) == signed_in + 1
    assert "no script is paused" in call(first, "run")


def test_a_script_that_opens_and_closes_its_session_keeps_no_pod(release, site):
    first = release.replicas()[0]
    assert "Hello" in run(first, f'print(open_page("{site.page("Hello")}"))\nclose_page()')
    release.await_nothing_left()
    run(first, "n = 1")
    call(first, "close_page")
    release.await_nothing_left()


def test_downloads_are_stored_under_the_names_that_the_script_gives(release, site):
    (first, second), prefix = release.replicas(), uuid4().hex
    code = f"""open_page("{billing_portal.serve_portal(site)}")
fill_form({{"Account": "globex", "Password": "{billing_portal.PASSWORD}"}}, "Sign in")
for row in extract_table().rows:
    click(row["Number"] + " >> PDF")
    rename_download("{prefix}-" + row["Number"])"""
    assert f"tabyard://downloads/{prefix}-GLOBEX-007.pdf (10 bytes)" in run(first, code)
    for number in billing_portal.numbers_of("globex"):
        assert second.request("GET", f"/files/{prefix}-{number}.pdf").text == number

    # The store has this one already, and a new pod does not know that the new name is taken.
    with second.agent() as agent:
        agent.close_page(all=True)
        download(agent, site, f"{prefix}.pdf", b"earlier")
        renamed = agent.raw("run", code=f'print(rename_download("{prefix}-GLOBEX-001").path)')
    stored = f"{prefix}-GLOBEX-001 (1).pdf"
    assert [link.name for link in links_in(renamed)] == [stored]
    assert f"{stored} (7 bytes)" in renamed.content[0].text and "GLOBEX-001.pdf" not in renamed.content[0].text
    assert first.request("GET", f"/files/{stored}").text == "earlier"
    assert first.request("GET", f"/files/{prefix}-GLOBEX-001.pdf").text == "GLOBEX-001"
    assert first.request("GET", f"/files/{prefix}.pdf").status_code == 404


def test_a_script_calls_flows_and_the_model_and_cannot_save_a_flow(release, bank, site, model):
    first, second = release.replicas()
    run(first, f'open_page("{with_login(bank)}")\n{SIGN_IN}')
    assert run(first, 'save_flow("enter_bank")').startswith("unsupported: line 1: behind a gateway")
    assert "Saved enter_bank(user)" in call(first, "save_flow", name="enter_bank", variables={"user": "ada"})
    call(first, "close_page", all=True)
    run(second, 'def enter(): return enter_bank(user="ada")')
    assert "Welcome, ada" in run(first, "print(enter())")
    model.will_say(action("click", "Frobnicate"))
    url = site.page("<button onclick=\"report('hit')\">Frobnicate</button><button>Other</button>")
    run(second, f'open_page("{url}")\nact("do the thing that the manual calls twiddling")')
    assert reported(site) == ["hit"]


def test_a_flows_script_gets_what_its_code_and_its_variables_name(release, bank):
    first, second = release.replicas()
    inner = f'open_page("{with_login(bank)}")\nprint(fill_form({{"User": user, "Password": "%BANK%"}}, "Enter"))'
    assert call(first, "save_flow", name="inner", code=inner, variables={"user": "ada"}).startswith("Saved")
    outer = f'print(inner("ada"))\nopen_page("{bank.page(UPLOAD_FORM)}")\nfill_form({{"File": file}})'
    assert call(second, "save_flow", name="outer", code=outer, variables={"file": "x.txt"}).startswith("Saved")
    release.await_nothing_left()
    first.request("PUT", f"/files/{(file := uuid4().hex)}", content="up")
    assert "Welcome, ada" in call(first, "outer", file=file)
    wait_for(lambda: f"{file}: up" in bank.reports, "the upload")


def test_a_killed_pod_ends_the_script_and_no_write_is_repeated(release, site):
    (first, second), paying, name = release.replicas(), threading.Event(), uuid4().hex

    def pay(request):
        if len(site.hits("/pay")) == 2:
            paying.set()
            request.hold()
        request.reply(b"", 303, {"Location": url})

    site.routes["/pay"] = pay
    file = site.file("/receipt.bin", b"kept", "application/octet-stream")
    url = site.page(f"<form method=post action=/pay><button>Pay</button></form><a href={file}>Receipt</a>")
    run(first, f'open_page("{url}")\nknown = 1')
    (pod,) = release.claimed()
    with ThreadPoolExecutor() as threads:
        code = f'click("Receipt"); rename_download("{name}")\nfor n in range(5):\n    click("Pay")'
        running = threads.submit(run, second, code)
        assert paying.wait(60)
        release.node_of(pod).kill_container(pod)
        error = running.result()
    assert "outcome_unknown: the session's pod was lost during the script" in error
    assert "had reached line 3" in error and "names of all scripts are lost" in error
    assert first.request("GET", f"/files/{name}.bin").text == "kept"
    refusal = call(first, "run")
    assert "no script is paused" in refusal and "names of earlier scripts are lost" in refusal
    assert "NameError" in run(second, "known")
    assert run(first, 'click("Pay")').startswith("crashed: line 1: click was not run")
    assert len(site.hits("/pay")) == 2 and list(map(name_of, release.claimed())) != [name_of(pod)]


@pytest.mark.parametrize("budget", [("--budget-calls", "6"), ("--budget-traffic", "1")])
def test_steps_are_held_to_the_gateways_budgets_and_tool_sets(release, site, tmp_path, budget):
    """The workers have no budget and more tools, so only this gateway can refuse."""
    url = site.page(f"<p>Large</p><!--{'x' * 400_000}-->", "/large")
    code = f'for n in range(8):\n    try: open_page("{url}?" + str(n))\n    except Exception as e: print(e.code)'
    with own_gateway(tmp_path, [release.plane], release.secret, "--queue-wait", "90", *budget) as gateway:
        assert "NameError" in run(gateway, "page_log()")
        reply = run(gateway, code)
        assert "over_budget: you have spent" in reply
        assert call(gateway, "snapshot").startswith("over_budget")
    loads = [request for request in site.requests if request.path.startswith("/large")]
    assert len(loads) == (5 if budget[0] == "--budget-calls" else 3)
