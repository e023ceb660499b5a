"""`select_text` and `insert_text`."""

import pytest

from tests.support.agent import serving
from tests.support.site import Site

TEXT = "The red mug and the blue jug"
SEND = "<button onclick=\"report($('f').value ?? $('f').innerText)\">Send</button>"
FIELDS = {
    "input": f"<label>Note <input id=f size=40 value='{TEXT}'></label>",
    "textarea": f"<label>Note <textarea id=f>{TEXT}</textarea></label>",
    "editor": "<div id=f contenteditable role=textbox aria-label=Note>The r<b>ed m</b>ug and the blue jug</div>",
}
SECRET = "vault-key-7Q2x9"


def sent(agent, site):
    agent.click("Send")
    return site.reported()[-1].replace("\xa0", " ")


@pytest.mark.parametrize("framed", [False, True], ids=["top", "frame"])
@pytest.mark.parametrize("kind", FIELDS)
def test_a_phrase_is_replaced(agent, site, show, kind, framed):
    html = FIELDS[kind] + SEND
    show(f'<iframe src="{site.page(html, other_site=True)}"></iframe>' if framed else html)
    assert 'Selected "red mug"' in agent.do("select_text", "Note", "red mug")
    agent.do("insert_text", value="green cup")
    agent.do("insert_text", "Note", ",")
    assert sent(agent, site) == "The green cup, and the blue jug"


@pytest.mark.parametrize("kind", FIELDS)
def test_a_field_that_has_no_caret_yet_is_added_to(agent, site, show, kind):
    show(FIELDS[kind] + SEND)
    agent.do("insert_text", "Note", ", washed")
    assert sent(agent, site) == f"{TEXT}, washed"


def test_an_editor_that_is_a_whole_frame(agent, site, show):
    show("""<iframe id=e title=Letter srcdoc="<body contenteditable><p>Dear Sir,</p><p>Thanks</p>"></iframe>
        <button onclick="report($('e').contentDocument.body.innerHTML)">Send</button>""")
    agent.do("select_text", "css=iframe", "Sir")
    agent.do("insert_text", "css=iframe", "Ada")
    assert sent(agent, site) == "<p>Dear Ada,</p><p>Thanks</p>"


def test_a_part_of_an_email_address(agent, site, show):
    show("<input id=f type=email aria-label=Email value=ada@old.example>" + SEND)
    agent.do("select_text", "Email", "old")
    agent.do("insert_text", value="new")
    assert sent(agent, site) == "ada@new.example"


def test_the_pages_own_text_is_selected(agent, site, show):
    show("<p>A fine <i>old</i> house</p><p hidden>fine old</p><button onclick='report(getSelection())'>Send</button>")
    agent.do("select_text", value="fine old")
    assert sent(agent, site) == "fine old"


def test_a_phrase_that_stands_twice_needs_the_words_around_it(agent, site, show):
    show("<textarea id=f aria-label=Note>one cat, two cat, a catalogue</textarea>" + SEND)
    refusal = agent.error("interact", action="select_text", selector="Note", value="cat")
    assert refusal.startswith("ambiguous") and "2 times" in refusal
    assert agent.error("interact", action="select_text", selector="Note", value="dog").startswith("not_found")
    agent.do("select_text", "Note", "two cat >> cat")
    agent.do("insert_text", value="dogs")
    assert sent(agent, site) == "one cat, two dogs, a catalogue"


@pytest.mark.parametrize(
    ("html", "selector", "code"),
    [
        ("<input aria-label=Note readonly value=a>", "Note", "read_only"),
        ("<input aria-label=Note maxlength=2 value=ab>", "Note", "not_kept"),
        ("<button>Note</button>", "Note", "invalid_argument"),
        ("<input aria-label=Note>", "", "not_found"),
    ],
)
def test_text_that_goes_nowhere_is_an_error(agent, show, html, selector, code):
    show(html)
    assert agent.error("interact", action="insert_text", selector=selector, value="more").startswith(code)


def test_the_audit_log_keeps_ordinary_text_and_no_password(agent, show):
    show("<input aria-label=Note><input type=password aria-label=Password>")
    agent.do("insert_text", "Note", "plain words")
    agent.interact(action="insert_text", value="further words")
    agent.do("insert_text", "Password", "correct-horse-9")
    log = (agent.data / "audit" / "audit.jsonl").read_text()
    assert "plain words" in log and "further words" in log and "horse" not in log


@pytest.fixture(scope="module")
def vault(tmp_path_factory):
    with Site() as site:
        secrets = {"TABYARD_SECRET_KEY": SECRET, "TABYARD_ORIGINS_KEY": site.url}
        with serving(tmp_path_factory.mktemp("vault"), **secrets) as agent:
            yield agent, site


def test_a_secret_is_inserted_whole_and_stays_whole(vault):
    agent, site = vault
    agent.open(site.page("<textarea id=f aria-label=Config>key: TODO;</textarea>" + SEND))
    agent.do("select_text", "Config", "TODO")
    replies = [agent.do("insert_text", value="%KEY%"), agent.snapshot()]
    for guess in ("vault", "wrong"):
        assert agent.error("interact", action="select_text", selector="Config", value=guess).startswith("blocked")
    refusal = agent.error("interact", action="press", selector="Config", value="ArrowLeft ArrowLeft Backspace")
    assert refusal.startswith("blocked") and "after 2 keys" in refusal
    assert agent.error("interact", action="insert_text", value="x").startswith("blocked")
    assert sent(agent, site) == f"key: {SECRET};"
    assert "7Q2x9" not in "".join(replies) + (agent.data / "audit" / "audit.jsonl").read_text()


def test_a_secret_is_not_inserted_on_another_origin(vault):
    agent, site = vault
    agent.open(site.page("<input aria-label=Config>", other_site=True))
    assert agent.error("interact", action="insert_text", selector="Config", value="%KEY%").startswith("blocked")


def test_a_part_of_a_secret_on_the_page_is_not_found(vault):
    agent, site = vault
    agent.open(site.page(f"<p>Your key is {SECRET}</p>"))
    assert agent.error("interact", action="select_text", value="vault-key").startswith("not_found")


def test_a_button_that_copies_a_part_of_a_secret_does_not_show_it(vault):
    agent, site = vault
    agent.open(
        site.page("""<input id=f aria-label=Config><button onclick="const {value, selectionStart: from} = $('f');
        navigator.clipboard.writeText(value.slice(from))">Copy</button>""")
    )
    agent.do("insert_text", "Config", "%KEY%")
    agent.do("press", value=" ".join(["Shift+ArrowLeft"] * 5))
    reply = agent.click("Copy")
    assert "part of a secret" in reply and "7Q2x9" not in reply


@pytest.mark.parametrize("phrase", [" ", " >> absent"])
def test_a_phrase_that_starts_with_no_words_is_not_found_in_an_editor(agent, show, phrase):
    show("<div contenteditable aria-label=Note>Hello</div>")
    assert agent.error("interact", action="select_text", selector="Note", value=phrase).startswith("not_found")
