"""Each step of a script is an ordinary call: the same policy, approvals, secrets, budgets, audit log and engines."""

import json

import pytest

from tests.support.agent import serving
from tests.support.billing_portal import PASSWORD, serve_portal
from tests.support.http_server import Person, listening

PAY = "<button onclick=\"report('paid'); this.after('Paid')\">Pay</button>"


@pytest.fixture(scope="module")
def guarded(home):
    flags = ["--allow-hosts", "127.0.0.1,localhost", "--approve-writes", "localhost", "--rate-limit", "0"]
    with listening(home, *flags) as server:
        yield server


def test_a_denied_host_gets_nothing_and_is_reported_though_the_script_catches_it(tmp_path, site):
    with serving(tmp_path, "--allow-hosts", "127.0.0.1") as agent:
        url = site.page("Denied", "/denied", other_site=True)
        reply = agent.run(code=f'try:\n    open_page("{url}")\nexcept Exception as e:\n    print("went on", e.code)')
        assert "Caught at line 2: blocked:" in reply and "went on blocked" in reply
        reply = agent.run(code=f'open_page("{site.page(f"<img src={url}>Hello")}")\nprint("quiet")')
        assert "Blocked by policy" in reply
    assert not site.hits("/denied")


def test_an_approval_pauses_the_script_and_each_step_is_asked_for(guarded, site, mode):
    with guarded.agent(mode, person=(person := Person())) as agent:
        agent.open(site.page(PAY, other_site=True))
        assert "done" in agent.run(code='click("Pay")\nclick("Pay")\nprint("done")')
    assert site.reported(2) == ["paid", "paid"]
    assert len(person.questions) == 2 and "Pay" in person.questions[0]


def test_a_refusal_is_reported_though_caught_and_a_loop_cannot_keep_asking(guarded, site, mode):
    attempt = '    try: click("Pay")\n    except BaseException: pass\n'
    with guarded.agent(mode, person=(person := Person("decline"))) as agent:
        agent.open(site.page(PAY, other_site=True))
        assert "blocked: a person did not approve" in agent.run(code=f"if True:\n{attempt}print('fine')")
        assert "The script was stopped" in agent.error("run", code=f"while True:\n{attempt}")
    assert len(person.questions) == 4 and not site.reports


def test_a_secret_is_typed_and_never_seen_and_the_log_has_the_steps_without_the_code(tmp_path, site):
    secret = {"TABYARD_SECRET_PORTAL": PASSWORD, "TABYARD_ORIGINS_PORTAL": site.url}
    echo = site.page(f"<p>Yours is {PASSWORD}</p><a href='/x?p={PASSWORD}'>{PASSWORD}</a>")
    elsewhere = site.page("<label>Password <input type=password oninput=report(value)></label>", other_site=True)
    code = f"""
open_page("{serve_portal(site)}")  # remark-in-the-code
fill_form({{"Account": "globex", "Password": "%PORTAL%"}}, "Sign in")
print(extract_table().row_count)
view, link = open_page("{echo}"), find("role=link")[0]
print(" ".join(view.text + get_text().content + link.name + link.text + link.url))
open_page("{elsewhere}")
type_text("Password", "%PORTAL%")"""
    with serving(tmp_path, **secret) as agent:
        error = agent.error("run", code=code)
    assert error.startswith("blocked: line 8:") and "<untrusted>\n7\n" in error and not site.reports
    assert "Yoursis••••" in error.replace(" ", "") and PASSWORD not in error.replace(" ", "")
    log = (agent.data / "audit" / "audit.jsonl").read_text()
    steps = [(line["tool"], line.get("step", False), line["outcome"]) for line in map(json.loads, log.splitlines())]
    assert steps[:3] == [("open_page", True, "ok"), ("fill_form", True, "ok"), ("extract_table", True, "ok")]
    assert steps[-2:] == [("type_text", True, "blocked"), ("run", False, "blocked")]
    assert PASSWORD not in log and "remark-in-the-code" not in log


def test_each_step_counts_against_the_budget(tmp_path, site):
    with serving(tmp_path, "--budget-calls", "4") as agent:
        agent.open(site.page(PAY))
        reply = agent.run(code='for n in range(6):\n    try: click("Pay")\n    except Exception as e: print(e.code)')
    assert site.reported(3) == ["paid"] * 3
    assert reply.count("over_budget\n") == 3 and "Caught at line 2: over_budget: you have spent the 4 calls" in reply


def test_a_script_has_only_its_callers_tools_and_its_steps_are_recorded(tmp_path, site):
    with serving(tmp_path, "--tools", "+flows") as agent:
        assert "NameError" in agent.error("run", code='evaluate("report(1)")')
        assert "no function evaluate" in agent.error("run", code='_step("evaluate", ["report(1)"], {}, 1, False)')
        agent.run(code=f'open_page("{site.page(PAY)}")\nfind("Pay")\nclick("Pay")')
        assert "2 steps" in agent.save_flow(name="pay")
        agent.run(code="pay()")
    assert site.reported(2) == ["paid", "paid"]


@pytest.mark.long
def test_an_unknown_outcome_is_reported_and_its_repeat_refused(hasty, site):
    site.routes["/pay"] = lambda request: request.hold(6) or request.reply(b"", 204)
    hasty.open(site.page("<form method=post action=/pay><button>Pay</button></form>"))
    code = """import time
for n in range(2):
    try: click("Pay")
    except Exception as e: print(e.code); time.sleep(3)"""
    reply = hasty.run(code=code)
    assert "Caught at line 3: outcome_unknown:" in reply and "outcome_unknown\npending\n" in reply
    assert len(site.hits("/pay")) == 1


@pytest.mark.parametrize("engine", ["lite", "auto"])
def test_a_script_runs_on_the_other_engines(agent, site, engine):
    url = site.page(
        "<ul><li>Mug <button onclick=report('mug')>Buy</button><li>Pot <button onclick=report('pot')>Buy</button></ul>"
    )
    reply = agent.run(
        code=f'open_page("{url}", engine="{engine}")\nfor b in find("Buy"):\n    print(b.row)\n    click(b)'
    )
    assert "Mug Buy\nPot Buy" in reply
    assert site.reported(2) == ["mug", "pot"]
