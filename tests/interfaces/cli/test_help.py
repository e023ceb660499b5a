"""Help, the list of settings, and the progress bar. None of these needs a browser."""

import os
import re
import subprocess
from contextlib import suppress

import pytest

from tabyard.core.settings import Settings
from tabyard.interfaces.cli import LOCAL_COMMANDS
from tests.support.command_line import TABYARD, shell_in

pytestmark = pytest.mark.long

GROUPS = ("logins", "blocklist", "botauth")
WITHOUT_SETTINGS = (*GROUPS, "settings", "skill", "stop", "botauth keygen")
SUBCOMMANDS = ("logins import", "blocklist update", "botauth keygen")


@pytest.fixture
def shell(tmp_path):
    with shell_in(tmp_path) as shell:
        yield shell


@pytest.mark.parametrize("command", [*LOCAL_COMMANDS, *SUBCOMMANDS, "click", "type-text"])
def test_help_is_short_and_says_where_the_settings_are(shell, command):
    shown = shell.ok(*command.split(), "-h")
    assert shown.startswith(f"Usage: tabyard {command} ")
    assert len(shown.splitlines()) < 40
    assert ("`tabyard settings`" in shown) == (command not in WITHOUT_SETTINGS)
    assert list(shell.runtime.iterdir()) == []


@pytest.mark.parametrize("words", ["click e7", "snapshot --find total", "fetch --text"])
def test_both_spellings_work_after_other_words(shell, words):
    assert shell.ok(*words.split(), "-h") == shell.ok(words.split()[0], "--help")


@pytest.mark.smoke
def test_every_setting_is_listed_in_order(shell):
    listed = re.findall(r"^  --([a-z-]+)", shell.ok("settings"), re.MULTILINE)
    assert listed == [name.replace("_", "-") for name in Settings.model_fields]


def test_a_terminal_gets_a_bar_and_the_failures(shell):
    (shell.directory / "list.txt").write_text("htps:/one.example/x\nhttps://two.example/a b\n")
    screen, terminal = os.openpty()
    command = [TABYARD, "fetch", "--from", "list.txt", "--out", "pages"]
    done = subprocess.run(command, cwd=shell.directory, env=shell.environment, stdout=subprocess.PIPE, stderr=terminal)
    os.close(terminal)
    shown = b""
    # Linux reports the end of a terminal's output as an error.
    with os.fdopen(screen, "rb", buffering=0) as output, suppress(OSError):
        while piece := output.read(4096):
            shown += piece
    assert b"2 failed" in done.stdout
    assert re.search(rb"(?s)0/2 +\[-+\].*not a web address.*has a space.*2/2 +\[#+\]", shown)
