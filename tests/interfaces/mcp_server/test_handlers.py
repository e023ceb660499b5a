"""What an MCP client is told, and how wrong calls are answered."""

import json

import jsonschema
import pytest

from tests.support.agent import serving
from tests.support.tokens import count_tokens

CORE = {
    "open_page": ["url", "viewport", "privacy_mode", "engine", "new_tab"],
    "snapshot": ["selector", "find", "cursor", "max_tokens", "urls"],
    "get_text": ["selector", "max_chars", "offset"],
    "click": ["selector", "modifiers"],
    "type_text": ["selector", "text", "submit"],
    "fill_form": ["fields", "submit_button"],
    "interact": ["action", "selector", "value"],
    "wait_for": ["selector", "condition", "timeout_ms"],
    "extract_table": ["selector", "headers", "offset", "format", "all_pages", "file", "urls"],
    "screenshot": ["full_page", "format", "selector", "marks", "compare"],
    "session_state": ["scope", "operation", "name"],
    "close_page": ["all"],
    "run": ["code"],
}
DEBUG = {
    "check_page": [],
    "get_html": ["selector", "offset"],
    "evaluate": ["code"],
    "page_log": ["kind", "find", "bodies", "new", "file"],
}
DEBUG["emulate"] = [
    "color_scheme",
    "reduced_motion",
    "locale",
    "timezone",
    "geolocation",
    "offline",
    "permissions",
    "network",
]
DEBUG["mock"] = ["url", "status", "body", "method", "headers", "delay_ms", "fail", "remove"]
INTENT = {
    "navigate": ["url"],
    "act": ["action", "variables"],
    "observe": ["instruction"],
    "extract": ["instruction", "schema", "offset"],
}


def listed(agent):
    return {tool.name: tool for tool in agent.portal.call(agent.client.list_tools).tools}


def test_tools_have_exactly_the_documented_arguments(agent):
    found = {
        name: sorted(tool.input_schema["properties"], key="session".__eq__) for name, tool in listed(agent).items()
    }
    assert found == {name: [*arguments, "session"] for name, arguments in (CORE | DEBUG | INTENT).items()}


def test_only_tools_that_change_nothing_are_read_only(agent):
    read_only = {name for name, tool in listed(agent).items() if tool.annotations.read_only_hint}
    in_core = {"snapshot", "get_text", "wait_for", "screenshot"}
    assert read_only == in_core | {"check_page", "get_html", "page_log", "observe"}
    # They click when they are asked for all pages.
    assert [listed(agent)[name].annotations.destructive_hint for name in ("extract_table", "extract")] == [False, False]
    assert not any(tool.annotations.idempotent_hint for tool in listed(agent).values())


@pytest.mark.needs("node-modules")
@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_default_list_is_the_core_set_and_is_small(tmp_path, site, mode):
    with serving(tmp_path, mode=mode) as agent:
        tools = listed(agent)
        assert set(tools) == set(CORE)
        sent = [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools.values()]
        assert count_tokens(json.dumps(sent, separators=(",", ":"))) < 1800
        assert 0 < count_tokens(agent.client.instructions) <= 120
        assert "--tools +debug" in agent.error("evaluate", code="1")
        result = agent.raw("open_page", url=site.page("<h1>Hello</h1>"))
        assert "# Hello" in result.content[0].text
        assert result.structured_content is None


@pytest.mark.parametrize(
    ("tool", "arguments", "named"),
    [
        ("snapshot", {"max_tokens": 10_001}, "max_tokens"),
        ("get_text", {"max_chars": 16_001}, "max_chars"),
        ("get_text", {"offset": -1}, "offset"),
        ("type_text", {"selector": "a", "text": "x" * 100_001}, "text"),
        ("wait_for", {"selector": "a", "timeout_ms": 60_001}, "timeout_ms"),
        ("interact", {"action": "tap"}, "'hover'"),
        ("open_page", {"url": "localhost", "viewport": "huge"}, "viewport"),
        ("open_page", {"url": "localhost", "engine": "gecko"}, "chromium"),
        ("fill_form", {"fields": {"Name": {"first": "Ada"}}}, "fields"),
        ("click", {}, "selector is missing"),
    ],
)
def test_the_schema_and_the_server_refuse_the_same_arguments(agent, show, tool, arguments, named):
    show("<p>Still here</p>")
    assert not jsonschema.Draft202012Validator(listed(agent)[tool].input_schema).is_valid(arguments)
    error = agent.error(tool, **arguments)
    assert error.startswith("invalid_argument: ")
    assert named in error
    assert "Still here" in agent.snapshot()


def test_unknown_names_are_answered_with_the_known_ones(agent):
    assert "ref is not an argument. click takes: selector, session, modifiers" in agent.error(
        "click", selector="a", ref="e1"
    )
    assert "open_page" in agent.error("browser_navigate")


def test_null_stands_for_an_argument_left_out(agent, show):
    show("<p>Hello</p>")
    assert "Hello" in agent.snapshot(selector=None, max_tokens=None, session=None)


def test_a_missing_browser_is_named_with_the_next_step(tmp_path, site):
    with serving(tmp_path, "--browser", str(tmp_path / "chrome")) as agent:
        assert agent.error("open_page", url=site.url).startswith(f"browser_unavailable: {tmp_path / 'chrome'} is not")
        assert agent.close_page() == "Nothing was open."
    with serving(tmp_path, PATH=str(tmp_path)) as agent:
        assert "Run `tabyard install`" in agent.error("open_page", url=site.url)


@pytest.mark.long
def test_a_browser_that_exits_is_quoted(tmp_path, site):
    program = tmp_path / "broken"
    program.write_text("#!/bin/sh\necho 'libnss3.so: error while loading shared libraries' >&2\nexit 127\n")
    program.chmod(0o755)
    for transport in ("pipe", "websocket"):
        with serving(tmp_path, "--browser", str(program), "--cdp-transport", transport) as agent:
            error = agent.error("open_page", url=site.url)
            assert "libnss3.so" in error
            assert "tabyard install" in error
