"""A `%NAME%` for which no secret is set is refused before anything is typed. Other text with per cent signs types."""

import json
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.support.agent import ref_of, serving

FORM = """<form action=/in oninput="report('typed')"><label>User <input name=user></label>
    <label>Magic word <input name=word type=password></label><label>Note <input name=note></label>
    <input type=search name=term aria-label=Customer><button>Log in</button></form>"""
FLOW = """version: 1
name: log_in
variables: {word: {}}
steps:
  - {do: open, value: URL}
  - {do: fill, element: {role: textbox, name: User}, value: ada}
  - {do: fill, element: {role: textbox, name: Magic word}, value: '{{word}}'}
  - {do: click, element: {role: button, name: Log in}}
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    secret = {"value": "dummy-value-1", "origins": ["https://shop.test"]}
    secrets = json.dumps({"SHOP": secret, "THEIRS": secret | {"callers": ["https://login.test#bo"]}})
    with serving(tmp_path_factory.mktemp("home"), "--tools", "+intent,flows", TABYARD_SECRETS=secrets) as agent:
        yield agent


@pytest.fixture
def agent(server):
    yield server
    server.close_page(all=True)


def sent(agent, site):
    agent.click("Log in")
    return dict(parse_qsl(urlsplit(site.hits("/in")[-1].path).query))


def test_an_unset_secret_is_refused_before_anything_is_typed(agent, site):
    word = ref_of(agent.open(url := site.page(FORM)), "Magic word")
    (agent.data / "flows").mkdir(exist_ok=True)
    (agent.data / "flows/log_in.yaml").write_text(FLOW.replace("URL", url))
    errors = [
        agent.error("fill_form", fields={"User": "ada", "Magic word": "%SHOP_PASSWORD%"}, submit_button="Log in"),
        agent.error("fill_form", fields={"User": "ada", word: "%bank%"}, submit_button="Log in"),
        agent.error("fill_form", fields={"Note": "hi", "User": "%SHOP_USER%"}),
        agent.error("type_text", selector="Magic word", text="%THEIRS%", submit=True),
        agent.error("type_text", selector="Note", text="%shop%"),
        agent.error("act", action="type ada into User, type %BANK% into Magic word, then click Log in"),
        agent.error("act", action="type ada into User, type {{w}} into Magic word", variables={"w": "%BANK%"}),
        agent.error("log_in", word="%BANK%"),
    ]
    for error in errors:
        assert error.startswith("invalid_argument: no secret %") and "You have %SHOP%. " in error, error
    assert "TABYARD_SECRET_SHOP_PASSWORD and TABYARD_ORIGINS_SHOP_PASSWORD" in errors[0]
    assert (site.hits("/in"), site.reports) == ([], [])
    assert sent(agent, site) == {}


@pytest.mark.parametrize(
    ("field", "text", "wanted"),
    [
        ("Note", "100%", {"note": "100%"}),
        ("Note", "%20%", {"note": "%20%"}),
        ("Note", "%foo%", {"note": "%foo%"}),
        ("Customer", "%SMITH%", {"term": "%SMITH%"}),
        ("Note", "\\%APPDATA%", {"note": "%APPDATA%"}),
        ("Note", "\\%SHOP%", {"note": "%SHOP%"}),
        ("Magic word", "50%off%", {"word": "50%off%"}),
    ],
)
def test_other_text_with_per_cent_signs_is_typed(agent, site, field, text, wanted):
    agent.open(site.page(FORM))
    agent.fill({field: text})
    assert sent(agent, site) == wanted
