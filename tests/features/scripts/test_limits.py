"""The sandbox's walls and limits, and how a script is paused, cancelled and stopped by a crash."""

import subprocess
import sys
import threading

import pytest

from tests.support.agent import clean_environment
from tests.support.probes import eventually, running
from tests.support.runtime import text_of, watched

pytestmark = [pytest.mark.long, pytest.mark.starts_first]

COUNTER = (
    "<button onclick='report(++n); this.title = n; $(`n`).textContent = n'>Add</button><p id=n><script>n = 0</script>"
)


@pytest.fixture(scope="module")
def module_server(home):
    # A script is then paused once it has run for 5 s.
    with watched(home, "--script-timeout", 15) as server:
        yield server


@pytest.fixture
def server(module_server):
    yield module_server
    module_server.end_sessions()


def sandboxes(server):
    return running(child for child in server.process.children() if child.name() == "monty")


@pytest.mark.smoke
@pytest.mark.parametrize(
    "code",
    [
        'open("/etc/passwd").read()',
        'from pathlib import Path\nPath("made").write_text("x")',
        'import os\nos.getenv("PATH")',
        "import socket",
        "import subprocess",
        '_call_host("read_pages", [], {}, 1, False)',
        "_call_host(1, 2)",
    ],
)
def test_a_script_reaches_no_file_network_environment_or_other_tool(agent, code):
    assert agent.error("run", code=code).startswith(("script_error: line", "invalid_argument: "))


@pytest.mark.parametrize(
    "loop",
    [
        "while True: pass",
        "while True:\n    try: unknown\n    except BaseException: pass",
        "pow(3, 10**200_000, 10**200_000 + 1)",
    ],
)
def test_an_endless_computation_is_ended_and_its_output_kept(server, loop):
    error = server.error("run", code=f"print('before')\n{loop}")
    assert error.startswith("timeout: ") and "5 s with no step" in error and "before" in error
    assert eventually(lambda: not sandboxes(server))
    assert "2" in server.run(code="1 + 1")


@pytest.mark.smoke
@pytest.mark.parametrize("hog", ["x = [0] * 10**9", "x = []\nwhile True: x.append('a' * 10**7 + str(len(x)))"])
def test_a_memory_hog_is_ended(server, hog):
    assert "too_large: the script needed over 128 MiB" in server.error("run", code=hog)
    assert "2" in server.run(code="1 + 1")


def test_code_output_values_and_steps_have_limits(server):
    assert "at most 20000 characters" in server.error("run", code="#" * 20_001)
    reply = server.run(code="for n in range(300_000): print('line', n)")
    assert len(reply) < 20_000 and "line 0\n" in reply and "are left out at […], and" in reply
    reply = server.run(code="for n in range(5000): print('line', n)")
    assert "line 0\n" in reply and "line 4999\n" in reply and "line 2500\n" not in reply
    assert server.error("run", code="x = [1]\nfor _ in range(45): x = [x, x]\nx").startswith("too_large")
    text = text_of(server.begin("run", code="import time\nwhile True: time.sleep(0)"))
    while "Paused" in text:
        text = text_of(server.begin("run"))
    assert text.startswith("too_large") and "5000 steps" in text


def test_a_sandbox_starts_at_first_use_and_ends_with_its_session(server, site):
    server.open(site.page("Hello"))
    server.close_page(all=True)
    server.open(site.page("Hello"))
    assert eventually(lambda: not sandboxes(server))
    server.run(code="1")
    assert len(sandboxes(server)) == 1
    server.close_page(all=True)
    assert eventually(lambda: not sandboxes(server))


def test_a_long_script_is_paused_and_goes_on_with_no_step_lost_or_repeated(server, site):
    server.open(site.page(COUNTER))
    reply = server.run(code="import time\nfor n in range(8):\n    click('Add')\n    print(n)\n    time.sleep(0.9)")
    assert "unfinished. run with no code goes on" in reply
    done = len(site.reports)
    assert 0 < done < 8 and not eventually(lambda: len(site.reports) > done, seconds=1)
    while "Paused" in reply:
        reply = server.run()
    assert site.reports == [str(n) for n in range(1, 9)]
    assert "7\n</untrusted>" in reply and "<untrusted>\n0\n" not in reply
    assert "no script is paused" in server.error("run")


@pytest.mark.parametrize("other", [("snapshot", {}), ("run", {"code": "print(n)"})])
def test_any_other_call_ends_a_paused_script(server, site, other):
    server.open(site.page(COUNTER))
    code = "import time\nn = 'kept'\ntry:\n    time.sleep(6)\n    click('Add')\nfinally:\n    click('Add')"
    assert "Paused" in server.run(code=code)
    replies = server.call(other[0], **other[1]) + server.snapshot()
    assert "The paused script was ended" in replies
    assert "no script is paused" in server.error("run")
    assert "kept" in server.run(code="n")
    assert not site.reports


