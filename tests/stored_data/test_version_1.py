"""What was stored in version 1 of each format still opens and works."""

import asyncio
import csv
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from tabyard import Tabyard
from tabyard.core import deadline
from tabyard.interfaces.cluster.worker import checkpoint
from tests.stored_data.peers import free_port, greet_as_extension, issuer_on
from tests.stored_data.shop import SHOP
from tests.support.agent import serving
from tests.support.network import soon
from tests.support.scripted_model import ScriptedModel

pytestmark = [pytest.mark.long, pytest.mark.starts_first]


@pytest.fixture
def agent(shell, shop):
    with serving(shell.home, "--profile", "work", TABYARD_PROXY=shop.url) as agent:
        yield agent


def test_a_saved_login_signs_in(agent, shop):
    agent.session_state(operation="load", name="shop", session="ada")
    agent.open(SHOP + "/account", session="ada")
    assert shop.reported() == ["dark"]
    agent.session_state(operation="load", name="imported", session="grace")
    agent.open(SHOP + "/account", session="grace")
    assert [request.headers["Cookie"] for request in shop.hits("/account")] == ["user=ada", "user=grace"]


def test_a_profile_has_its_database_storage_and_cookies(agent, shop):
    agent.open(SHOP + "/notes")
    assert shop.reported() == ["kept,kept,note=kept"]


def test_the_settings_and_the_blocklist_apply(agent, shop):
    assert agent.error("open_page", url="http://denied.test/story", session="other").startswith("blocked")
    agent.open(SHOP + "/story", session="other")
    assert shop.reported() == ["loaded"]
    assert [request.headers["Host"] for request in shop.hits("/pixel")] == ["cdn.test"]
    agent.open(SHOP + "/sign-in", session="other")
    agent.fill_form(fields={"User": "%SHOP_USER%"}, submit_button="Sign in", session="other")
    assert [request.body for request in shop.hits("/signed-in")] == [b"user=ada-lovelace"]


def test_flows_run_as_tools(agent, shop):
    agent.order(name="Ida", size="S", session="other")
    agent.redeem(name="Ida", code="IIII-9999", session="other")
    agent.pay(name="Ida", amount=3.5, session="other")
    assert shop.received() == ["Ida S", "Ida IIII-9999", "Ida 3.5"]


def test_a_killed_run_resumes_from_its_journal(shell, shop):
    rows = shell.directory / "orders.csv"
    rows.write_text(rows.read_text().replace("Chen,XL", "Chen,M") + "Ada,M\n")
    summary = json.loads(shell.run("replay", "order", "--rows", rows, "--parallel", "1", "--json").stdout)
    assert shop.received() == ["Chen M", "Eve M", "Ada M"]
    assert (summary["done"], summary["lines_in_doubt"]) == (5, [4, 6])
    with (shell.directory / "orders.order.results.csv").open(encoding="utf-8-sig") as file:
        assert "status 500" in next(row["tabyard_message"] for row in csv.DictReader(file) if row["Name"] == "Bea")


@pytest.mark.parametrize(
    ("flow", "rows"),
    [("redeem", "vouchers.csv"), ("pay", "commas.csv"), ("pay", "points.csv"), ("pay", "commas.pay.results.csv")],
)
def test_a_finished_run_sends_nothing_again(shell, shop, flow, rows):
    summary = shell.json("replay", flow, "--rows", rows)
    assert (summary["done"], shop.received()) == (summary["rows"], [])


def test_a_trace_is_listed_and_written(shell):
    assert '"traced"  3 calls' in shell.ok("trace")
    shell.ok("trace", "last", "--out", "trace.html")
    html = (shell.directory / "trace.html").read_text()
    assert "Traced Customer" in html
    assert "data:image/jpeg;base64," in html


def test_the_audit_log_is_read_and_added_to(shell):
    stored = [json.loads(line) for line in (shell.home / "data/audit/audit.jsonl").read_text().splitlines()]
    shell.ok("replay", "order", "--var", "name=Ida", "--var", "size=S")
    shown = [json.loads(line) for line in shell.ok("audit", "--json").splitlines()]
    assert shown[: len(stored)] == stored
    assert len(shown) > len(stored)
    assert "Traced Customer" in shell.ok("audit", "--session", "traced", "--tool", "type_text")


