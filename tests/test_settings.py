import os

import pytest

from tabyard.errors import InvalidSettings
from tabyard.settings import load_settings


@pytest.fixture(autouse=True)
def config(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("TABYARD_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "tabyard").mkdir()
    return tmp_path / "tabyard/tabyard.toml"


@pytest.mark.parametrize("name", ["timeout", "max_sessions"])
def test_a_flag_beats_a_variable_beats_the_file(config, monkeypatch, name):
    config.write_text(f"{name} = 5")
    assert getattr(load_settings(), name) == 5
    monkeypatch.setenv(f"TABYARD_{name.upper()}", "6")
    assert getattr(load_settings(), name) == 6
    assert getattr(load_settings(**{name: "7"}), name) == 7


def test_bare_names_are_read_and_yield_to_prefixed_ones(monkeypatch):
    monkeypatch.setenv("MAX_SESSIONS", "3")
    monkeypatch.setenv("PRIVACY_MODE", "false")
    assert (load_settings().max_sessions, load_settings().privacy) == (3, False)
    monkeypatch.setenv("TABYARD_MAX_SESSIONS", "4")
    assert load_settings().max_sessions == 4
    assert load_settings(privacy=True).privacy is True


def test_a_file_in_the_working_directory_is_never_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tabyard.toml").write_text("timeout = 5")
    (tmp_path / ".env").write_text("TABYARD_TIMEOUT=5")
    assert load_settings().timeout == 30


def test_a_file_as_windows_saves_it_reads_like_a_clean_one(config):
    config.write_bytes(
        '\ufeffversion = 1\r\nMax-Sessions = 2\r\ntools = ["core", "debug"]\r\nuploads = "in"\r\n'.encode()
    )
    settings = load_settings()
    assert (settings.max_sessions, settings.tools, settings.uploads_dir) == (2, "core,debug", config.parent / "in")


@pytest.mark.parametrize(
    ("given", "sets"), [("+debug", "core,debug"), ("debug", "debug"), (" core , debug ", "core,debug")]
)
def test_tool_sets(given, sets):
    assert load_settings(tools=given).tools == sets


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"timout = 5", "timout in .* is not a setting. Did you mean timeout?"),
        (b'timeout = "soon"', "timeout in .* cannot be 'soon'"),
        (b"max_sessions = 0", "max_sessions in .* cannot be 0"),
        (b'timezone = "Mars/Olympus"', "Europe/Berlin"),
        (b'locale = "de_DE.UTF-8"', "de-DE"),
        (b'user_agent = "a\\nX-Evil: 1"', "user_agent in"),
        (b'tools = "+magic"', "no tool set 'magic'"),
        (b'browser = "C:\\Program Files\\chrome.exe"', "not valid TOML.*line 1.*single quotes"),
        ("timeout = 5".encode("utf-16"), "Save it as UTF-8"),
        (b"version = 2", "Upgrade Tabyard"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(config, content, message):
    config.write_bytes(content)
    with pytest.raises(InvalidSettings, match=message):
        load_settings()


def test_a_bad_flag_variable_or_path_is_named(monkeypatch, tmp_path):
    with pytest.raises(InvalidSettings, match="--max-sessions cannot be 'many'"):
        load_settings(max_sessions="many")
    with pytest.raises(InvalidSettings, match=r"cannot read .*missing\.toml"):
        load_settings(tmp_path / "missing.toml")
    monkeypatch.setenv("TABYARD_HEADED", "perhaps")
    with pytest.raises(InvalidSettings, match="TABYARD_HEADED cannot be 'perhaps'"):
        load_settings()
