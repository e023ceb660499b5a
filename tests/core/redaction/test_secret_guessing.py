"""No reply tells a right guess at a part of a secret from a wrong one.

Each test makes the same calls on two pages that differ only in which secret they hold. The guesses are parts of the
first secret, so they are right on one page and wrong on the other, and the replies must be the same.
"""

import itertools
import json
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tabyard.core.redaction.redactor import MASK
from tests.support.agent import serving
from tests.support.site import Site

pytestmark = [pytest.mark.long, pytest.mark.starts_first]

SECRETS = {"RIGHT": "hunter-Zp9mWb", "WRONG": "Kd7vQx-owl-4Tq-longer"}
PREFIXES = ["h", "hunter", "hunter-Zp9mW"]
GUESSES = [*PREFIXES, "Zp9mWb"]
RUNS = itertools.count()

PAGE = """<title>Key SECRET</title><!-- SECRET --><script>const key = "SECRET"</script>
<h1>Keys</h1><p id=plain>Key: SECRET</p><p id=split>Split <b>START</b><i>END</i> in two</p>
<p id=parted>Parted <b>START</b><span hidden>x</span><i>END</i></p><p>Wrapped START&#8203;END</p>
<p hidden id=unseen>SECRET</p>
<div id=host><template shadowrootmode=open><p title=SECRET>Deep SECRET</p></template></div>
<button>SECRET</button> <button aria-label="PADDINGSECRET"></button> <a href="/to/SECRET" class="key SECRET">Open</a>
<p lang=SECRET data-key=SECRET data-SECRET>Marked</p>
<label>Token <input name=token value=SECRET></label> <label>Notes <textarea>See SECRET</textarea></label>
<label>Account <select><option>None<option>SECRET<option>Main (SECRET)</select></label>
<fieldset><legend>Owner</legend><label><input type=radio name=owner>SECRET</label>
<label><input type=radio name=owner checked>Nobody</label></fieldset>
<table><tr><th>Name<th>Key<th>Action<tr><td>Ada<td>SECRET<td><button onclick="report('Ada')">Use</button>
<tr><td>Bo<td>none<td><button onclick="report('Bo')">Use</button></table>"""
FIELD = (
    "<label>Key <input id=key oninput=\"this.setAttribute('value', this.value); $('out').textContent = this.value\">"
)
FIELD += "</label><label>Guess <input></label><label>Password <input type=password></label><p id=out></p>"
BOXES = "<div>" + "".join(f"<input maxlength=6 aria-label='Box {n}'>" for n in range(1, 5)) + "</div>"


def server_on(engine, tmp_path_factory):
    with ExitStack() as stack:
        site = stack.enter_context(Site())
        secrets = json.dumps({name: {"value": value, "origins": [site.url]} for name, value in SECRETS.items()})
        flags = ["--tools", "+intent,debug", "--engine", engine, "--timeout", "90"]
        agent = stack.enter_context(serving(tmp_path_factory.mktemp(engine), *flags, TABYARD_SECRETS=secrets))
        yield SimpleNamespace(agent=agent, site=site)


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    yield from server_on("chromium", tmp_path_factory)


@pytest.fixture(scope="module")
def lite(tmp_path_factory):
    yield from server_on("lite", tmp_path_factory)


@pytest.fixture(params=["chromium", "lite"])
def yard(request):
    return request.getfixturevalue(request.param)


def said(agent, tool, arguments, session):
    result = agent.raw(tool, **arguments, session=session)
    return "\n".join(block.text for block in result.content if block.type == "text")


def holding(html, secret):
    parts = {"SECRET": secret, "START": secret[:6], "END": secret[6:], "PADDING": "x " * 36}
    for name, value in parts.items():
        html = html.replace(name, value)
    return html


def same_replies(yard, calls, html=PAGE, query=""):
    """The replies to the calls, once they have proved the same for both secrets. `%KEY%` names the page's secret."""
    agent, runs = yard.agent, []
    yard.site.reports.clear()
    for name, secret in SECRETS.items():
        # A session's refs count on after it is closed.
        session = f"run{next(RUNS)}"
        url = yard.site.page(holding(html, secret), "/keys") + holding(query, secret)
        replies = [agent.open(url, session=session)]
        for tool, arguments in calls:
            named = json.loads(json.dumps(arguments).replace("%KEY%", f"%{name}%"))
            replies.append(said(agent, tool, named, session).replace(f"%{name}%", "%KEY%"))
        agent.close_page(all=True, session=session)
        runs.append(replies)
    for call, right, wrong in zip([("open_page", {}), *calls], *runs, strict=True):
        assert right == wrong, call
    return runs[0][1:]


