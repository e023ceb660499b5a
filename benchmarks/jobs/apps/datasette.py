"""Datasette from PyPI, on a made-up table of bird sightings."""

import csv
import random
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager

from benchmarks.jobs.apps import Job

_VERSION = "0.65.1"
_SPECIES = ["avocet", "bittern", "curlew", "dunlin", "egret", "godwit", "heron", "knot"]
_SITES = ["Ash Fen", "Black Weir", "Cold Marsh", "Dove Point", "East Spit"]


def install(folder):
    if not (folder / "bin" / "datasette").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "-q", f"datasette=={_VERSION}"], check=True)


@contextmanager
def running(folder, home):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    rows = _seed(home / "birds.db")
    command = [folder / "bin" / "datasette", home / "birds.db", "--host", "127.0.0.1", "--port", str(port)]
    with (home / "datasette.log").open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as server:
        try:
            _wait(port)
            yield _jobs(rows, f"http://127.0.0.1:{port}/", home)
        finally:
            server.terminate()


def _wait(port):
    for _ in range(300):
        try:
            return socket.create_connection(("127.0.0.1", port)).close()
        except OSError:
            time.sleep(0.2)
    raise TimeoutError("Datasette did not start; see datasette.log.")


def _seed(path):
    dice = random.Random(7)
    rows = [
        (number, dice.choice(_SPECIES), dice.choice(_SITES), dice.randint(1, 60), f"R{ring}")
        for number, ring in enumerate(dice.sample(range(10000, 100000), 600), 1)
    ]
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(
            "create table sightings (id integer primary key, species text, site text, flock int, ring text)"
        )
        database.executemany("insert into sightings values (?, ?, ?, ?, ?)", rows)
    return rows


def _jobs(rows, url, home):
    large = [species for _, species, site, flock, _ in rows if site == "Cold Marsh" and flock > 40]
    most = max(map(large.count, _SPECIES))
    totals = {name: sum(flock for _, _, site, flock, _ in rows if site == name) for name in _SITES}
    best = max(totals, key=totals.__getitem__)
    by_ring = sorted(rows, key=lambda row: row[4])

    def has_export(answer):
        wanted = sorted(str(row[0]) for row in rows)
        return by_ring[149][4] in answer and any(
            sorted(row.get("id", "") for row in csv.DictReader(path.read_text().splitlines())) == wanted
            for path in (home / "downloads").rglob("*.csv")
        )

    return [
        Job(
            "facet",
            f"At {url}, filter the sightings to flocks of more than 40 at Cold Marsh, and facet them by species. "
            "Answer with the commonest species and its number of sightings.",
            lambda answer: str(most) in answer and any(s in answer.lower() for s in large if large.count(s) == most),
        ),
        Job(
            "sql",
            "Run SQL to find the site with the greatest sum of flocks. Answer with the site and the sum.",
            lambda answer: best in answer and str(totals[best]) in answer,
        ),
        Job(
            "export",
            "Sort all the sightings by ring, ascending, page to the 150th, and answer with its ring. "
            "Also download all the sightings as a CSV file.",
            has_export,
        ),
    ]