def test_a_wait_that_outlasts_the_call_goes_on_in_the_next(server, site):
    release = threading.Event()
    site.routes["/late"] = lambda request: release.wait(60) and request.reply(b"Ready now")
    server.open(site.page("<p id=p><script>fetch('/late').then(r => r.text()).then(t => $('p').append(t))</script>"))
    assert "Paused at line 1" in server.run(code="wait_for('Ready now', timeout_ms=60000)\nprint('seen')")
    release.set()
    assert "seen" in server.run()


def test_a_cancelled_script_takes_no_further_step_and_the_next_reply_says_what_it_did(server, site):
    server.open(site.page(COUNTER))
    clicks = server.metric("calls_total", tool="click", outcome="ok")
    call = server.begin("run", code="click('Add')\nwait_for('Never', timeout_ms=9000)\nclick('Add')")
    assert eventually(lambda: server.metric("calls_total", tool="click", outcome="ok") > clicks)
    call.cancel()
    reply = server.snapshot()
    assert "A script was cancelled" in reply and 'button "Add"' in reply.partition("<untrusted>")[0]
    assert "no script is paused" in server.error("run")
    assert site.reports == ["1"]


def test_cancelling_ends_a_computation_at_once(server):
    call = server.begin("run", code="while True: pass")
    assert eventually(lambda: sandboxes(server))
    call.cancel()
    assert "2" in server.run(code="1 + 1")
    assert eventually(lambda: len(sandboxes(server)) == 1)


@pytest.mark.parametrize("moment", ["during a write", "between steps"])
def test_a_killed_browser_stops_the_script_and_no_write_is_repeated(server, site, moment):
    def pay(request):
        if moment == "during a write" and len(site.hits("/pay")) == 2:
            request.hold()
        request.reply(b"", 303, {"Location": url})

    site.routes["/pay"] = pay
    url = site.page("<form method=post action=/pay><button>Pay</button></form>")
    server.open(url)
    pause = "if n == 1: time.sleep(14)" if moment == "between steps" else "pass"
    code = f"""import time
url = "{url}"
for n in range(5):
    try:
        click("Pay")
        {pause}
    except BaseException:
        open_page(url)
        click("Pay")"""
    call, replies = server.begin("run", code=code), []
    while len(site.hits("/pay")) < 2:
        assert eventually(lambda: call.done() or len(site.hits("/pay")) == 2, 60)  # noqa: B023
        if len(site.hits("/pay")) < 2:
            replies.append(text_of(call))
            call = server.begin("run")
    if moment == "between steps":
        assert "Paused" in text_of(call)
    server.kill_browser()
    replies.append(text_of(call))
    while "Paused" in replies[-1]:
        replies.append(text_of(server.begin("run")))
    assert replies[-1].startswith(("outcome_unknown: line", "crashed: line")) and "stopped" in replies[-1]
    assert "Clicked" in "".join(replies)
    assert "no script is paused" in server.error("run")
    server.run(code="open_page(url)")
    assert len(site.hits("/pay")) == 2


@pytest.mark.parametrize("ending", ["await yard.close()", "pass", "sys.exit(0)"])
def test_python_exits_cleanly_after_a_script(tmp_path, ending):
    program = f"""
import asyncio, sys, tabyard
async def main():
    yard = tabyard.Tabyard()
    print((await yard.run("6 * 7")).value)
    {ending}
asyncio.run(main())"""
    ended = subprocess.run(
        [sys.executable, "-c", program], env=clean_environment(tmp_path), capture_output=True, text=True, timeout=60
    )
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "42\n", "")


def test_a_script_with_no_step_says_that_it_ended_the_paused_one(server, site):
    server.open(site.page(COUNTER))
    assert "Paused" in server.run(code="import time\nwhile True: time.sleep(0.5)")
    assert "The paused script was ended" in server.run(code="1")


def test_an_error_just_before_a_pause_is_not_called_caught(server, site):
    url = site.page("", "/never")
    site.routes["/never"] = lambda request: request.hold()
    reply = server.run(code=f"open_page({url!r})")
    assert "Caught" not in reply and "Line 1 failed, and raises this when the script goes on: timeout" in reply
    assert server.error("run").startswith("timeout: line 1")


def test_calls_of_the_host_that_are_no_steps_have_the_same_limit(server):
    assert "invalid_argument" in server.error("run", code="while True: _call_host('assert')")


def test_a_huge_exception_message_is_cut(server):
    error = server.error("run", code="raise ValueError('word ' * 6_000_000)")
    assert error.startswith('script_error: line 1: ValueError: "word word') and len(error) < 1000