def awaited(selector, condition="visible"):
    return "wait_for", {"selector": selector, "condition": condition, "timeout_ms": 0}


def pressed(key, selector=""):
    return "interact", {"action": "press", "value": key, "selector": selector}


def typed(selector, text):
    return "type_text", {"selector": selector, "text": text}


def filled(selector, value):
    return "fill_form", {"fields": {selector: value}}


SELECTORS = {
    "text": ["text=GUESS", "text=Key: GUESS", "text=Split GUESS", "text=Parted GUESS", "text=Wrapped GUESS"],
    "name": ["GUESS", "Deep GUESS", "[data-key^='GUESS']"],
    "chain": ["GUESS >> Use", "Ada >> text=GUESS", "css=[value^='GUESS'] >> role=button"],
    "css": [
        "css=input[value^='GUESS']",
        "css=a[href*='/GUESS']",
        "css=[title^='GUESS']",
        "css=body:has([\\64 ata-key^='GUESS' i])",
        "css=[lang|='GUESS']",
        "css=p:lang(GUESS)",
    ],
    "xpath": [
        "xpath=//p[starts-with(., 'Key: GUESS')]",
        "xpath=//p[contains(., 'Split GUESS')]",
        "xpath=//p[starts-with(., 'Deep GUESS')]",
        "xpath=//b[starts-with(., 'GUESS')]",
        "xpath=//h1[starts-with(//*[@id='unseen'], 'GUESS')]",
        "xpath=//h1[//comment()[contains(., ' GUESS')]]",
        "xpath=//h1[//script[contains(., '\"GUESS')]]",
        "xpath=//input[starts-with(@value, 'GUESS')]",
        "xpath=//p[@*[starts-with(name(), 'data-GUESS')]]",
    ],
}


@pytest.mark.parametrize("kind", SELECTORS)
def test_a_selector_does_not_tell(yard, kind):
    same_replies(yard, [awaited(form.replace("GUESS", guess)) for form in SELECTORS[kind] for guess in GUESSES])


@pytest.mark.smoke
def test_a_script_that_tries_every_character_finds_none(yard):
    code = """
forms = ["text=Key: GUESS", "css=input[value^='GUESS']", "xpath=//b[starts-with(., 'GUESS')]", "GUESS >> Use"]
print([first for first in "dhKZ•" for form in forms if find(form.replace("GUESS", first))])
print([(each.name, each.text, each.value, each.row, each.url) for each in find("css=b, i, a, input, button")])
"""
    (reply,) = same_replies(yard, [("run", {"code": code})])
    assert "['•', '•', '•', '•']" in reply
    assert f"/to/{MASK}" in reply


def test_a_closed_shadow_root_is_read_beside_a_secret(chromium):
    html = "<p>SECRET</p><div><template shadowrootmode=closed><slot></slot> inside SECRET</template>Slotted</div>"
    assert f"inside {MASK}" in same_replies(chromium, [awaited("text=inside hunter"), ("snapshot", {})], html)[-1]


def test_the_length_is_not_told_by_a_selector(yard):
    lengths = range(len(SECRETS["RIGHT"]) - 1, len(SECRETS["RIGHT"]) + 2)
    same_replies(yard, [awaited(f"xpath=//button[string-length(.) = {length}]") for length in lengths])


def test_actions_and_their_errors_do_not_tell(yard):
    calls = [("click", {"selector": selector}) for selector in ("hunt", "text=hunt", "Use")]
    same_replies(yard, [*calls, *(awaited(guess, "text") for guess in GUESSES), awaited("hunter", "hidden")])


def test_ordinary_selectors_work_beside_a_secret(yard):
    selectors = [
        "css=input[name=token]",
        "css=input[type=radio]:checked",
        "css=#split > b",
        "css=a.key[href^='/to/']",
        f"css=[title='{MASK}']",
        "xpath=/html/body/p[starts-with(., 'Key: ')]",
        "css=p[title]",
        f"text=Key: {MASK}",
    ]
    use = ("click", {"selector": "xpath=//tr[td[1]='Bo']//button"})
    focus = [("click", {"selector": "Token"}), awaited("css=label:focus-within > input[name=token]:focus")]
    replies = same_replies(yard, [*map(awaited, selectors), use, *focus, awaited("css=input[")])
    assert [reply for reply in replies[:-1] if not (" is visible." in reply or "Clicked" in reply)] == []
    assert "is not valid css" in replies[-1]
    assert yard.site.reported(2) == ["Bo", "Bo"]


