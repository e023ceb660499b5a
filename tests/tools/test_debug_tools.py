"""`get_html`, `evaluate` and `page_log`."""

import re

import pytest

from tests.support.probes import redirect, value_of


def test_evaluate_takes_every_form_of_code(agent, show):
    show("<script>const total = 7</script>")
    expected = {
        "total + 1": 8,
        "() => total": 7,
        "async () => ({total})": {"total": 7},
        "function () { return total }": 7,
        "const a = 2; return a * total": 14,
        "const a = await Promise.resolve(3); return a": 3,
        "{a: 1, b: 2}": {"a": 1, "b": 2},
        "Promise.resolve('é')": "é",
        "undefined": None,
        "document.body": "<body>",
        "new Map([[1, 2]])": [[1, 2]],
        "const c = {}; c.self = c; c": {"self": "(circular)"},
        "const s = new Set([1]); s.add(s); s": [1, "(circular)"],
    }
    replies = {code: agent.raw("evaluate", code=code) for code in expected}
    assert {code: reply.content[0].text for code, reply in replies.items() if reply.is_error} == {}
    assert {code: value_of(agent, code) for code in expected} == expected


@pytest.mark.parametrize(
    ("code", "cause"), [("nope()", "nope is not defined"), ("1 +", "SyntaxError"), ("Promise.reject('why')", "why")]
)
def test_a_script_error_names_its_cause(agent, show, code, cause):
    show("<p>Text</p>")
    error = agent.error("evaluate", code=code)
    assert error.startswith("script_error")
    assert cause in error


def test_code_is_not_run_twice_when_it_throws_a_syntax_error_itself(agent, show):
    show("<script>let runs = 0</script>")
    agent.error("evaluate", code="runs++; eval('return 1')")
    assert value_of(agent, "runs") == 1


@pytest.mark.long
@pytest.mark.parametrize("code", ["for (;;);", "() => { for (;;); }"])
def test_endless_code_is_stopped_and_the_page_lives(hasty, site, code):
    hasty.open(site.page("<p>Alive</p>"))
    assert hasty.error("evaluate", code=code).startswith(("timeout", "outcome_unknown"))
    assert "Alive" in hasty.snapshot()


def test_evaluate_tells_of_dialogs_navigation_and_cuts(agent, site, show):
    show("<p>Text</p>")
    assert "Cut at" in agent.evaluate(code="'x'.repeat(1e6)")
    assert '"Hello"' in agent.evaluate(code="alert('Hello')")
    agent.do("accept_dialog")
    assert "navigated" in agent.evaluate(code=f"location.href = '{site.page('<p>Next</p>')}'")


def test_get_html_has_hidden_parts_and_shadow_roots(agent, show):
    show("""<p hidden id=h>Unseen</p><div id=s></div>
        <script>$('s').attachShadow({mode: 'closed'}).innerHTML = '<b>In' + 'side</b>'</script>""")
    assert "<b>Inside</b>" in agent.get_html()
    part = agent.get_html(selector="css=#h")
    assert "Unseen" in part
    assert "Inside" not in part


def test_get_html_pages_through_everything(agent, show):
    show("".join(f"<p>item{number}</p>\n" for number in range(2000)))
    parts = [agent.get_html()]
    while more := re.search(r"offset=(\d+)\Z", parts[-1]):
        parts.append(agent.get_html(offset=int(more[1])))
    assert len(parts) > 1
    assert re.findall(r"item(\d+)", "".join(parts)) == [str(number) for number in range(2000)]


def test_passwords_stay_out_of_the_debug_tools(agent, show):
    show("""<input id=p type=password aria-label=Password onchange="setAttribute('value', value); console.log(value);
        fetch('/login?p=' + encodeURIComponent(value))">""")
    agent.fill({"Password": 'hunter&"two 2'})
    for reply in [agent.get_html(), agent.evaluate(code="$('p').value"), agent.page_log()]:
        assert "hunter" not in reply


def test_the_log_has_messages_errors_and_requests_of_all_frames(agent, site, show):
    frame = site.page("<script>console.warn('from the frame')</script>", other_site=True)
    redirect(site, "/old", "/missing")
    show(f"""<iframe src="{frame}"></iframe>
        <script>console.log('total', 7, {{a: 1}}, null, true); fetch('/old'); nope()</script>""")
    console, requests = agent.page_log(kind="console"), agent.page_log(kind="requests")
    for line in ["log: total 7 {a: 1} null true", "warning: from the frame", "uncaught: ReferenceError: nope"]:
        assert line in console
    for line in ["GET /old 302", "GET /missing 404", f"GET {frame} 200"]:
        assert line in requests
