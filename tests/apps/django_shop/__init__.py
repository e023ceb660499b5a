"""A real Django admin with 120 orders, 21 of them refunded."""

import sqlite3
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

USERNAME = "admin"
PASSWORD = "shop-test-password"
DATABASE = "shop.sqlite3"
MEDIA = "media"

_ROOT = Path(__file__).resolve().parents[3]
_START_SECONDS = 60


@dataclass(frozen=True)
class Shop:
    url: str
    directory: Path
    username: str = USERNAME
    password: str = PASSWORD

    @property
    def media(self) -> Path:
        """The folder that uploaded files land in."""
        return self.directory / MEDIA

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        """Read the database file itself, so that a test need not believe the page."""
        with closing(sqlite3.connect(f"{(self.directory / DATABASE).as_uri()}?mode=ro", uri=True)) as database:
            return database.execute(sql, parameters).fetchall()


@contextmanager
def running(directory: Path | str) -> Iterator[Shop]:
    """Serve a freshly seeded shop on loopback, with its database, uploads and log in `directory`."""
    directory = Path(directory).resolve()
    directory.mkdir(parents=True, exist_ok=True)
    (directory / DATABASE).unlink(missing_ok=True)
    log_path = directory / "django.log"
    # A process of its own, because Django's settings can be made only once in each.
    command = [sys.executable, "-m", f"{__name__}.serve", str(directory)]
    with (
        log_path.open("wb") as log,
        subprocess.Popen(command, cwd=_ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log) as server,
        ThreadPoolExecutor(1) as reader,
    ):
        try:
            try:
                port = reader.submit(server.stdout.readline).result(_START_SECONDS)
            except TimeoutError:
                port = b""
            if not port:
                raise RuntimeError(f"The Django shop did not start:\n{log_path.read_text(errors='replace')}")
            yield Shop(f"http://127.0.0.1:{int(port)}/admin/", directory)
        finally:
            server.kill()
