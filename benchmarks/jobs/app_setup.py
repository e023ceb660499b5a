"""What the apps' modules share: installing once, running a server, and reading SQLite."""

import fcntl
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager

from benchmarks.errors import SetupError
from benchmarks.install import pip_install

# Each instance has its own network namespace, so one port serves all, and a goal reads the same for each server.
PORT = 8300
URL = f"http://127.0.0.1:{PORT}"
_START_SECONDS = 180


def build_once(folder, pins, build):
    """Call `build(folder)` on an empty folder, unless that was done with the same `pins`."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    stamp = folder / "installed-pins"
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if stamp.is_file() and stamp.read_text() == repr(pins):
            return
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        build(folder)
        stamp.write_text(repr(pins))


def install_python_packages(folder, pins):
    build_once(
        folder / "packages",
        pins,
        lambda target: subprocess.run([*pip_install(), "-q", f"--target={target}", *pins], check=True),
    )


def python(*arguments):
    # -S keeps this environment's packages from the app.
    return [sys.executable, "-S", *arguments]


def python_environment(folder, *paths, **variables):
    path = os.pathsep.join(map(str, [folder / "packages", *paths]))
    return {"PATH": os.defpath, "LANG": "C.UTF-8", "TZ": "UTC", "PYTHONPATH": path, **variables}


@contextmanager
def serving(command, home, *, port=PORT, **options):
    """Run `command` until the block ends. The block starts once it listens on `port`."""
    log = home / f"app-{port}.log"
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output, **options) as server:
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _is_listening(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise SetupError(f"The app did not start. See {log}.")
                time.sleep(0.1)
            yield
        finally:
            server.kill()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def rows(database, sql, *parameters):
    with closing(sqlite3.connect(database, timeout=30)) as connection:
        connection.row_factory = sqlite3.Row
        return [dict(row) for row in connection.execute(sql, parameters)]


def insert(database, table, records):
    with closing(sqlite3.connect(database)) as connection, connection:
        for record in records:
            marks = ", ".join("?" for _ in record)
            connection.execute(f"insert into {table} ({', '.join(record)}) values ({marks})", [*record.values()])


def empty(database, *tables):
    with closing(sqlite3.connect(database)) as connection, connection:
        for table in tables:
            connection.execute(f"delete from {table}")
