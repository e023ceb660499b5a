"""Installed outside the checkout, with only its declared dependencies, Tabyard works."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from tests.support.agent import clean_environment
from tests.support.browser_mirror import ARCHIVE, good_archive, publish
from tests.support.paths import ROOT
from tests.support.watched_server import AS_USER, IS_ROOT, open_home

pytestmark = pytest.mark.long

UV = shutil.which("uv", path=f"{ROOT / '.tools/bin'}{os.pathsep}{os.environ['PATH']}")


def run(*command, cwd, env=None):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, encoding="utf-8", timeout=240)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """A repository of the project as it is now, committed or not."""
    source = tmp_path / "source"
    shutil.copytree(ROOT / "src", source / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "uv.lock", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], [*identity, "commit", "-m", "Test"]):
        run("git", *step, cwd=source)
    return source


@pytest.mark.timeout(300)
def test_an_installed_copy_works(tmp_path, source):
    assert UV, "uv is missing; `make test` installs it"
    venv = tmp_path / "venv"
    # The locked versions are already in uv's cache, which makes this quick.
    sync = [UV, "sync", "--frozen", "--no-dev", "--no-install-project", "--python", sys.executable]
    run(*sync, cwd=source, env=os.environ | {"UV_PROJECT_ENVIRONMENT": str(venv)})
    run(UV, "build", "--python", sys.executable, "--out-dir", tmp_path / "dist", cwd=source)
    (wheel,) = tmp_path.glob("dist/*.whl")
    run(UV, "pip", "install", "--python", venv, wheel, cwd=tmp_path)
    shutil.rmtree(source)

    def tabyard(*argv):
        return run(venv / "bin/tabyard", *argv, cwd=tmp_path, env=clean_environment(tmp_path))

    assert "The shop's own records agree" in tabyard("demo")
    assert tabyard("skill").startswith("---\nname: tabyard\n")
    assert str(venv / "bin/python") in tabyard("config", "cursor")


def path_without_browsers(folder):
    folder.mkdir()
    for program in Path("/usr/bin").iterdir():
        if not any(word in program.name for word in ("chrom", "edge")):
            (folder / program.name).symlink_to(program)
    return str(folder)


@pytest.mark.timeout(300)
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_a_uvx_entry_is_the_whole_installation(source, site, origin):
    """For a user who is not root, and who has no browser."""
    with open_home() as home:
        requirement = f"git+{source.as_uri()}"
        if origin == "wheel":
            run(UV, "build", "--wheel", "--python", sys.executable, "--out-dir", home / "dist", cwd=source)
            (requirement,) = map(str, home.glob("dist/*.whl"))
        # The locked versions are in uv's cache, and a new release of another package cannot fail the test.
        locked = run(UV, "export", "--frozen", "--no-dev", "--no-hashes", "--no-emit-project", cwd=source)
        (home / "locked.txt").write_text(locked)
        environment = clean_environment(
            home,
            PATH=path_without_browsers(home / "bin"),
            UV_PYTHON=sys.executable,
            UV_CONSTRAINT=str(home / "locked.txt"),
            TABYARD_AUTO_INSTALL="true",
            TABYARD_BROWSER_MIRROR=publish(site, good_archive()),
        )
        as_user, uvx = AS_USER if IS_ROOT else [], str(Path(UV).with_name("uvx"))

        async def first_reply(command):
            program, *arguments = [*as_user, *command]
            server = StdioServerParameters(command=program, args=arguments, env=environment, cwd=home)
            async with Client(server) as client:
                return (await client.call_tool("open_page", {"url": site.page("<p>Hello</p>")})).content[0].text

        start = [uvx, "--from", requirement, "tabyard"]
        printed = run(*as_user, *start, "config", "cursor", "--timeout", "120", cwd=home, env=environment)
        entry = json.loads(printed)["mcpServers"]["tabyard"]
        assert Path(entry["command"]).samefile(uvx)
        assert entry["args"][1].startswith(f"tabyard @ {requirement}@" if origin == "git" else "tabyard @ file:")
        assert "Hello" in asyncio.run(first_reply([entry["command"], *entry["args"]]))
        assert len(site.hits(ARCHIVE)) == 1
