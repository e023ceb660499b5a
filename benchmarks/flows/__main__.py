"""python -m benchmarks.flows [--trials 30] [--rows 200] [--kills 12] [--seed 1]"""

import argparse
import random
import tempfile
import time
from pathlib import Path

from benchmarks.flows import changes, killing
from benchmarks.flows.altering_proxy import AlteringProxy
from tests.apps import django_shop, react_app
from tests.support.agent import serving
from tests.support.command_line import shell_in

_FLAGS = ("--tools", "+intent,flows", "--log-level", "error")


def _changing_apps(home: Path, count: int, seed: int) -> None:
    with serving(home, *_FLAGS) as agent:
        with django_shop.running(home / "shop") as shop, AlteringProxy(shop.url) as proxy:
            print(
                "Django admin:",
                dict(changes.on_django(changes.Trials(agent, proxy, random.Random(seed)), shop, count)),
            )
        agent.close_page(all=True)
        with react_app.running(home / "react") as app, AlteringProxy(app.url) as proxy:
            print("React:", dict(changes.on_react(changes.Trials(agent, proxy, random.Random(seed)), app, count)))


def _killed_run(home: Path, rows: int, kills: int, seed: int) -> None:
    with django_shop.running(home / "shop") as shop, AlteringProxy(shop.url) as site, shell_in(home) as shell:
        order = {"Reference": "NEW-0", "Customer": "Ada", "Email": "ada@example.test", "Total": "5"}
        with serving(home, *_FLAGS) as agent:
            agent.open(f"{site.url}/admin/shop/order/add/")
            agent.fill({"Username": shop.username, "Password": shop.password}, "Log in")
            agent.fill(order, "Save")
            agent.save_flow(name="add_order", variables={"reference": "NEW-0", "password": shop.password})
        (shell.directory / "rows.csv").write_text("reference\n" + "".join(f"NEW-{n + 1}\n" for n in range(rows)))
        argv = ["add_order", "--rows", "rows.csv", "--var", f"password={shop.password}"]
        began = time.monotonic()
        # A row makes about 40 requests.
        made = killing.kill_and_resume(shell, site, argv, kills, killing.random_pause(seed, 60 * rows // kills))
        arrived = killing.arrivals(site, "reference")
        print(f"{rows} rows, {made} kills, {time.monotonic() - began:.0f} s")
        print("Most arrivals of one row:", max(arrived.values()))
        print(dict(killing.account(shell.directory / "rows.add_order.results.csv", "reference", arrived)))
        print("In the database:", shop.query("select count(*) - 1 from shop_order where reference like 'NEW-%'")[0][0])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.flows")
    for name, default in {"trials": 30, "rows": 200, "kills": 12, "seed": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    if options.trials:
        with tempfile.TemporaryDirectory() as home:
            _changing_apps(Path(home), options.trials, options.seed)
    if options.rows:
        with tempfile.TemporaryDirectory() as home:
            _killed_run(Path(home), options.rows, options.kills, options.seed)


if __name__ == "__main__":
    main()
