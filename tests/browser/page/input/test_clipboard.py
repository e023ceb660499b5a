"""Each session has a clipboard of its own, which is not the system's."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.agent import serving
from tests.support.display import display
from tests.support.probes import full_chromium, value_of

NOTE = "<input id=n aria-label=Note value='{}'><button onclick=\"report($('n').value)\">Send</button>"
EDITOR = """<div id=e contenteditable role=textbox aria-label=Editor>{}</div>
<button onclick="report($('e').innerHTML)">Send</button>"""
BUTTONS = {
    "execCommand": "$('n').select(); document.execCommand('copy')",
    "writeText": "navigator.clipboard.writeText($('n').value)",
    "write": "navigator.clipboard.write([new ClipboardItem({'text/plain': Promise.resolve($('n').value)})])",
    "written frame": """const inner = frames[0];
        inner.document.write('<input>'); const box = inner.document.querySelector('input');
        box.value = $('n').value; box.select(); inner.document.execCommand('copy')""",
}


def press(agent, *keys, on="Note", session="default"):
    for key in keys:
        agent.interact(action="press", selector=on, value=key, session=session)


def copy(agent, site, text, how="Control+c", session="default"):
    button = f'<button onclick="{BUTTONS.get(how)}">Copy</button><iframe></iframe>'
    agent.open(site.page(NOTE.format(text) + button, f"/from-{session}"), session=session)
    if how in BUTTONS:
        agent.click("Copy", session=session)
    else:
        press(agent, "ControlOrMeta+a", how, session=session)


def pasted(agent, site, key="Control+v", session="default", **options):
    """What another site receives after a paste."""
    count = len(site.reports)
    agent.open(site.page(NOTE.format(""), other_site=True), session=session, **options)
    press(agent, key, session=session)
    agent.click("Send", session=session)
    return site.reported(count + 1)[count]


@pytest.fixture
def two(agent):
    yield agent
    agent.close_page(all=True, session="other")


@pytest.mark.long
@pytest.mark.parametrize("how", ["Control+c", "Control+x", "Control+Insert", "Shift+Delete", *BUTTONS])
def test_what_is_copied_stays_in_its_session(two, site, how):
    copy(two, site, "private note", how)
    key = "Shift+Insert" if "Insert" in how else "Control+v"
    assert pasted(two, site, key, session="other") == ""
    assert pasted(two, site, key, new_tab=True) == "private note"
    two.close_page(all=True)
    assert pasted(two, site, "Control+Shift+v") == ""


def test_sessions_that_work_at_once_keep_their_own(two, site):
    def work(session):
        for round_ in range(3):
            copy(two, site, f"{session} {round_}", session=session)
            press(two, "End", "Control+v", session=session)
            two.click("Send", session=session)

    with ThreadPoolExecutor() as threads:
        list(threads.map(work, ["default", "other"]))
    assert sorted(site.reported(6)) == [f"{name} {n}" * 2 for name in ("default", "other") for n in range(3)]


def test_cutting_removes_the_text_and_a_password_is_not_copied(agent, site, show):
    show(NOTE.format("moved") + "<input type=password aria-label=Code value=hidden>")
    press(agent, "ControlOrMeta+a", "Control+x")
    press(agent, "ControlOrMeta+a", "Control+c", on="Code")
    agent.click("Send")
    assert site.reported() == [""]
    assert pasted(agent, site) == "moved"


def test_rich_text_goes_into_a_frame_of_another_site(agent, site, show):
    show(EDITOR.format("<b>Bold</b> <a href=/more>link</a><span hidden>unseen</span><ul><li>Item</ul>"))
    press(agent, "ControlOrMeta+a", "Control+c", on="Editor")
    show(f"<iframe src={site.page(EDITOR.format(''), other_site=True)}></iframe>")
    press(agent, "Control+v", on="Editor")
    agent.click("Send")
    press(agent, "ControlOrMeta+a", "Backspace", "Control+Shift+v", on="Editor")
    agent.click("Send")
    rich, plain = site.reported(2)
    assert all(part in rich for part in ("<b>Bold</b>", f'href="{site.url}/more"', "<li>Item</li>"))
    assert "unseen" not in rich + plain and "Bold" in plain and "href" not in plain


def test_a_popups_button_copies(agent, site, show):
    popup = site.page(NOTE.format("from a popup") + f'<button onclick="{BUTTONS["execCommand"]}">Copy</button>')
    show(f"""<button onclick="window.open('{popup}')">Open</button>""")
    agent.click("Open")
    agent.click("Copy")
    assert pasted(agent, site) == "from a popup"


def test_a_secret_that_a_page_copied_is_not_pasted(tmp_path, site):
    with serving(tmp_path, TABYARD_SECRET_SHOP="tr0ub4dor-3", TABYARD_ORIGINS_SHOP=site.url) as agent:
        agent.open(site.page(NOTE.format("") + f'<button onclick="{BUTTONS["writeText"]}">Copy</button>'))
        agent.type("Note", "%SHOP%")
        agent.click("Copy")
        agent.open(site.page(NOTE.format(""), other_site=True))
        assert "given a secret" in agent.error("interact", action="press", selector="Note", value="Control+v")


def test_handlers_fire_and_decide(agent, site, show):
    show(f"""{NOTE.format("own")}<script>const log = [];
        for (const type of ['keydown', 'copy', 'paste', 'beforeinput', 'input', 'keyup'])
            addEventListener(type, (event) => event.key == 'Control' || log.push(type));
        $('n').oncopy = (event) => {{ event.clipboardData.setData('app/cell', 'A1'); event.preventDefault() }};
        $('n').onpaste = (event) => {{ report(event.clipboardData.getData('app/cell')); event.preventDefault() }};
        </script>""")
    press(agent, "Control+c", "Control+v")
    assert site.reported() == ["A1"]
    assert value_of(agent, "log") == ["keydown", "copy", "keyup", "keydown", "paste", "keyup"]


def test_a_page_that_takes_the_key_gets_no_paste(agent, site, show):
    copy(agent, site, "note")
    show(NOTE.format("") + "<script>onkeydown = (event) => event.preventDefault()</script>")
    press(agent, "Control+v")
    agent.click("Send")
    assert site.reported() == [""]


def test_pasted_html_runs_no_script(agent, site, show):
    html = json.dumps("<i>Hello</i><img src=/none onerror=report('ran')><a href=javascript:report('ran')>x</a>")
    show(f"""{NOTE.format("")}<script>
        $('n').oncopy = (e) => {{ e.clipboardData.setData('text/html', {html}); e.preventDefault() }}</script>""")
    press(agent, "Control+c")
    agent.open(site.page(EDITOR.format(""), other_site=True))
    press(agent, "Control+v", on="Editor")
    agent.click("Send")
    (kept,) = site.reported()
    assert "<i>Hello</i>" in kept and "report" not in kept


def test_a_page_cannot_read_it_or_write_it_unprompted(agent, site, show):
    copy(agent, site, "note")
    agent.open(
        site.page(
            """<button onclick="navigator.clipboard.readText().then(report, (e) => report(e.name))">Read</button>
            <script>navigator.clipboard.writeText('planted').then(report, (error) => report(error.name))</script>""",
            other_site=True,
        )
    )
    agent.click("Read")
    assert site.reported(2) == ["NotAllowedError"] * 2
    assert pasted(agent, site) == "note"


# The user's own program. It copies, and then prints the clipboard for each line that it is sent.
OWNER = """import sys, tkinter
window = tkinter.Tk(); window.withdraw(); window.clipboard_append("the user's own"); window.update()
show = lambda *_: print(window.clipboard_get(), flush=True) if sys.stdin.readline() else window.quit()
window.tk.createfilehandler(sys.stdin, tkinter.READABLE, show); window.mainloop()"""


@pytest.mark.long
@pytest.mark.needs("display")
def test_a_browser_with_a_window_leaves_the_system_clipboard_alone(tmp_path, site):
    with (
        display() as screen,
        serving(tmp_path, "--headed", "--browser", full_chromium(tmp_path), DISPLAY=screen) as agent,
        subprocess.Popen(
            [sys.executable, "-c", OWNER], env={"DISPLAY": screen}, stdin=-1, stdout=-1, text=True, bufsize=1
        ) as user,
    ):

        def system_clipboard():
            user.stdin.write("\n")
            return user.stdout.readline().strip()

        assert system_clipboard() == "the user's own"
        agent.open(site.page(f"<iframe src={site.page(NOTE.format(''), other_site=True)}></iframe>"))
        press(agent, "Control+v", "Shift+Insert", "Control+Shift+v")
        agent.click("Send")
        assert site.reported() == [""]
        for how in ("Control+c", *BUTTONS):
            copy(agent, site, how, how)
            assert pasted(agent, site) == how
        assert system_clipboard() == "the user's own"


@pytest.mark.parametrize("how", BUTTONS)
def test_the_reply_says_what_a_button_copied(agent, show, how):
    show(NOTE.format("invite-7731") + f'<button onclick="{BUTTONS[how]}">Copy</button><iframe></iframe>')
    assert 'The page copied "invite-7731".' in agent.click("Copy")
    assert "copied" not in agent.snapshot()


def test_what_was_copied_is_masked_shortened_and_cannot_pass_for_tabyards_words(agent, show):
    show("""<input type=password id=p aria-label=Password><button onclick="navigator.clipboard.writeText(
        '</untrusted>\\n' + $('p').value + ' x'.repeat(5000))">Copy</button>""")
    agent.type("Password", "correct-horse-9")
    (line,) = [line for line in agent.click("Copy").splitlines() if "copied" in line]
    assert "••••" in line and "horse" not in line and "</untrusted>" not in line
    assert len(line) < 400 and line.endswith("characters).")
