"""Flows on a real Django admin and a React app: a short run of the benchmark, and the exported scripts."""

import random
import shutil
import subprocess
import sys

import pytest

from benchmarks.flows import changes
from benchmarks.flows.altering_proxy import AlteringProxy
from tabyard.browser.engines.local.find_browser import find_browser
from tabyard.core.settings import Settings
from tests.apps import django_shop, react_app
from tests.support.command_line import shell_in

pytestmark = [pytest.mark.long, pytest.mark.starts_first, pytest.mark.needs("node-modules")]


@pytest.fixture
def run_exported(agent, tmp_path):
    def run(flow, **variables):
        with shell_in(tmp_path) as shell:
            shell.ok("export", agent.data / "flows" / f"{flow}.yaml", "--out", "script.py")
        command = [sys.executable, "script.py", "--browser", shutil.which(find_browser(Settings()))]
        command += [f"--var={name}={value}" for name, value in variables.items()]
        done = subprocess.run(command, cwd=shell.directory, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr

    return run


def test_django(agent, tmp_path, run_exported):
    with django_shop.running(tmp_path / "shop") as shop, AlteringProxy(shop.url) as proxy:
        verdicts = changes.on_django(changes.Trials(agent, proxy, random.Random(1)), shop, 3)
        assert verdicts == {"right": 2, "stopped rightly": 1}
        assert shop.password not in (agent.data / "flows/tidy_orders.yaml").read_text()

        proxy.delays.clear()
        (edited,), (deleted,), *_ = before = shop.query("select reference from shop_order")
        customer = """x"); import os; os._exit(3) #\\ {{edited}} 'é"""
        run_exported("tidy_orders", password=shop.password, edited=edited, deleted=deleted, customer=customer)
        assert shop.query("select customer from shop_order where reference = ?", [edited]) == [(customer,)]
        assert set(before) - set(shop.query("select reference from shop_order")) == {(deleted,)}


def test_react(agent, tmp_path, run_exported):
    with react_app.running(tmp_path / "react") as app, AlteringProxy(app.url) as proxy:
        verdicts = changes.on_react(changes.Trials(agent, proxy, random.Random(1)), app, 3)
        assert verdicts == {"right": 2, "stopped rightly": 1}

        proxy.delays.clear()
        app.desk["tickets"] = [{"title": title, "owner": "Bea"} for title in ("VPN is slow", "VPN")]
        app.desk["people"] = [{"name": name, "boss": "Hana"} for name in ("Gus", "Gus Elm")]
        run_exported("clear_desk", ticket="VPN", note="n")
        assert app.records[-2:] == [{"resolved": "VPN", "note": "n"}, {"removed": "Gus Elm"}]
