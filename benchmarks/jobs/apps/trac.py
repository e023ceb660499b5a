"""Trac, an issue tracker and wiki of plain forms, with the tickets of a booking product."""

import random
import re
import shutil
import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial

from benchmarks.jobs import app_setup
from benchmarks.jobs.app_setup import PORT, URL, python, python_environment
from benchmarks.jobs.checks import JobMaker, containing, keyed

_PINS = ("trac==1.6", "jinja2==3.1.6", "setuptools==79.0.1")
_PARTS = {
    "Billing": ("Invoice list", "Refund form", "VAT report"),
    "Calendar": ("Week view", "Room picker", "Repeat dialog"),
    "Accounts": ("Profile page", "Team list"),
}
_FAULTS = (
    "is slow with many entries",
    "shows the wrong time zone",
    "loses input after an error",
    "cannot be used with a keyboard",
    "is cut off when printed",
    "is not translated",
)
_VERSIONS = ("2.1", "2.2", "2.3")
_DAY = 86_400_000_000
_START = int(datetime(2026, 3, 2, 9, tzinfo=UTC).timestamp()) * 1_000_000


def install(folder):
    app_setup.install_python_packages(folder, _PINS)

    def create(target):
        admin = python("-m", "trac.admin.console", target / "bookings")
        for arguments in (["initenv", "Bookings", "sqlite:db/trac.db"], "permission add anonymous TRAC_ADMIN".split()):
            subprocess.run([*admin, *arguments], env=python_environment(folder), stdout=subprocess.DEVNULL, check=True)

    app_setup.build_once(folder / "site", _PINS, create)


@contextmanager
def running(folder, home):
    data = shutil.copytree(folder / "site/bookings", home / "app")
    database, tickets = data / "db/trac.db", list(_tickets())
    _seed(database, tickets)
    # The default names a logo that does not exist.
    settings = data / "conf/trac.ini"
    settings.write_text(settings.read_text().replace("site/your_project_logo.png", "common/trac_banner.png"))
    (home / "uploads/export.log").write_text("ERROR export stopped at row 5000\n")
    command = python("-m", "trac.web.standalone", "--single-env", "--hostname=127.0.0.1", f"--port={PORT}", data)
    with app_setup.serving(command, home, cwd=data, env=python_environment(folder, HOME=str(data))):
        yield _jobs(database, tickets, home)


def _tickets():
    chance = random.Random(18)
    subjects = [(name, f"{part} {fault}") for name, parts in _PARTS.items() for part in parts for fault in _FAULTS]
    chance.shuffle(subjects)
    for number, (component, summary) in enumerate(subjects, 1):
        is_closed = number % 5 in (0, 2)
        yield {
            "id": number,
            "type": "defect",
            "time": _START + number * _DAY,
            "changetime": _START + (number + 4) * _DAY,
            "component": component,
            "priority": chance.choice(["minor", "major", "major", "critical"]),
            "owner": ("mira", "jonas", "tariq")[number % 3],
            "reporter": "support",
            "cc": "",
            "version": "" if number % 4 == 1 else _seen_in(number),
            "milestone": "Spring" if number <= 14 else chance.choice(["Summer", "Backlog"]),
            "status": "closed" if is_closed else "assigned",
            "resolution": ("wontfix" if number % 10 == 0 else "fixed") if is_closed else "",
            "summary": summary,
            "description": f"{summary}. A customer who runs version {_seen_in(number)} reported it by phone.",
            "keywords": "",
        }


