"""`doctor`, `config` and `demo`."""

import asyncio
import json
import re
import shlex
import tomllib
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from tabyard.interfaces.cli.commands.demo.shop import PASSWORD, USER, Shop
from tests.support.browser_mirror import good_archive, publish
from tests.support.command_line import shell_in

pytestmark = pytest.mark.long


@pytest.fixture
def shell(tmp_path):
    with shell_in(tmp_path) as shell:
        yield shell


def problems(shell, *flags, **variables):
    done = shell.run("doctor", *flags, **variables)
    assert done.returncode == 1
    return dict(re.findall(r"^problem +(\w+) +(.*)", done.stdout, re.MULTILINE))


@pytest.mark.smoke
def test_doctor_says_what_it_found(shell):
    report = shell.ok("doctor", "--sandbox", "none")
    assert re.search(r"^ok +Launch +\w+/\d+\.[\d.]+ started", report, re.MULTILINE)
    assert re.search(r"^note +Sandbox +none", report, re.MULTILINE)
    assert str(shell.home / "data/downloads") in report
    assert str(shell.home / "config/tabyard/tabyard.toml") in report


def test_doctor_says_how_to_mend(shell):
    assert "`tabyard install`" in problems(shell, PATH=shell.directory)["Browser"]
    broken = shell.directory / "broken"
    broken.write_text("#!/bin/sh\necho 'error while loading shared libraries: libnss3.so' >&2\n")
    broken.chmod(0o755)
    found = problems(shell, "--browser", broken, "--downloads", broken / "inside")
    assert list(found) == ["Downloads", "Launch"]
    assert "libnss3.so" in found["Launch"]
    assert "change --downloads" in found["Downloads"]
    (shell.directory / "bad.toml").write_text("timout = 5")
    assert "Did you mean timeout?" in problems(shell, "--config", "bad.toml")["Settings"]


def command_in(client, entry):
    if client == "claude-code":
        words = shlex.split(entry)
        assert words[:9] == ["claude", "mcp", "add", "--scope", "user", "--transport", "stdio", "tabyard", "--"]
        return words[9:]
    if client == "codex":
        server = tomllib.loads(entry)["mcp_servers"]["tabyard"]
    else:
        server = json.loads(entry)["servers" if client == "vscode" else "mcpServers"]["tabyard"]
    return [server["command"], *server["args"]]


WHERE = {
    "claude-code": "Run this",
    "claude-desktop": "claude_desktop_config.json",
    "cursor": ".cursor/mcp.json",
    "vscode": ".vscode/mcp.json",
    "codex": ".codex/config.toml",
}


def test_each_client_can_start_the_printed_entry(shell, site):
    odd = 'Zoë\'s "$files" \\ 🦊'
    (shell.directory / "own.toml").write_text('locale = "de-DE"')
    flags = ["--tools", "+debug", "--no-privacy", "--config", "own.toml", "--downloads", odd]
    commands = {}
    for client, where in WHERE.items():
        done = shell.run("config", client, *flags)
        commands[client] = command_in(client, done.stdout)
        assert where in done.stderr
    # All hold the same command, so one start serves for all.
    assert commands == dict.fromkeys(WHERE, commands["codex"])
    program, *arguments = commands["codex"]
    assert Path(program).is_absolute()
    assert "--no-privacy" in arguments

    async def use():
        server = StdioServerParameters(command=program, args=arguments, env=shell.environment, cwd=shell.home)
        async with Client(server) as mcp:
            await mcp.call_tool("open_page", {"url": site.page("<title>Hello</title>Hello")})
            await mcp.call_tool("screenshot", {"format": "pdf"})
            return (await mcp.call_tool("evaluate", {"code": "navigator.language"})).content[0].text

    assert '"de-DE"' in asyncio.run(use())
    assert (shell.directory / odd / "Hello.pdf").is_file()


def test_an_entry_passes_on_the_proxy_and_the_display_and_no_key(shell):
    variables = {
        "https_proxy": "http://proxy.test:3128",
        "http_proxy": "http://ada:hunter2@proxy.test",
        "DISPLAY": ":7",
    }
    cursor = shell.run("config", "cursor", "--headed", **variables)
    passed = json.loads(cursor.stdout)["mcpServers"]["tabyard"]["env"]
    assert (passed["https_proxy"], passed["DISPLAY"]) == ("http://proxy.test:3128", "${env:DISPLAY}")
    assert re.search("Not carried over: .*http_proxy", cursor.stderr)
    codex = shell.run("config", "codex", BROWSERBASE_API_KEY="hunter2", **variables)
    names = tomllib.loads(codex.stdout)["mcp_servers"]["tabyard"]["env_vars"]
    assert {*variables, "XAUTHORITY", "BROWSERBASE_API_KEY", "TABYARD_DATA_DIR"} <= set(names)
    assert "default_tools_approval_mode" in codex.stderr
    assert "hunter2" not in cursor.stdout + cursor.stderr + codex.stdout + codex.stderr


def test_config_refuses_what_would_not_start(shell):
    assert "claude-desktop" in shell.fails(2, "config", "notepad")
    assert "no tool set 'nope'" in shell.fails(2, "config", "codex", "--tools", "nope")


def test_demo(shell):
    printed = shell.ok("demo")
    calls = re.findall(r"^> (\w+) ", printed, re.MULTILINE)
    assert calls == ["open_page", "fill_form", "click", "fill_form", "extract_table", "close_page"]
    assert "Order 1003 was placed." in printed
    assert "The shop's own records agree: 3 orders" in printed


def test_demo_without_a_browser(shell):
    done = shell.run("demo", PATH=shell.directory)
    assert done.returncode == 1
    assert re.fullmatch(r"browser_unavailable: .*`tabyard install`.*\n", done.stderr)


def test_demo_downloads_a_browser(shell, site):
    mirror = publish(site, good_archive())
    done = shell.run("demo", "--auto-install", "--browser-mirror", mirror, PATH=shell.directory)
    assert "Downloading the browser" in done.stderr
    assert "The shop's own records agree" in done.stdout


def test_the_shop_checks_logins_and_escapes_text(agent):
    with Shop() as shop:
        agent.open(shop.url + "new")
        assert "Wrong user name or password" in agent.fill({"User name": USER, "Password": "guess"}, "Log in")
        agent.fill({"User name": USER, "Password": PASSWORD}, "Log in")
        agent.click("New order")
        agent.fill({"Customer": "<b>$rows</b> & Co"}, "Place order")
        assert json.loads(agent.extract_table(format="json"))["rows"][-1]["Customer"] == "<b>$rows</b> & Co"


@pytest.mark.smoke
def test_a_mistyped_rule_stops_the_server(tmp_path):
    config = tmp_path / "tabyard.toml"
    config.write_text('deny_host = ["a.test"]')
    with shell_in(tmp_path) as shell:
        assert "Did you mean deny_hosts?" in shell.fails(2, "serve", "--config", config)