def test_a_fetch_resumes_from_its_index(shell, shop):
    summary = shell.json("fetch", "--from", "urls.txt", "--out", "pages")
    assert (summary["already_read"], summary["read"], shop.hits("/first")) == (1, 1, [])
    index = [json.loads(line) for line in (shell.directory / "pages/index.jsonl").read_text().splitlines()]
    pages = [(shell.directory / "pages" / record["file"]).read_text() for record in index]
    assert ["All about /first." in pages[0], "All about /second." in pages[1]] == [True, True]


def test_a_site_token_is_renewed_and_sent(shell, shop):
    shell.ok("fetch", shop.url + "/first", TABYARD_SITE_OAUTH=issuer_on(shop))
    assert shop.hits("/first")[-1].headers["Authorization"] == "Bearer for-stored-refresh-token"


def test_a_paired_extension_is_let_in(shell, shop):
    port, key = free_port(), (shell.directory / "extension.key").read_text()

    def is_let_in():
        with suppress(ConnectionRefusedError):
            return greet_as_extension(port, "/relay", key)

    with serving(shell.home, "--engine", "user", "--extension-port", str(port)) as agent, ThreadPoolExecutor() as pool:
        pool.submit(agent.raw, "open_page", url=shop.url)
        assert soon(is_let_in)


def test_a_cached_choice_spares_the_model(shell, shop):
    with (
        ScriptedModel() as model,
        serving(shell.home, "--tools", "intent", "--no-semantic", *model.flags, TABYARD_PROXY=shop.url) as agent,
    ):
        agent.navigate(url=SHOP + "/choice")
        agent.act(action="get on with it")
        assert (shop.reported(), model.asked) == (["go"], [])


def test_an_eval_task_passes(shell, shop):
    assert "1/1" in shell.ok("eval", "tasks.yaml")
    assert shop.received() == ["Ida M"]


def test_a_workers_checkpoint_brings_its_session_back(shell, shop):
    async def restore():
        async with Tabyard(config=shell.home / "config/tabyard/tabyard.toml", proxy=shop.url) as yard:
            saved = (shell.directory / "checkpoint.json").read_bytes()
            async with deadline.limit(60):
                await checkpoint.restore(yard._dispatcher.sessions, "local", "default", saved, cause="")
            assert "Account" in (await yard.snapshot()).text
            assert await asyncio.to_thread(shop.reported) == ["dark"]

    asyncio.run(restore())
    assert [request.headers["Cookie"] for request in shop.hits("/account")] == ["user=ada"]


def rerun(shell, flow, name, rows):
    (shell.directory / name).write_text(rows)
    return shell.run("replay", flow, "--rows", name, "--parallel", "1", "--json")


def test_rows_that_a_journal_cannot_tell_apart_are_in_doubt(shell, shop):
    rows = "name,code\nAda,NEWW-4444\nAda,AAAA-1111\nAda,BBBB-2222\nChen,CCCC-3333\nDev,DDDD-5555\n"
    assert json.loads(rerun(shell, "redeem", "vouchers.csv", rows).stdout)["lines_in_doubt"] == [2, 3, 4]
    assert shop.received() == ["Dev DDDD-5555"]
    shell.run("replay", "redeem", "--rows", "vouchers.csv", "--again", "2")
    assert shop.received() == ["Dev DDDD-5555", "Ada NEWW-4444"]


@pytest.mark.parametrize("has_results", [True, False])
def test_a_row_that_is_read_another_way_now_is_not_sent_again(shell, shop, has_results):
    if not has_results:
        (shell.directory / "points.pay.results.csv").unlink()
    assert rerun(shell, "pay", "points.csv", "name;amount\nAda;1.250\nChen;7\nBob;12,50\n").returncode == 0
    assert shop.received() == ["Bob 12.50"]


def test_a_rewritten_row_is_known_from_the_results_and_else_refused(shell, shop):
    rows, results = "name,amount\nBob,3\nChen,1250\nAda,12.5\n", shell.directory / "commas.pay.results.csv"
    aside = results.rename(shell.directory / "aside")
    refused = rerun(shell, "pay", "commas.csv", rows)
    assert "cannot tell a removed row from a rewritten one" in refused.stdout + refused.stderr
    assert shop.received() == []
    aside.rename(results)
    assert rerun(shell, "pay", "commas.csv", rows).returncode == 0
    assert shop.received() == ["Bob 3"]