def test_the_masked_copy_loads_and_runs_nothing(yard):
    html = """<p id=a>SECRET</p><img src=/picture><iframe src=/frame></iframe><script src=/script></script><x-y></x-y>
    <link rel=stylesheet href=/sheet><script>report('ran');
    customElements.define('x-y', class extends HTMLElement { constructor() { super(); report('made') } })</script>"""
    agent, site = yard.agent, yard.site
    site.reports.clear()
    agent.open(site.page(holding(html, SECRETS["RIGHT"])))
    assert sorted(site.reported(2)) == ["made", "ran"]
    before = [len(site.hits(path)) for path in ("/frame", "/script", "/sheet")]
    for selector in ("css=p#a", "xpath=//p[@id='a']"):
        assert MASK in agent.get_text(selector=selector)
    agent.snapshot()
    agent.close_page(all=True)
    assert len(site.reports) == 2
    assert [len(site.hits(path)) for path in ("/frame", "/script", "/sheet")] == before


def test_searching_and_cutting_do_not_tell(yard):
    calls = [("snapshot", {"find": start + guess}) for guess in GUESSES for start in ("", "Split ", "Wrapped ")]
    calls += [("get_text", {"selector": "css=#plain", "offset": offset, "max_chars": 1}) for offset in range(4, 12)]
    calls += [("get_text", {"selector": f"css=#{line} > {part}"}) for line in ("split", "parted") for part in "bi"]
    calls += [("snapshot", {"urls": True}), ("snapshot", {"max_tokens": 100}), ("get_text", {"selector": "css=body"})]
    calls += [("extract_table", {"format": form}) for form in ("text", "json", "csv")]
    assert f"Ada,{MASK}" in same_replies(yard, calls, query="?key=SECRET")[-1]


def test_options_do_not_tell(yard):
    calls = [
        filled("Account", "hunt"),
        *(filled("Owner", guess) for guess in PREFIXES),
        filled("Account", f"Main ({MASK})"),
    ]
    assert same_replies(yard, calls)[-1].startswith("Filled 1 field")


def test_a_read_back_does_not_tell(chromium):
    html = "<label>Remark <input value=+SECRET oninput='this.value = this.defaultValue'></label>"
    replies = same_replies(chromium, [filled("Remark", guess) for guess in ("hunter", "Wb", "9mWb")], html)
    assert [reply for reply in replies if MASK not in reply] == []


def test_scrolling_to_text_does_not_tell(chromium):
    html = "<h1>Top</h1><div style='height: 900px'></div><p>Key SECRET</p>"
    url = chromium.site.url + "/keys"
    scroll = ("interact", {"action": "scroll", "value": "Key hunter"})
    fragment = [
        ("open_page", {"url": url + "?again#:~:text=hunter"}),
        ("interact", {"action": "scroll", "value": "up"}),
    ]
    assert "already at its top" in same_replies(chromium, [scroll, *fragment], html)[-1]


def test_tabs_do_not_tell(chromium):
    calls = [("open_page", {"url": chromium.site.page("<title>Other</title><p>Other"), "new_tab": True})]
    guesses = [start + guess for guess in PREFIXES for start in ("Key ", "key=")]
    calls += [("interact", {"action": "switch_tab", "value": value}) for value in (*guesses, "?key=")]
    assert same_replies(chromium, calls, query="?key=SECRET")[-1].startswith("Switched to tab 1")


def test_instructions_do_not_tell(chromium):
    calls = [("observe", {"instruction": f"the {guess} button"}) for guess in PREFIXES]
    calls += [("act", {"action": words}) for words in ("click hunter", "click Use in the row of hunter")]
    calls += [("act", {"action": "choose hunter in Account"}), ("extract", {"instruction": "the key hunter"})]
    for pattern in ("key=hun", "^hun"):
        properties = {name: {"type": "string", "pattern": pattern} for name in ("url", "key")}
        calls.append(("extract", {"instruction": "", "schema": {"type": "object", "properties": properties}}))
    replies = same_replies(chromium, calls, query="?key=SECRET")
    assert not [reply for reply in replies if reply.startswith("invalid_argument")]


def test_a_frame_of_another_site_does_not_tell(chromium):
    inner = chromium.site.page("<p id=out></p><script>out.append(out.title = location.hash)</script>", other_site=True)
    forms = ("text=#GUESS", "css=[title^='#GUESS']")
    calls = [awaited(form.replace("GUESS", guess)) for form in forms for guess in PREFIXES]
    replies = same_replies(chromium, [*calls, awaited(f"text=#{MASK}")], f"<iframe src='{inner}#SECRET'></iframe>")
    assert "is visible" in replies[-1]


