"""Streamlit, which draws a React page over a WebSocket, with the expenses desk in `streamlit_site`."""

import json
import random
import sqlite3
from contextlib import closing, contextmanager
from datetime import date, timedelta
from pathlib import Path

from benchmarks.jobs import app_setup
from benchmarks.jobs.app_setup import PORT, URL, python, python_environment, rows
from benchmarks.jobs.checks import JobMaker

_PINS = ("streamlit==1.69.0", "pandas==3.1.2")
_SCHEMA = """
create table claims (
    id integer primary key, employee, category, date, amount, purpose, projects, receipt, status, note
);
create table people (name, office, approver, card_limit);
create table budgets (year, category, amount, frozen);
create table policy (name, value);
"""
_NAMES = (
    "Aisha Khan, Ben Carter, Carla Mendes, Dev Patel, Elin Berg, Femi Adeyemi, Grace Liu, Hugo Marsh, Ines Duarte, "
    "Jack Nolan, Kira Novak, Liam Doyle, Maya Rossi, Maya Ross, Noor Haddad, Owen Price"
).split(", ")
_PEOPLE = [
    {
        "name": name,
        "office": ("Leeds", "Bristol", "Glasgow")[number % 3],
        "approver": "Hugo Marsh" if name == "Ben Carter" else "Ben Carter",
        "card_limit": 300 + number * 7 % 5 * 150,
    }
    for number, name in enumerate(_NAMES)
]
_PURPOSES = {
    "Travel": ("Train to a client", "Airport taxi", "Flight to the trade fair"),
    "Meals": ("Team lunch", "Dinner with a client"),
    "Lodging": ("Hotel for the site visit", "Conference hotel"),
    "Equipment": ("Headset", "Second monitor"),
    "Training": ("First aid course", "Exam fee"),
}
_POLICY = {
    "meal_limit": 30,
    "mileage": 40,
    "second_approval": ["Equipment", "Lodging"],
    "self_approval": True,
    "reminder_day": "Monday",
    "copy_finance": False,
}
_OPTIONS = (
    *(f"--server.port={PORT}", "--server.address=127.0.0.1", "--server.headless=true", "--server.fileWatcherType=none"),
    *("--browser.gatherUsageStats=false", "--global.developmentMode=false", "--client.toolbarMode=viewer"),
)


def install(folder):
    app_setup.install_python_packages(folder, _PINS)


@contextmanager
def running(folder, home):
    data = home / "app"
    data.mkdir()
    database, claims = data / "expenses.db", list(_claims())
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(_SCHEMA)
    budgets = [
        {"year": year, "category": category, "amount": 21000 - 3500 * number + 500 * (year - 2030), "frozen": 0}
        for year in (2030, 2031)
        for number, category in enumerate(_PURPOSES)
    ]
    policy = [{"name": name, "value": json.dumps(value)} for name, value in _POLICY.items()]
    for table, records in {"claims": claims, "people": _PEOPLE, "budgets": budgets, "policy": policy}.items():
        app_setup.insert(database, table, records)
    (home / "uploads/hotel-bill.txt").write_text("Station Hotel, two nights: 238.40\n")
    script = Path(__file__).with_name("streamlit_site") / "expenses.py"
    command = python("-m", "streamlit", "run", script, *_OPTIONS)
    with app_setup.serving(command, home, cwd=data, env=python_environment(folder, HOME=str(data))):
        yield _jobs(database, claims, home)


def _claims():
    chance = random.Random(18)
    for number in range(90):
        category = [*_PURPOSES, "Travel", "Meals"][number % 7]
        yield {
            "id": 1001 + number,
            "employee": chance.choice(_NAMES),
            "category": category,
            "date": str(date(2030, 7, 1) + timedelta(2 * number)),
            "amount": chance.randrange(1500, 9000 if category == "Meals" else 42000) / 100,
            "purpose": chance.choice(_PURPOSES[category]),
            "projects": "Atlas",
            "receipt": "" if number % 3 == 0 else f"receipt-{1001 + number}.pdf",
            "status": "Submitted" if number >= 62 else chance.choice(["Paid"] * 5 + ["Approved", "Rejected"]),
            "note": "",
        }


def _records(database):
    policy = {row["name"]: json.loads(row["value"]) for row in rows(database, "select * from policy")}
    return {
        **{("claim", row["id"]): row for row in rows(database, "select * from claims")},
        **{("person", row["name"]): row for row in rows(database, "select * from people")},
        **{("budget", row["year"], row["category"]): row for row in rows(database, "select * from budgets")},
        "policy": policy | {"second_approval": sorted(policy["second_approval"])},
    }


def _jobs(database, claims, home):
    introduction = f"The expenses desk is at {URL}/ (user finance, password ledger-2031)."
    job = JobMaker(introduction, lambda: _records(database)).job
    approved, rejected = {"status": "Approved"}, {"status": "Rejected", "note": "Receipt missing"}
    return [
        job(
            "claim",
            "Submit a claim for Maya Ross: Lodging, 238.40 pounds, on 14 December 2030, with the purpose "
            f'"Two nights in York", for the projects Beacon and Delta, with the receipt {home}/uploads/hotel-bill.txt.',
            {
                ("claim", 1091): {
                    "employee": "Maya Ross",
                    "category": "Lodging",
                    "amount": 238.4,
                    "date": "2030-12-14",
                    "purpose": "Two nights in York",
                    "projects": "Beacon,Delta",
                    "receipt": "hotel-bill.txt",
                    "status": "Submitted",
                }
            },
        ),
        job(
            "review",
            "Decide every submitted Meals claim: approve it, with no note, if it has a receipt, and otherwise reject "
            'it with the note "Receipt missing".',
            {
                ("claim", claim["id"]): approved if claim["receipt"] else rejected
                for claim in claims
                if (claim["status"], claim["category"]) == ("Submitted", "Meals")
            },
            has_loop=True,
        ),
        job(
            "policy",
            "Change the policy: a daily meal limit of 45 pounds; a second approval for Equipment and Training only; "
            "managers may not approve their own claims; reminders on Friday, with a copy to finance.",
            {
                "policy": {
                    "meal_limit": 45,
                    "second_approval": ["Equipment", "Training"],
                    "self_approval": False,
                    "reminder_day": "Friday",
                    "copy_finance": True,
                }
            },
        ),
        job(
            "total",
            "What is the total, in pounds, of the claims with the status Paid that are over 100 pounds each? Change "
            "nothing, and answer with the number only.",
            {},
            number=sum(claim["amount"] for claim in claims if claim["status"] == "Paid" and claim["amount"] > 100),
            has_loop=True,
        ),
        job(
            "budgets",
            "In the budgets of 2031, move 1,500 pounds from Travel to Training, mark Equipment as frozen, and save.",
            {
                ("budget", 2031, "Travel"): {"amount": 20000},
                ("budget", 2031, "Training"): {"amount": 9000},
                ("budget", 2031, "Equipment"): {"frozen": 1},
            },
            group="later",
        ),
        job(
            "approvers",
            "Make Elin Berg the approver of everyone in the Leeds office, and raise each of their card limits by 100.",
            {
                ("person", person["name"]): {"approver": "Elin Berg", "card_limit": person["card_limit"] + 100}
                for person in _PEOPLE
                if person["office"] == "Leeds"
            },
            group="later",
            has_loop=True,
        ),
    ]
