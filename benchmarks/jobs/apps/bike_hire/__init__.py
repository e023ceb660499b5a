"""Spoke, a bike hire app in React under Vite's dev server. Each job is to find the cause of one planted fault."""

import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from benchmarks.errors import SetupError
from benchmarks.jobs.app_setup import URL, build_once, serving
from benchmarks.jobs.apps import Job
from benchmarks.jobs.apps.bike_hire.faults import FAULTS

TABYARD_OPTIONS = ("--tools=+debug",)
_PINS = (
    "vite@8.4.6",
    "@vitejs/plugin-react@6.4.0",
    "react@19.3.1",
    "react-dom@19.3.1",
    "react-router@7.18.8",
    "ws@8.23.4",
)
_API_PORT = 8301


def install(folder):
    npm = ["npm", "install", "--silent", "--ignore-scripts", "--no-audit", "--save-exact"]
    build_once(folder, _PINS, lambda target: subprocess.run([*npm, "--prefix", target, *_PINS], check=True))


@contextmanager
def running(folder, home):
    with serving_site(folder, home, FAULTS):
        yield [job_for(fault) for fault in FAULTS]


def job_for(fault):
    goal = f"A user reports of {URL}{fault.route}: {fault.symptom}\nFind the cause, and answer in a sentence or two."
    return Job(fault.name, goal, fault.is_explained_by)


def write_site(target, faults):
    """Copy the good app to `target`, and plant `faults` in the copy."""
    shutil.copytree(Path(__file__).with_name("site"), target)
    for fault in faults:
        file = target / fault.file
        text = file.read_text(encoding="utf-8")
        if text.count(fault.good) != 1:
            raise SetupError(f"To plant {fault.name}, {fault.file} must hold {fault.good!r} exactly once.")
        file.write_text(text.replace(fault.good, fault.broken), encoding="utf-8")


@contextmanager
def serving_site(folder, home, faults):
    """Serve the app at `URL`, with `faults` planted. The servers' logs go to `home`."""
    # The copy is outside `home`, where the relay would let a model read any file that a reply names.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        site = Path(temporary) / "spoke"
        write_site(site, faults)
        (site / "node_modules").symlink_to(folder / "node_modules")
        vite = ["node", "node_modules/vite/bin/vite.js", "--config", "vite.config.mjs", "--configLoader", "native"]
        with serving(["node", "api.mjs"], home, port=_API_PORT, cwd=site), serving(vite, home, cwd=site):
            yield
