"""Records a flow once, changes the app at random, replays it, and reads from the app's own data what was hit."""

import random
import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import dataclass

from benchmarks.flows.altering_proxy import AlteringProxy
from tests.apps import django_shop, react_app
from tests.support.agent import Agent, Refused

NAMES = ("Alex", "Alex Alder", "Bea", "Bea Birch", "Chen Elm", "Dara Oak", "Eli", "Fay Pine", "Gus Elm", "Hana")
TITLES = ("Printer", "Printer jam", "Printer jam 2", "VPN", "VPN is slow", "Laptop 1", "Laptop 10", "New desk")
_SLOW_S = 4.0


@dataclass
class Trials:
    agent: Agent
    proxy: AlteringProxy
    rng: random.Random

    def replay(self, number: int, flow: str, **variables: object) -> bool:
        """Every fifth trial has an answer that takes longer than a step waits on a quiet page."""
        self.proxy.delays = [self.rng.uniform(0, 0.15) for _ in range(6)]
        if number % 5 == 1:
            self.proxy.delays[self.rng.randrange(1, 4)] = _SLOW_S
        self.agent.close_page(all=True)
        try:
            return bool(self.agent.call(flow, **variables))
        except Refused:
            return False


def _verdict(ran: bool, done: list[object], wanted: list[object], possible: int) -> str:
    """`possible` is how many of the wanted things can be done, in order, before a target is missing."""
    if done != wanted[: len(done)] or len(done) > possible:
        return "wrong"
    if possible < len(wanted):
        return "stopped rightly" if not ran and len(done) == possible else "stopped needlessly"
    return "right" if ran and done == wanted else "stopped needlessly"


def record_on_django(agent: Agent, url: str) -> str:
    agent.open(f"{url}/admin/")
    agent.fill({"Username": django_shop.USERNAME, "Password": django_shop.PASSWORD}, "Log in")
    agent.act(action="click Change in the row of Orders, then open ORD-1110")
    agent.fill({"Customer": "Ada Lovelace", "Status": "Shipped"}, "Save")
    agent.act(action='tick the box of ORD-1112, choose "Delete selected orders" in Action and click Go')
    agent.click("Yes, I’m sure")
    values = {"password": django_shop.PASSWORD, "edited": "ORD-1110", "customer": "Ada Lovelace", "deleted": "ORD-1112"}
    return agent.save_flow(name="tidy_orders", variables=values)


def on_django(trials: Trials, shop: django_shop.Shop, count: int) -> Counter[str]:
    record_on_django(trials.agent, trials.proxy.url)
    verdicts, rng = Counter[str](), trials.rng
    for number in range(count):
        pool = [f"ORD-{n}" for n in (1, 10, 11, 100, 101, 110, 1110, 1112, 11100, 11120)]
        edited, deleted = rng.sample(pool, 2)
        present = [ref for ref in rng.sample(pool, len(pool)) if ref in (edited, deleted) or rng.random() < 0.7]
        if gone := rng.choice([edited, deleted]) if number % 3 == 2 else None:
            present.remove(gone)
        with closing(sqlite3.connect(shop.directory / django_shop.DATABASE)) as database, database:
            database.execute("delete from shop_order")
            insert = "insert into shop_order values (null, ?, ?, 'a@example.test', 'new', 5, 0)"
            database.executemany(insert, [(ref, rng.choice(NAMES)) for ref in present])
        trials.proxy.prefix = f"x{number}-".encode() * (number % 2)
        values = {"password": shop.password, "edited": edited, "deleted": deleted, "customer": f"Customer {number}"}
        ran = trials.replay(number, "tidy_orders", **values)
        after = shop.query("select reference, customer, status from shop_order")
        done = [row for row in after if row[2] != "new" or row[1] not in NAMES]
        done += sorted(set(present) - {row[0] for row in after})
        wanted = [(edited, values["customer"], "shipped"), deleted]
        verdicts[_verdict(ran, done, wanted, {edited: 0, deleted: 1}.get(gone, 2))] += 1
    return verdicts


def record_on_react(agent: Agent, url: str, app: react_app.App) -> str:
    tickets = [{"title": title, "owner": owner} for title, owner in zip(TITLES[:4], NAMES, strict=False)]
    people = [{"name": name, "boss": "Hana"} for name in ("Eli", "Gus Elm", "Bea")]
    app.desk.update(tickets=tickets, people=people, skin="")
    agent.open(f"{url}/?desk")
    agent.act(action='type "Fixed it" into Note, click Resolve for "Printer jam"')
    agent.act(action="click Remove in the row of Gus Elm and click Confirm")
    return agent.save_flow(name="clear_desk", variables={"ticket": "Printer jam", "note": "Fixed it"})


def on_react(trials: Trials, app: react_app.App, count: int) -> Counter[str]:
    record_on_react(trials.agent, trials.proxy.url, app)
    verdicts, rng = Counter[str](), trials.rng
    for number in range(count):
        ticket, gone = rng.choice(TITLES), rng.choice(["ticket", "person"]) if number % 3 == 2 else ""
        titles = rng.sample([title for title in TITLES if title != ticket], rng.randrange(5)) + [ticket] * (
            gone != "ticket"
        )
        names = rng.sample([n for n in NAMES if n != "Gus Elm"], rng.randrange(5)) + ["Gus Elm"] * (gone != "person")
        app.desk.update(
            tickets=[{"title": title, "owner": rng.choice(NAMES)} for title in rng.sample(titles, len(titles))],
            # The one to remove is also named in the rows of others.
            people=[{"name": name, "boss": rng.choice(["Gus Elm", "Hana"])} for name in rng.sample(names, len(names))],
            skin=f"s{number}-" * (number % 2),
        )
        app.records.clear()
        ran = trials.replay(number, "clear_desk", ticket=ticket, note=f"Note {number}")
        wanted = [{"resolved": ticket, "note": f"Note {number}"}, {"removed": "Gus Elm"}]
        verdicts[_verdict(ran, list(app.records), wanted, {"ticket": 0, "person": 1}.get(gone, 2))] += 1
    return verdicts