def _seen_in(number):
    return _VERSIONS[number * number // 7 % 3]


def _hours(ticket):
    return [1 + ticket["id"] * (entry + 3) % 7 for entry in range(1 + ticket["id"] // 3 % 3)]


def _seed(database, tickets):
    app_setup.empty(database, "component", "milestone", "version")
    insert = partial(app_setup.insert, database)
    insert("component", [{"name": name, "owner": "mira", "description": ""} for name in _PARTS])
    insert("version", [{"name": name, "time": 0, "description": ""} for name in _VERSIONS])
    milestones = ("Spring", "Summer", "Backlog")
    insert("milestone", [{"name": name, "due": 0, "completed": 0, "description": ""} for name in milestones])
    insert("ticket", tickets)
    comments = [
        {
            "ticket": ticket["id"],
            "time": ticket["time"] + entry * _DAY,
            "author": ticket["owner"],
            "field": "comment",
            "oldvalue": str(entry),
            "newvalue": f"{('Reproduced it', 'Tried a patch', 'Tested again')[entry - 1]}. Time spent: {hours} h.",
        }
        for ticket in tickets
        for entry, hours in enumerate(_hours(ticket), 1)
    ]
    insert("ticket_change", comments)


def _records(database):
    rows = partial(app_setup.rows, database)
    for ticket in rows("select * from ticket"):
        comments = "select newvalue from ticket_change where field = 'comment' and newvalue != '' and ticket = ?"
        files = "select filename from attachment where type = 'ticket' and id = ?"
        record = {name: value or "" for name, value in ticket.items() if name != "changetime"}
        record["comments"] = " | ".join(row["newvalue"] for row in rows(f"{comments} order by time", ticket["id"]))
        record["files"] = [row["filename"] for row in rows(files, str(ticket["id"]))]
        yield ("ticket", ticket["id"]), record
    for table in ("component", "version"):
        for row in rows(f"select * from {table}"):
            yield (table, row["name"]), {name: value or "" for name, value in row.items()}
    for row in rows("select name, due, completed from milestone"):
        due = str(datetime.fromtimestamp(row["due"] / 1e6, UTC).date()) if row["due"] else ""
        yield ("milestone", row["name"]), {"due": due, "is_completed": bool(row["completed"])}
    for row in rows("select name, text, max(version) from wiki group by name"):
        yield ("wiki", row["name"]), {"text": row["text"]}
    for row in rows("select * from permission"):
        yield ("permission", row["username"], row["action"]), {}


def _jobs(database, tickets, home):
    job = JobMaker(f"The team's Trac is at {URL}/ (no login).", lambda: keyed(_records(database))).job
    still_open = [ticket for ticket in tickets if ticket["status"] != "closed"]
    fixed = [ticket for ticket in tickets if ticket["resolution"] == "fixed" and ticket["milestone"] == "Spring"]
    duplicate, new_id = still_open[-4], len(tickets) + 1
    (start_page,) = app_setup.rows(database, "select text from wiki where name = 'WikiStart'")

    def is_release_note(text):
        lines = [" ".join(line.split()) for line in text.splitlines() if line.strip()]
        items = [re.sub(r"^[*-] ", "", line) for line in lines[1:] if line[0] in "*-"]
        is_headed = bool(lines) and lines[0].startswith("=") and lines[0].strip("= ") == "Spring release"
        return is_headed and items == [f"#{ticket['id']} {ticket['summary']}" for ticket in fixed]

    def is_linked_at_end(text):
        old, new = " ".join(start_page["text"].split()), " ".join(text.split())
        return new.startswith(old) and "SpringRelease" in new.removeprefix(old)

    return [
        job(
            "ticket",
            'File a critical defect "Large exports stop half way" in the component Billing, for the milestone Summer '
            'and version 2.3, with the description "Stops at row 5000." and the attachment '
            f'{home}/uploads/export.log. Then close the ticket "{duplicate["summary"]}" as a duplicate, with the '
            'comment "Same cause as #N", where N is the new ticket\'s number.',
            {
                ("ticket", new_id): {
                    "summary": "Large exports stop half way",
                    "description": containing("Stops at row 5000."),
                    "type": "defect",
                    "priority": "critical",
                    "component": "Billing",
                    "milestone": "Summer",
                    "version": "2.3",
                    "files": ["export.log"],
                },
                ("ticket", duplicate["id"]): {
                    "status": "closed",
                    "resolution": "duplicate",
                    "comments": containing(f"Same cause as #{new_id}"),
                },
            },
        ),
        job(
            "versions",
            "Some tickets that are not closed have an empty Version field. Set it on each of them to the version that "
            "its description names.",
            {
                ("ticket", ticket["id"]): {"version": _seen_in(ticket["id"])}
                for ticket in still_open
                if not ticket["version"]
            },
            has_loop=True,
        ),
        job(
            "milestone",
            "Add a milestone Autumn, due on 15 October 2031 at 12:00. Then mark the milestone Spring as completed, "
            "and have its open tickets moved to Autumn.",
            {
                ("milestone", "Autumn"): {"due": "2031-10-15", "is_completed": False},
                ("milestone", "Spring"): {"is_completed": True},
                **{
                    ("ticket", ticket["id"]): {"milestone": "Autumn", "comments": containing("Reproduced it")}
                    for ticket in still_open
                    if ticket["milestone"] == "Spring"
                },
            },
        ),
        job(
            "notes",
            'Write the wiki page SpringRelease: the heading "Spring release", then a bulleted list of the tickets of '
            'the milestone Spring that were closed as fixed, lowest number first, each typed out as "#NUMBER SUMMARY". '
            "Add a link to the new page at the very end of the wiki's start page.",
            {("wiki", "SpringRelease"): {"text": is_release_note}, ("wiki", "WikiStart"): {"text": is_linked_at_end}},
        ),
        job(
            "team",
            "Add a component Mobile, owned by sofia, and make jonas the owner of the component Calendar. Grant a "
            "permission group named triage the permissions TICKET_BATCH_MODIFY and MILESTONE_MODIFY, and add sofia "
            f'to that group. Move the ticket "{still_open[7]["summary"]}" to Mobile and reassign it to sofia.',
            {
                ("component", "Mobile"): {"owner": "sofia"},
                ("component", "Calendar"): {"owner": "jonas"},
                ("permission", "triage", "TICKET_BATCH_MODIFY"): {},
                ("permission", "triage", "MILESTONE_MODIFY"): {},
                ("permission", "sofia", "triage"): {},
                ("ticket", still_open[7]["id"]): {"component": "Mobile", "owner": "sofia"},
            },
            group="later",
        ),
        job(
            "hours",
            "People note the time that they spent in their comments on tickets. How many hours in all are noted on the "
            "closed tickets that tariq owns? Change nothing, and answer with the number only.",
            {},
            number=sum(sum(_hours(t)) for t in tickets if (t["status"], t["owner"]) == ("closed", "tariq")),
            group="later",
            has_loop=True,
        ),
    ]
