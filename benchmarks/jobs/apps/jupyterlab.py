"""JupyterLab, with a Python kernel."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from benchmarks.jobs.apps import Job

_PACKAGES = ("jupyterlab==4.7.0", "jupyter-server==2.21.3", "ipykernel==7.4.0")
_UV = Path(__file__).resolve().parents[3] / ".tools" / "bin" / "uv"
_CELLS = ("prices = [12.5, 40, 7.25, 19]", "total = sum(price)\nprint(total)", "print('End of report')")
_SETTINGS = "[server]\nhost = localhost\nport = 8080\nworkers = 2\n"


def install(folder):
    if not (folder / "bin" / "jupyter-lab").exists():
        subprocess.run([_UV, "venv", "-q", "--clear", "--python", sys.executable, folder], check=True)
        subprocess.run([_UV, "pip", "install", "-q", "--compile-bytecode", "--python", folder, *_PACKAGES], check=True)


@contextmanager
def running(folder, home):
    root, config = home / "lab", home / "jupyter"
    _seed(root, config)
    (home / "uploads" / "raw.csv").write_text("city,visits\nOslo,3\n")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        folder / "bin" / "jupyter-lab",
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}", "--IdentityProvider.token=jobs"),
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    env = {"HOME": str(config), "PATH": f"{folder / 'bin'}:{os.defpath}", "LANG": "C.UTF-8"}
    with (
        (home / "jupyter.log").open("w") as log,
        subprocess.Popen(command, cwd=root, env=env, stdout=log, stderr=log) as server,
    ):
        try:
            while "is running at" not in (home / "jupyter.log").read_text():
                if server.poll() is not None:
                    raise RuntimeError(f"JupyterLab did not start. See {log.name}.")
                time.sleep(0.2)
            yield _jobs(f"http://127.0.0.1:{port}/lab?token=jobs", root, home)
        finally:
            server.terminate()


def _seed(root, config):
    (root / "data").mkdir(parents=True)
    (root / "settings.ini").write_text(_SETTINGS)
    blank = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    notebook = {
        "cells": [{**blank, "id": f"cell-{number}", "source": source} for number, source in enumerate(_CELLS)],
        "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    (root / "report.ipynb").write_text(json.dumps(notebook))
    settings = config / ".jupyter" / "lab" / "user-settings" / "@jupyterlab" / "apputils-extension"
    settings.mkdir(parents=True)
    (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false", "checkForUpdates": false}')


def _jobs(url, root, home):
    def text(path):
        return path.read_text() if path.exists() else ""

    def outputs(name):
        return [json.dumps(cell.get("outputs")) for cell in json.loads(text(root / name) or '{"cells": []}')["cells"]]

    def is_mended(answer):
        found = outputs("report.ipynb")
        return "78.75" in answer and len(found) >= len(_CELLS) and "78.75" in found[1]

    edited = _SETTINGS.replace("8080", "9090").strip()
    return [
        Job(
            "notebook",
            f"In JupyterLab at {url}, make a Python notebook, run a cell that computes 2**100, "
            "and save the notebook, with that output, as powers.ipynb.",
            lambda _: any(str(2**100) in output for output in outputs("powers.ipynb")),
        ),
        Job(
            "mend",
            "One cell of report.ipynb has a mistake. Mend it, run the notebook and save it. Answer with the total.",
            is_mended,
        ),
        Job(
            "upload",
            f"Upload {home}/uploads/raw.csv into the folder data, and rename it there to visits.csv.",
            lambda _: "Oslo,3" in text(root / "data" / "visits.csv") and not any(root.rglob("raw.csv")),
        ),
        Job(
            "download",
            "In settings.ini, in the top folder, change the port to 9090 and nothing else. Save it and download it.",
            lambda _: (
                text(root / "settings.ini").strip() == edited
                and any(text(path).strip() == edited for path in (home / "downloads").rglob("settings*.ini"))
            ),
        ),
    ]
