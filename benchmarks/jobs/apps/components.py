"""Component libraries: the tests' React app, and a page with AG Grid Community."""

import json
import random
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.jobs.apps import Job
from tests.apps import react_app

_GRID = "ag-grid-community@36.3.0"
_SCRIPT = "node_modules/ag-grid-community/dist/ag-grid-community.min.js"
_PROFILE = {
    "name": "Ada Byron",
    "email": "ada@example.test",
    "role": "Editor",
    "city": "Lisbon",
    "plan": "Team",
    "notifications": False,
    "contact": "Phone",
    "volume": 55,
}
_CODE = "function twice(n) {\n  return n * 2;\n}"


def install(folder):
    if not (folder / _SCRIPT).exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["npm", "install", "--silent", "--ignore-scripts", "--prefix", folder, _GRID], check=True)


@contextmanager
def running(folder, home):
    rows = _rows()
    with react_app.running(home / "react") as app, _serving(folder, rows) as url:
        yield [*_react_jobs(app), *_grid_jobs(url, rows)]


def _react_jobs(app):
    def saved(key):
        return app.records[-1][key] if app.records else ""

    # The page's own rule for prices. Every fourth product, from the second, is for the garden.
    dearest = sorted(range(2, 201, 4), key=lambda number: number * 37 % 200)[-3:]
    return [
        Job(
            "profile",
            f"At {app.url}, save a profile for Ada Byron, ada@example.test: an Editor in the teams Design and Support, "
            "in Lisbon, on the Team plan, with notifications off, contact by phone and the volume at 55.",
            lambda _: (
                all(saved(key) == value for key, value in _PROFILE.items())
                and sorted(saved("teams")) == ["Design", "Support"]
            ),
        ),
        Job(
            "inventory",
            "In the inventory, select the three most expensive Garden products, and no other, and save.",
            lambda _: sorted(saved("selected")) == sorted(dearest),
        ),
        Job(
            "editors",
            "Keep the notes as they are, but add the paragraph: Checked by Ada.\n"
            f"Replace the script with exactly these three lines, then save.\n{_CODE}",
            lambda _: saved("code").strip() == _CODE and saved("notes") == "No notes yet.\nChecked by Ada.",
        ),
    ]


def _grid_jobs(url, rows):
    ranked = sorted((row for row in rows.values() if row["country"] == "Norway"), key=lambda row: -row["total"])
    wanted = {**rows, "ORD-0437": {**rows["ORD-0437"], "quantity": 75, "status": "Held"}}
    return [
        Job(
            "rank",
            f"At {url}, among the orders from Norway, which has the 38th highest total? Answer with the order alone.",
            lambda answer: answer.strip() == ranked[37]["order"],
        ),
        Job(
            "edit",
            "Set the quantity of order ORD-0437 to 75 and its status to Held. Change nothing else.",
            lambda _: rows == wanted,
        ),
    ]


def _rows():
    chance = random.Random(7)
    return {
        f"ORD-{number:04}": {
            "order": f"ORD-{number:04}",
            "customer": chance.choice(("Acme", "Borealis", "Cobalt", "Dunlin", "Ember", "Fjord")),
            "country": chance.choice(("Chile", "Japan", "Kenya", "Norway", "Spain")),
            "quantity": chance.randint(1, 50),
            "status": chance.choice(("Open", "Shipped")),
            "total": total,
        }
        for number, total in enumerate(chance.sample(range(100, 10_000), 500), 1)
    }


@contextmanager
def _serving(folder, rows):
    files = {
        "/": ("text/html", Path(__file__).with_name("components_grid.html")),
        "/ag-grid-community.min.js": ("text/javascript", folder / _SCRIPT),
    }

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/rows":
                self._reply("application/json", json.dumps(list(rows.values())).encode())
            elif self.path in files:
                kind, path = files[self.path]
                self._reply(kind, path.read_bytes())
            else:
                self.send_error(404)

        def do_POST(self):
            row = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            rows[row["order"]] = row
            self._reply("application/json", b"{}")

        def _reply(self, kind, body):
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
