"""Settings from flags, variables and the file, and how bad ones are refused."""

import os

import pytest

from tabyard.core.settings import Settings, load_settings
from tabyard.errors import InvalidSettings

pytestmark = pytest.mark.unit


@pytest.fixture(autouse=True)
def config(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("TABYARD_")]:
        monkeypatch.delenv(name)
    for name in ("XDG_CONFIG_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(tmp_path))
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


def test_a_folder_that_is_named_like_a_variable_can_be_used_if_it_exists(config):
    (config.parent / "$HOME").mkdir()
    config.write_text('downloads = "$HOME/dl"')
    assert load_settings().downloads == config.parent / "$HOME/dl"


def test_an_empty_path_is_not_the_folder_of_the_settings(config):
    config.write_text('uploads = ""')
    assert load_settings().uploads is None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_a_file_as_windows_saves_it_reads_like_a_clean_one(config, encoding):
    config.write_bytes(
        '\ufeffversion = 1\r\nMax-Sessions = 2\r\ntools = ["core", "debug"]\r\nuploads = "in"\r\n'.encode(encoding)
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
        ("timeout = 5\nuploads = 'Büro'".encode("cp1252"), "line 2 .* Save it as UTF-8"),
        (rb'downloads = "C:\temp\new"', "downloads in .*control character.*single quotes"),
        (rb'browser = "C:\tools\brave.exe"', "browser in .*control character"),
        (b'downloads = "$HOME/dl"', "downloads in .*variables are not expanded"),
        (rb"data_dir = '%APPDATA%\tabyard'", "data_dir in .*variables are not expanded"),
        pytest.param(b'downloads = "~no-such-user/dl"', "Write ~/", marks=pytest.mark.posix),
        (b"timeout = true", "timeout in .* cannot be true: it takes a number"),
        (b"rate_limit = false", "rate_limit in .* takes a number"),
        ('user_agent = "Café"'.encode(), "ASCII, and character 4 .*e with acute"),
        ('user_agent = "My\xa0bot"'.encode(), "no-break space"),
        ("locale = “de-DE”".encode(), "curly quotes"),
        ("timeout =\xa05".encode(), "no-break"),
        (b"```toml\ntimeout = 5\n```", "Remove the ```"),
        (b"headed = True", "true or false, in lower case"),
        (b"timeout: 5", "name = value"),
        (b"timeout = 2,5", "decimal point"),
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


SECRET = "hunter2hunter2"
SITE = '[site_oauth.crm]\ngrant = "client_credentials"\nclient_id = "a"\norigins = ["https://crm.test"]\n'
TOKEN_URL = 'token_url = "https://login.test/token"\n'


@pytest.mark.parametrize("name", Settings.model_fields)
def test_each_mistyped_key_and_variable_is_refused(config, monkeypatch, name):
    typo = name + name[-1]
    config.write_text(f'{typo} = "{SECRET}"')
    with pytest.raises(InvalidSettings, match=rf"{typo} in .* is not a setting. Did you mean {name}\?") as in_file:
        load_settings()
    config.unlink()
    monkeypatch.setenv(f"TABYARD_{typo.upper()}", SECRET)
    with pytest.raises(InvalidSettings, match=rf"Did you mean TABYARD_{name.upper()}\?") as in_variable:
        load_settings()
    assert SECRET not in f"{in_file.value}{in_variable.value}"


@pytest.mark.parametrize(
    "name",
    "DENY_HOST DENYHOSTS DENIED_HOSTS ALLOWED_HOSTS ALLOW-HOSTS APPROVE_WRITE PRIVACY_LOCK DENYLIST APPROVALS".split(),
)
def test_a_variable_that_nearly_names_a_rule_is_refused(monkeypatch, name):
    monkeypatch.setenv(f"TABYARD_{name}", "a.test")
    with pytest.raises(InvalidSettings, match=f"TABYARD_{name} is not a setting"):
        load_settings()


def test_another_programs_variable_is_left_alone(monkeypatch):
    monkeypatch.setenv("TABYARD_SERVICE_PORT_8765_TCP", "tcp://tabyard:8765")
    assert load_settings().port == 8765


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[callers.ada]\ndeny_host = ["a.test"]', "callers.ada.deny_host in .* is not a setting"),
        ('[network]\ndeny_hosts = ["a.test"]', "network in .* is not a setting"),
        (f'[secrets.A]\nvalue = "{SECRET}"\norigin = "https://a.test"', "secrets.A.origin in .* is not a setting"),
        (f'[secrets.A]\nvalu = "{SECRET}"', "secrets.A.valu in .* is not a setting"),
        (f'[secrets.A]\nvalue = "{SECRET}"\ndeny_hosts = ["a.test"]', "secrets.A.deny_hosts in .* is not a setting"),
        (f'[secrets]\nA = "{SECRET}"', "secrets.A in "),
        (f'[secrets.A]\nvalue = ["{SECRET}"]', "secrets.A.value in "),
        (f"[secrets.A]\nvalue = {SECRET}", "not valid TOML"),
        (f'[secrets.A]\nvalue = "otpauth://totp/a?secret={SECRET}1"', "write a TOTP secret like"),
        (f'[secrets.A]\nvalue = "{SECRET}"\norigins = ["https://a.test/login"]', "with no path"),
        (f'[secrets.A]\nvalue = "{SECRET}"\norigins = ["https://*.a.test"]', "secrets.A.origins in "),
        (f'[secrets.A]\nvalue = "abcd"\norigins = ["https://ada:{SECRET}@a.test"]', "secrets.A.origins in "),
        ('[secrets.A]\nvalue = "abc"', "fewer than 4"),
        ('[secrets.A]\norigins = ["https://a.test"]', "Set TABYARD_SECRET_A"),
        (f'{SITE}{TOKEN_URL}client_secrett = "{SECRET}"', "site_oauth.crm.client_secrett in .* is not a setting"),
        (f'{SITE}client_secret = "{SECRET}"', "token_url in .* is missing"),
        (f'proxy = "socks5://ada:{SECRET}@proxy.test"', "write it like http://"),
        (f'proxy = "http://ada:{SECRET}#1@proxy.test:3128"', "proxy in "),
        (f'proxy = "http://ada:a[{SECRET}]@proxy.test:3128"', "proxy in "),
        (f'token = ["{SECRET}"]', "token in "),
        ('deny_hosts = ["https://a.test/"]', "Give only its host"),
        ('deny_hosts = "a.test b.test"', "is not a host"),
        ('approve = ["upload"]', "approve in "),
        ('audit = "require"', "audit in "),
    ],
)
def test_a_bad_policy_is_refused_without_showing_a_secret(config, content, message):
    config.write_text(content)
    with pytest.raises(InvalidSettings, match=message) as refusal:
        load_settings()
    assert SECRET not in str(refusal.value)


def test_a_secrets_value_and_origins_can_come_from_two_sources(config, monkeypatch):
    config.write_text('[secrets.SHOP]\norigins = ["HTTPS://Shop.test:443/"]')
    monkeypatch.setenv("TABYARD_SECRET_SHOP", SECRET)
    settings = load_settings()
    secret = settings.secrets["SHOP"]
    assert (secret.value.get_secret_value(), secret.origins) == (SECRET, ("https://shop.test",))
    assert SECRET not in repr(settings) + settings.model_dump_json()


def test_rules_for_a_caller_that_cannot_exist_are_refused(config):
    config.write_text('[callers.intern]\ndeny_hosts = ["a.test"]')
    with pytest.raises(InvalidSettings, match="ISSUER#SUBJECT"):
        load_settings()


def test_a_short_totp_seed_loads_with_no_warning(recwarn):
    Settings(secrets={"A": {"value": "otpauth://totp/a?secret=JBSWY3DPEHPK3PXP", "origins": ["https://shop.test"]}})
    assert list(recwarn) == []
