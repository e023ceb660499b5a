"""Makes the stored data by using Tabyard: `python -m tests.stored_data.make FOLDER`. See README.md."""

import asyncio
import base64
import io
import json
import re
import shutil
import sys
import tempfile
import urllib.request
import zipfile
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from tabyard import Tabyard
from tabyard.core.settings import Settings
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.interfaces.cluster.worker import checkpoint
from tests.stored_data.peers import free_port, greet_as_extension, issuer_on
from tests.stored_data.shop import SHOP, Shop
from tests.support.agent import serving
from tests.support.command_line import shell_in
from tests.support.scripted_model import ScriptedModel, action

SETTINGS = """version = 1
data_dir = "../../data"
login-days = 36500
tools = ["+flows"]
host_delay = 0
deny_hosts = ["denied.test"]

[secrets.SHOP_USER]
value = "ada-lovelace"
origins = ["http://shop.test"]
"""
TASKS = """version: 1
tasks:
  - name: order
    flow: order
    variables: {name: Ida, size: M}
    check: {script: document.body.innerText, contains: Thank you}
"""
COOKIES = "# Netscape HTTP Cookie File\nshop.test\tFALSE\t/\tFALSE\t4102444800\tuser\tgrace\n"
# The file, its flow, and its rows. The shop has no size XL, and fails on Bea.
ROWS = (
    ("orders.csv", "order", "Name,Size\nAda,M\nAda,M\nBea,S\nChen,XL\nDev,S\nEve,M\n"),
    ("vouchers.csv", "redeem", "name,code\nAda,AAAA-1111\nAda,BBBB-2222\nChen,CCCC-3333\n"),
    ("commas.csv", "pay", "name;amount\nAda;12,50\nChen;1.250\n"),
    ("points.csv", "pay", "name;amount\nAda;1.250\nChen;7\n"),
)


def use_tools(home, shop):
    with serving(home, TABYARD_PROXY=shop.url) as agent:
        agent.open(SHOP + "/sign-in")
        agent.fill({"User": "%SHOP_USER%"}, "Sign in")
        agent.session_state(operation="save", name="shop")
        agent.close_page(all=True)
        for flow, label, variables in (
            ("order", "Size", {"name": "Zoe", "size": "M"}),
            ("redeem", "Code", {"name": "Zoe", "code": "ZZZZ-0000"}),
            ("pay", "Amount", {"name": "Zoe", "amount": 42.5}),
        ):
            agent.open(f"{SHOP}/{flow}")
            agent.fill({"Name": "Zoe", label: str(variables[label.lower()])}, "Send")
            agent.save_flow(name=flow, description=f"Send the {flow} form", variables=variables)
            agent.close_page(all=True)
    with serving(home, "--console", "--console-port", "0", TABYARD_PROXY=shop.url) as agent:
        agent.open(SHOP + "/order", session="traced")
        agent.type("Name", "Traced Customer", session="traced")
        agent.close_page(all=True, session="traced")
    with serving(home, "--profile", "work", TABYARD_PROXY=shop.url) as agent:
        agent.open(SHOP + "/notes?kept")
        assert shop.reported()
        agent.close_page(all=True)


def use_commands(shell, shop):
    shell.environment["TABYARD_PROXY"] = shop.url
    (shell.home / "cookies.txt").write_text(COOKIES)
    shell.ok("logins", "import", "imported", shell.home / "cookies.txt")
    (shell.home / "hosts.txt").write_text("0.0.0.0 spy.test\n")
    shell.ok("blocklist", "update", shell.home / "hosts.txt")
    (shell.directory / "urls.txt").write_text(f"{SHOP}/first\n{SHOP}/second\n")
    del shop.routes["/second"]
    assert shell.run("fetch", "--from", "urls.txt", "--out", "pages").returncode == 1
    shop.failing, shop.hanging = {"Bea"}, {"Dev"}
    for file, flow, rows in ROWS:
        (shell.directory / file).write_text(rows)
        run = shell.start("replay", flow, "--rows", file, "--parallel", "1")
        if "Dev" in rows:
            # Dev's row is left as begun, and Eve's is never reached.
            with shop.arrived:
                assert shop.arrived.wait_for(lambda: "Dev S" in shop.received(), 120)
            run.kill()
        run.communicate()


def use_peers(shell, shop):
    with shell.start("authorize", "shop", "--no-open", TABYARD_SITE_OAUTH=issuer_on(shop)) as authorizing:
        asked = dict(parse_qsl(urlsplit(next(line for line in authorizing.stderr if "://" in line).strip()).query))
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        direct.open(f"{asked['redirect_uri']}?state={asked['state']}&code=1").close()
        assert "Saved the token" in authorizing.stdout.read()
    with shell.start("pair", "--extension-port", port := free_port()) as pairing:
        code = next(line.strip() for line in pairing.stdout if re.fullmatch(rf"\s*{port}-\S+\s*", line))
        (shell.directory / "extension.key").write_text(greet_as_extension(port, "/pair", code))
        assert "Paired" in pairing.stdout.read()
    with (
        ScriptedModel() as model,
        serving(shell.home, "--tools", "intent", "--no-semantic", *model.flags, TABYARD_PROXY=shop.url) as agent,
    ):
        model.will_say(action("click", "Proceed"))
        agent.navigate(url=SHOP + "/choice")
        agent.act(action="get on with it")
    (shell.directory / "tasks.yaml").write_text(TASKS)
    shell.ok("eval", "tasks.yaml", TABYARD_PROXY=shop.url)


async def take_checkpoint(shell, shop):
    """What a cluster's worker sends its gateway."""
    async with Tabyard(config=shell.home / "config/tabyard/tabyard.toml", proxy=shop.url) as yard:
        await yard.open_page(SHOP + "/signed-in")
        await yard.open_page(SHOP + "/account")
        record = checkpoint.capture(yard._dispatcher.sessions.slot("local", "default"))
    (shell.directory / "checkpoint.json").write_text(json.dumps(record))


def prune_profile(data):
    """Keeps what the site stored. The rest is large, and LevelDB's logs hold paths."""
    store, pruned = EncryptedStore(Settings(data_dir=data)), io.BytesIO()
    record = store.get("local", "profiles", "work")
    with (
        zipfile.ZipFile(io.BytesIO(base64.b64decode(record["zip"]))) as whole,
        zipfile.ZipFile(pruned, "w", zipfile.ZIP_DEFLATED) as kept,
    ):
        for name in whole.namelist():
            if name.startswith(("Cookies", "IndexedDB/", "Local Storage/", "WebStorage/")) and "/LOG" not in name:
                kept.writestr(name, whole.read(name))
    store.put("local", "profiles", "work", record | {"zip": base64.b64encode(pruned.getvalue()).decode()})


def make(folder):
    with tempfile.TemporaryDirectory() as name, Shop() as shop, shell_in(home := Path(name)) as shell:
        (home / "config/tabyard").mkdir(parents=True)
        (home / "config/tabyard/tabyard.toml").write_text(SETTINGS)
        use_tools(home, shop)
        use_commands(shell, shop)
        use_peers(shell, shop)
        asyncio.run(take_checkpoint(shell, shop))
        prune_profile(home / "data")
        for part in ("config", "data", "work"):
            shutil.copytree(
                home / part, folder / part, ignore=shutil.ignore_patterns("*.lock", "consoles", "extension")
            )
        for journal in folder.glob("work/*.journal"):
            journal.write_text(journal.read_text().replace(name, "/home/ada"))


if __name__ == "__main__":
    make(Path(sys.argv[1]))