def test_a_secret_that_comes_during_a_wait_does_not_tell(chromium):
    html = """<p id=out></p><script>let n = 0;
    setInterval(() => out.title = out.textContent = ++n % 2 ? 'Key ' + atob(btoa('START')) + 'END' : '', 20)</script>"""
    for secret in SECRETS.values():
        chromium.agent.open(chromium.site.page(holding(html, secret)))
        for selector in ("text=Key hunter", "css=[title^='Key hun']"):
            assert chromium.agent.error("wait_for", selector=selector, timeout_ms=700).startswith("timeout")
    chromium.agent.close_page(all=True)


@pytest.mark.smoke
def test_a_typed_secret_does_not_tell(yard):
    forms = ("text=GUESS", "css=#key[value^='GUESS']")
    calls = [awaited(form.replace("GUESS", guess)) for form in forms for guess in PREFIXES]
    same_replies(yard, [typed("Key", "%KEY%"), *calls, *(typed("Guess", guess) for guess in PREFIXES)], FIELD)


def test_a_password_that_overlaps_a_secret_does_not_tell(chromium):
    calls = [call for guess in PREFIXES for call in (typed("Password", f"?the-key={guess}"), ("snapshot", {}))]
    calls += [typed("Guess", "?the-key=hun"), ("page_log", {}), ("snapshot", {"urls": True})]
    replies = same_replies(chromium, calls, FIELD + "<p>?the-key=SECRET</p>", "?the-key=SECRET")
    assert f"?the-key={MASK}" in replies[-1]


def test_a_password_does_not_cut_into_a_secret_that_shows_for_a_moment(chromium):
    html = """<label>Password <input type=password></label><p>Your key: hun</p><p id=out role=alert></p>
    <button onclick="out.append('Your key: START' + 'END'); setTimeout(() => out.innerText = '', 150)">Show</button>"""
    chromium.agent.open(chromium.site.page(holding(html, SECRETS["RIGHT"])))
    chromium.agent.type("Password", "Your key: hun")
    assert "Zp9mWb" not in chromium.agent.click("Show")
    chromium.agent.close_page(all=True)


@pytest.mark.smoke
def test_keys_do_not_take_a_secret_apart(chromium):
    keys = ["Backspace", "Home", "Delete", "h", "Shift+ArrowRight", "h", "Control+a", "Backspace"]
    replies = same_replies(chromium, [typed("Key", "%KEY%"), *map(pressed, keys), typed("Key", "plain")], FIELD)
    refused = [key for key, reply in zip(keys, replies[1:], strict=False) if reply.startswith("blocked")]
    assert refused == ["Backspace", "Delete", "h", "h"]
    assert '= "plain"' in replies[-1]


def test_keys_do_not_choose_or_copy_by_a_secret(chromium):
    calls = [pressed("h", "Account"), ("interact", {"action": "double_click", "selector": "css=#split > b"})]
    replies = same_replies(chromium, [*calls, pressed("Control+c"), pressed("ArrowDown", "Account")])
    assert [reply.startswith("blocked") for reply in replies] == [True, False, True, False]


def test_a_guess_typed_over_one_box_of_a_secret_does_not_tell(chromium):
    agent, shown = chromium.agent, []
    for name in SECRETS:
        agent.open(chromium.site.page(BOXES), session=name)
        agent.type("Box 1", f"%{name}%", session=name)
        shown.append(agent.type("Box 1", "hunter", session=name))
        agent.close_page(all=True, session=name)
    assert [reply for reply in shown if f'"Box 1" = "hunter" e2 textbox "Box 2" = "{MASK}"' not in reply] == []


def test_a_password_that_the_agent_typed_is_not_matched_in_part(tmp_path, site):
    with serving(tmp_path) as agent:
        agent.open(site.page(FIELD.replace("id=key", "id=key type=password") + "<a href=/me>ada-1815</a>"))
        agent.type("Key", "ada-1815")
        for selector in ("text=ada", "css=#key[value^=a]", "xpath=//p[starts-with(., 'a')]"):
            assert agent.error("wait_for", selector=selector, timeout_ms=0).startswith("timeout"), selector
        agent.click("ada-1815")
        assert site.hits("/me")


def test_the_markup_of_a_password_field_does_not_tell_without_any_secret(tmp_path, site):
    with serving(tmp_path) as agent:
        agent.open(site.page("<input type=password value=hunter aria-label=Password><input value=hunter>"))
        for selector in ("css=[type=password][value^=h]", "xpath=//*[@type][@*[starts-with(., 'h')]]"):
            assert agent.error("wait_for", selector=selector, timeout_ms=0).startswith("timeout"), selector
        assert "is visible" in agent.wait_for(selector="css=input[value^=h]")
