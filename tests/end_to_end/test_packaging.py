"""Installed outside the checkout, with only its declared dependencies, Tabyard works."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.agent import clean_environment
from tests.support.paths import ROOT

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
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_works(tmp_path, source, origin):
    assert UV, "uv is missing; `make test` installs it"
    venv = tmp_path / "venv"
    # The locked versions are already in uv's cache, which makes this quick.
    sync = [UV, "sync", "--frozen", "--no-dev", "--no-install-project", "--python", sys.executable]
    run(*sync, cwd=source, env=os.environ | {"UV_PROJECT_ENVIRONMENT": str(venv)})
    requirement = f"tabyard @ git+{source.as_uri()}"
    if origin == "wheel":
        run(UV, "build", "--python", sys.executable, "--out-dir", tmp_path / "dist", cwd=source)
        (requirement,) = tmp_path.glob("dist/*.whl")
    run(UV, "pip", "install", "--python", venv, requirement, cwd=tmp_path)
    shutil.rmtree(source)

    def tabyard(*argv):
        return run(venv / "bin/tabyard", *argv, cwd=tmp_path, env=clean_environment(tmp_path))

    assert "The shop's own records agree" in tabyard("demo")
    assert tabyard("skill").startswith("---\nname: tabyard\n")
    assert str(venv / "bin/python") in tabyard("config", "cursor")
