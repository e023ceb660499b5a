"""What stops the start, and what `doctor`, `config` and the other commands say. None of it shows a key."""

import json
from contextlib import ExitStack

import pytest

from tabyard.browser.engines.remote.failover import RemoteEngine
from tabyard.core.settings import load_settings
from tabyard.errors import InvalidSettings
from tests.browser.engines.remote.providers import (
    KEY,
    Browserbase,
    Gateway,
    KitesurfWorker,
    StandIn,
    Steel,
    assert_no_keys,
)
from tests.support.command_line import shell_in
from tests.support.probes import eventually

URL = f"ws://127.0.0.1:1/?token={KEY}"


@pytest.fixture
def shell(tmp_path):
    with shell_in(tmp_path) as shell:
        yield shell


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    """Makes the engine as a server does, which dials nothing."""
    (config := tmp_path / "empty.toml").touch()
    for name in ("CLOUDFLARE_ACCOUNT_ID", "CLOUDFLARE_API_TOKEN", "BROWSERBASE_API_KEY", "KITESURF_WORKER_URL"):
        monkeypatch.delenv(name, raising=False)

    def refuse(**flags):
        with pytest.raises(InvalidSettings) as caught:
            RemoteEngine(load_settings(config, **{"cdp_url": URL} | flags))
        assert KEY not in caught.value.message
        return caught.value.message

    return refuse


def test_the_server_does_not_start_with_a_rule_that_would_not_hold(shell):
    error = shell.fails(2, "serve", "--allow-hosts", "localhost", TABYARD_CDP_URL=URL)
    assert error.startswith("invalid_settings: ")
    assert "--allow-hosts (WebSockets and WebRTC get round it)" in error
    assert "--remote-policy best-effort" in error
    assert KEY not in error


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("deny_hosts", "localhost"),
        ("callers", '{"local": {"deny_hosts": ["localhost"]}}'),
        ("privacy_locked", True),
        ("http", True),
        ("budget_traffic", 5),
        ("proxy", "http://127.0.0.1:1"),
    ],
)
def test_other_rules_need_best_effort_too(refusal, name, value):
    assert f"would not fully hold: --{name.replace('_', '-')} (" in refusal(**{name: value})


@pytest.mark.parametrize(("name", "value"), [("profile", "work"), ("headed", True), ("sandbox", "gvisor")])
def test_some_settings_cannot_hold_at_all(refusal, name, value):
    assert refusal(remote_policy="best-effort", **{name: value}).startswith(f"--{name} cannot hold")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"cdp_url": None, "engine": "remote"}, "Give --cdp-url"),
        ({"cdp_url": "cloudflare", "cloudflare_api_token": KEY}, "needs CLOUDFLARE_ACCOUNT_ID"),
        ({"cdp_url": "cloudflare-kitesurf", "cloudflare_account_id": "1"}, "needs CLOUDFLARE_API_TOKEN"),
        ({"cdp_url": "browserbase"}, "needs BROWSERBASE_API_KEY"),
        ({"cdp_url": "kitesurf-worker"}, "needs KITESURF_WORKER_URL"),
        ({"cdp_url": f"localhost:9222?token={KEY}"}, "--cdp-url cannot be that: each entry is a ws(s)://"),
        ({"cdp_url": f"ws://localhost:port/?token={KEY}"}, "each entry is a ws(s)://"),
        ({"cdp_url": f'[{{"url": "{URL}"'}, "--cdp-url cannot be that"),
        ({"cdp_headers": f"Bearer {KEY}"}, "Authorization: Bearer KEY"),
        ({"browser_mcp_token": f"{KEY}\nX: y"}, "one line of ASCII"),
        ({"kitesurf_worker_url": f"localhost/{KEY}"}, "must be a ws://"),
        ({"engine": URL}, "--engine cannot be that"),
    ],
)
def test_a_wrong_endpoint_is_named_without_its_key(refusal, flags, words):
    assert words in refusal(**flags)


class NoContexts(StandIn):
    def command(self, message):
        return {} if message["method"] == "Target.createBrowserContext" else None


def test_doctor_tries_each_endpoint(shell, browser, site):
    with ExitStack() as stack:
        kinds = (Gateway, Steel, Browserbase, KitesurfWorker, NoContexts)
        gateway, steel, paid, worker, bare = all_of = [stack.enter_context(kind(browser)) for kind in kinds]
        own = f'{{url = "{steel.entry}", headers = {{X-Region = "north"}}}}'
        (shell.directory / "own.toml").write_text(
            f'cdp_url = ["{gateway.http_url}", {own}, "browserbase", "{steel.url}", "{bare.url}", "{site.url}"]\n'
            f'cdp_headers = {{Authorization = "Bearer {KEY}"}}'
        )
        site.page("<p>No browser</p>", "/json/version")
        done = shell.run("doctor", "--config", "own.toml", **paid.environment, **worker.environment)
        assert (len(paid.created), paid.running) == (1, set())
        assert eventually(lambda: not any(each.connections for each in all_of))
    lines = [line for line in done.stdout.splitlines() if " Remote " in line]
    assert [line.split()[0] for line in lines] == ["ok"] * 3 + ["problem"] * 3 + ["ok"], done.stdout
    assert all("Chrome" in line and "cannot" not in line for line in lines[:3])
    assert "refused the key" in lines[3]
    assert "cannot keep sessions apart" in lines[4]
    assert "answered without webSocketDebuggerUrl" in lines[5]
    assert [lack.split()[0] for lack in lines[6].split("; it cannot ")[1:]] == [
        "download",
        "look",
        "mock",
        "pass",
        "have",
    ]
    assert done.returncode == 1
    assert [request.path for request in gateway.requests] == ["/json/version", "/devtools/browser/relayed"]
    assert steel.requests[0].headers["x-region"] == "north"
    assert "authorization" not in steel.requests[0].headers
    assert_no_keys(done.stdout + done.stderr, *all_of)


def test_config_prints_no_url_or_key(shell):
    keys = {"--cdp-url": f"browserbase,{URL}", "--browserbase-api-key": KEY, "--model-key": KEY}
    for flag, value in (keys | {"--proxy": f"http://ada:{KEY}@127.0.0.1:1"}).items():
        error = shell.fails(2, "config", "cursor", flag, value)
        assert f"{flag} can hold a key" in error
        assert KEY not in error
    done = shell.run("config", "cursor", "--cdp-url", "browserbase", BROWSERBASE_API_KEY=KEY, KITESURF_WORKER_URL=URL)
    assert json.loads(done.stdout)["mcpServers"]["tabyard"]["args"][-2:] == ["--cdp-url", "browserbase"]
    assert "KITESURF_WORKER_URL" in done.stderr
    assert KEY not in done.stdout + done.stderr


def test_the_command_line_uses_the_endpoint_and_stop_releases_it(shell, browser, site):
    with Browserbase(browser) as paid:
        assert "Home" in shell.ok("open-page", site.page("<p>Home</p>"), "--cdp-url", paid.name, **paid.environment)
        error = shell.fails(2, "snapshot", "--cdp-url", URL, **paid.environment)
        assert "other settings: cdp_url" in error
        assert_no_keys(error, paid)
        assert paid.running
        shell.ok("stop")
        assert eventually(lambda: not paid.running)
