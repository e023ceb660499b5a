"""The MCP Bundle, the registry's entry and the Claude Code plugin agree with the project. Their makers' validators
run in `make check-packages`."""

import hashlib
import json
import runpy
import tomllib
import zipfile

import pytest

from tests.support.paths import ROOT

pytestmark = pytest.mark.unit

BUILD = runpy.run_path(str(ROOT / "scripts/build_packages.py"))


def read_json(name):
    return json.loads((ROOT / name).read_text("utf-8"))


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return BUILD["build_bundle"](tmp_path_factory.mktemp("dist"))


@pytest.mark.parametrize("name", [".claude-plugin/plugin.json", "deploy/mcp/manifest.json", "deploy/mcp/server.json"])
def test_each_has_the_projects_version(name):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert read_json(name)["version"] == project["version"]


def test_the_plugin_finds_the_skill():
    assert (ROOT / read_json(".claude-plugin/plugin.json")["skills"] / "SKILL.md").is_file()


def test_the_bundle_is_a_project_without_the_tests_packages(bundle):
    with zipfile.ZipFile(bundle) as archive:
        entry_point = json.loads(archive.read("manifest.json"))["server"]["entry_point"]
        assert {entry_point, "uv.lock", "README.md", "src/tabyard/interfaces/cli/SKILL.md"} <= set(archive.namelist())
        assert tomllib.loads(archive.read("pyproject.toml").decode())["tool"]["uv"]["default-groups"] == []


def test_the_registry_entry_names_the_bundle_and_its_hash(bundle):
    entry = BUILD["registry_entry"](bundle, "OWNER/NAME")
    (package,) = entry["packages"]
    assert entry["name"] == "io.github.OWNER/tabyard"
    assert package["identifier"] == f"https://github.com/OWNER/NAME/releases/download/v{entry['version']}/{bundle.name}"
    assert package["fileSha256"] == hashlib.sha256(bundle.read_bytes()).hexdigest()
