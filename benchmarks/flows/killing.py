"""Kills `tabyard replay --rows` at random moments, resumes it, and holds its results against the server's log."""

import csv
import random
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from urllib.parse import parse_qs

import psutil

from tests.support.command_line import Shell, survivors
from tests.support.site import Site


def arrivals(site: Site, field: str) -> Counter[str]:
    forms = (parse_qs(request.body.decode()) for request in list(site.requests) if request.command == "POST")
    return Counter(form[field][0] for form in forms if field in form)


def kill_and_resume(shell: Shell, site: Site, argv: list[object], kills: int, pause: Callable[[], int]) -> int:
    """Each kill comes when so many further requests have reached the server. Returns how many were made."""
    for made in range(kills):
        target = len(site.requests) + pause()
        with shell.start("replay", *argv) as run:
            while run.poll() is None and len(site.requests) < target:
                with site.arrived:
                    site.arrived.wait_for(lambda: len(site.requests) >= target, timeout=0.2)  # noqa: B023
            if run.poll() is not None:
                return made
            family = psutil.Process(run.pid).children(recursive=True)
            run.kill()
        assert not survivors(family)
    shell.start("replay", *argv).communicate(timeout=1800)
    return kills


def account(results: Path, field: str, arrived: Counter[str]) -> Counter[str]:
    with results.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        if row["tabyard_message"] and not row["tabyard_message"].startswith("The run ended"):
            print(f"Not by a kill: {row['tabyard_message']}")
    return Counter(f"{row['tabyard_status']}, arrived {arrived[row[field]]}" for row in rows)


def random_pause(seed: int, most: int) -> Callable[[], int]:
    rng = random.Random(seed)
    return lambda: rng.randrange(1, most)
