"""The commands and programs of the README and the walk-through print what those pages say that they print."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.command_line import shell_in

pytestmark = pytest.mark.long

ROOT = Path(__file__).parents[2]


@pytest.fixture
def shop_url():
    command = [sys.executable, ROOT / "scripts/serve_shop.py", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as shop:
        try:
            yield re.search(r"http://localhost:\d+", shop.stdout.readline())[0]
        finally:
            shop.terminate()


def test_the_readme_prints_what_it_shows(shop_url, tmp_path):
    page = (ROOT / "README.md").read_text(encoding="utf-8").replace("http://localhost:8000", shop_url)
    example = r"^\$ tabyard (.*?)\n(.*?)^\$ tabyard run - <<'END'\n(.*?)^END\n(.*?)^```"
    command, view, script, reply = re.search(example, page, re.DOTALL | re.MULTILINE).groups()

    with shell_in(tmp_path) as shell:
        assert shell.ok(*shlex.split(command)) == view
        assert shell.ok("run", "--code", script) == reply


def test_the_walkthrough_prints_what_it_shows(shop_url, tmp_path):
    page = (ROOT / "docs/start/walkthrough.md").read_text(encoding="utf-8").replace("http://localhost:8000", shop_url)
    commands = re.findall(r"^\$ tabyard (.*?)\n(.*?)(?=^\$ |^```)", page, re.DOTALL | re.MULTILINE)
    programs = re.findall(r"```python\n(.*?)```\n\n```text\n(.*?)```", page, re.DOTALL)
    assert commands and len(programs) == page.count("```python")

    with shell_in(tmp_path) as shell:
        for command, shown in commands:
            done = shell.run(*shlex.split(command))
            assert done.stdout + done.stderr == shown, command

        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        for program, shown in programs:
            done = subprocess.run(
                [sys.executable, "-c", program],
                env=shell.environment | {"PATH": path},
                capture_output=True,
                encoding="utf-8",
                timeout=90,
            )
            assert done.stdout.strip() == shown.strip(), done.stderr
