"""`tabyard run`, and `run` and `find` in Python."""

import asyncio
import json
import subprocess

import pytest

from tabyard import Tabyard, errors
from tests.support.agent import TABYARD
from tests.support.command_line import shell_in

SHOP = """<title>Shop</title><ul><li>Mug <button onclick="report('mug')">Buy</button>
<li>Pöt <button onclick="report('pot')">Buy</button></ul><label>Name <input onchange=report(value)></label>"""


@pytest.fixture(scope="module")
def shell(home):
    with shell_in(home) as shell:
        yield shell


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_editors_save_it(shell, site, encoding):
    code = f'open_page("{site.page(SHOP)}")\r\nclick("Pöt >> Buy")\r\nprint("Grüße")\r\n'
    (shell.directory / "job.py").write_bytes(code.encode(encoding))
    assert "<untrusted>\nGrüße\n</untrusted>" in shell.ok("run", "--session", "default", "job.py")
    assert site.reported() == ["pot"]


def test_standard_input_and_json(shell, site):
    shell.ok("open-page", site.page(SHOP))
    code = 'print("hello")\nscreenshot()\n{"rows": [each.row for each in find("Buy")]}'
    done = subprocess.run(
        [TABYARD, "run", "-", "--json"],
        input=code.encode(),
        cwd=shell.directory,
        env=shell.environment,
        capture_output=True,
    )
    result = json.loads(done.stdout)
    assert (result["output"], result["value"]) == ("hello\n", {"rows": ["Mug Buy", "Pöt Buy"]})
    assert "screenshot.jpg" in result["text"]


def test_failures_have_their_exit_codes(shell):
    (shell.directory / "latin.py").write_bytes("print('ö')".encode("latin-1"))
    for argv, code, words in [
        (["--code", "1 / 0"], 1, "script_error: line 1: ZeroDivisionError"),
        (["missing.py"], 2, "No such file"),
        (["latin.py"], 2, "not UTF-8"),
        (["-"], 2, "empty"),
        ([], 2, "Give one FILE"),
    ]:
        done = shell.run("run", *argv)
        assert done.returncode == code and words in done.stderr


@pytest.mark.long
def test_a_command_is_not_paused(tmp_path):
    with shell_in(tmp_path) as shell:
        code = "import time\ntime.sleep(4)\ntime.sleep(0)\nprint('the end')"
        assert "the end" in shell.ok("run", "--script-timeout", 15, "--code", code)


def test_python(data, site):
    async def job():
        async with Tabyard() as yard:
            await yard.open_page(site.page(SHOP))
            mug, pot = await yard.find("Buy")
            assert (pot.role, pot.name, pot.row, await yard.find("Sell")) == ("button", "Buy", "Pöt Buy", [])
            await yard.click(mug)
            await yard.fill_form({(await yard.find("Name"))[0]: "Ada"})
            ran = await yard.run('click("Pöt >> Buy")\nprint("sent")\nfind("Buy")[0], 2')
            assert (ran.output, ran.value[0]["ref"], ran.steps, ran.is_paused) == ("sent\n", mug.ref, 2, False)
            with pytest.raises(errors.Ambiguous, match="line 1"):
                await yard.run('click("Buy")')

    asyncio.run(job())
    assert site.reported(3) == ["mug", "Ada", "pot"]
