"""Gitea from conda-forge, on SQLite. Later jobs build on earlier ones."""

import base64
import json
import os
import socket
import subprocess
import time
import urllib.error
import urllib.request
import zipfile
from contextlib import contextmanager

from benchmarks.jobs.apps import Job

_VERSION = "1.25.5"
_ADMIN, _PASSWORD = "keeper", "keeper-pass-4821"
_CONFIG = """
WORK_PATH = {work}
; The relay's namespace may map the user to root.
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
"""
_PARTS = ["pump", "valve", "timer", "sensor", "hose", "filter", "tank", "nozzle", "relay", "gauge"]
_FAULTS = ["leaks", "sticks", "rattles", "overheats", "drifts", "stalls"]
_WANTED = 23
_PLAN = "bed,crop\n1,leek\n2,kale\n"


def install(folder):
    if not (folder / "bin" / "gitea").exists():
        subprocess.run(
            ["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", f"gitea={_VERSION}"], check=True
        )


@contextmanager
def running(folder, home):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    work, url = home / "gitea", f"http://127.0.0.1:{port}/"
    work.mkdir()
    (work / "app.ini").write_text(_CONFIG.format(work=work, port=port))
    (home / "uploads" / "plan.csv").write_text(_PLAN)
    command = [folder / "bin" / "gitea", "--config", work / "app.ini", "--work-path", work]
    account = ["--admin", "--username", _ADMIN, "--password", _PASSWORD, "--email", "keeper@example.com"]

    def api(path, body=None, method=None):
        """Asks as the administrator. None means not found."""
        key = base64.b64encode(f"{_ADMIN}:{_PASSWORD}".encode()).decode()
        headers = {"Authorization": f"Basic {key}", "Content-Type": "application/json"}
        data = body and json.dumps(body).encode()
        request = urllib.request.Request(f"{url}api/v1/{path}", data, headers, method=method)
        try:
            with urllib.request.urlopen(request, timeout=30) as reply:
                return json.loads(reply.read() or "null")
        except urllib.error.HTTPError as error:
            if error.code == 404 and body is None:
                return None
            raise

    with (work / "output.log").open("w") as log:
        options = {"env": {"PATH": os.environ["PATH"], "HOME": str(work)}, "stdout": log, "stderr": log}
        subprocess.run([*command, "migrate"], check=True, **options)
        subprocess.run([*command, "admin", "user", "create", *account], check=True, **options)
        with subprocess.Popen([*command, "web"], **options) as server:
            try:
                _wait(api)
                _seed(api)
                yield _jobs(api, url, home)
            finally:
                server.terminate()


def _wait(api):
    for _ in range(300):
        try:
            return api("version")
        except OSError:
            time.sleep(0.2)
    raise TimeoutError("Gitea did not start; see gitea/output.log.")


def _seed(api):
    api("user/repos", {"name": "irrigation", "auto_init": True})
    for number in range(1, 61):
        place = "orchard" if number in (8, _WANTED, 47) else "greenhouse"
        weather = "frost" if number in (5, _WANTED, 52) else "rain"
        title = f"The {_PARTS[number % 10]} {_FAULTS[(number - 1) // 10]}"
        body = f"Seen in the {place} after {weather}. Serial number: SN-{number * 7919 % 10000:04}."
        api(f"repos/{_ADMIN}/irrigation/issues", {"title": title, "body": body})


def _jobs(api, url, home):
    garden = "repos/mira/garden"

    def text(path, branch="main"):
        found = api(f"{garden}/contents/{path}?ref={branch}")
        return base64.b64decode(found["content"]).decode().replace("\r\n", "\n") if found else ""

    def pull():
        return next((p for p in api(f"{garden}/pulls?state=all") or [] if p["title"] == "Add watering note"), None)

    def has_signed_up(_):
        user = api("users/mira")
        if user:
            # The last job needs the right to close issues.
            api(f"repos/{_ADMIN}/irrigation/collaborators/mira", {"permission": "write"}, "PUT")
        return user and user["email"] == "mira@example.com" and user["full_name"] == "Mira Holt"

    def has_repository(_):
        found = api(garden)
        return (
            found
            and (found["private"], found["description"]) == (True, "Allotment notes")
            and text("README.md")
            and "MIT License" in text("LICENSE")
        )

    def has_issue(_):
        return any(
            (issue["title"], issue["body"].strip()) == ("Slugs in bed 2", "They ate the kale.")
            and [(label["name"], label["color"]) for label in issue["labels"]] == [("pest", "aa3300")]
            and [user["login"] for user in issue["assignees"] or []] == ["mira"]
            for issue in api(f"{garden}/issues") or []
        )

    def has_pull(_):
        found = pull()
        lines = text("README.md", "watering").strip().splitlines()
        return (
            found
            and (found["head"]["ref"], found["base"]["ref"]) == ("watering", "main")
            and (lines[:1], lines[-1:]) == (["# garden"], ["Water at dawn."])
            and "Water at dawn." not in text("README.md")
        )

    def has_merged(_):
        found = pull()
        return (
            found
            and found["merged"]
            and any(r["body"].strip() == "Reads well." for r in api(f"{garden}/pulls/{found['number']}/reviews"))
            and len(api(f"{garden}/git/commits/{found['merge_commit_sha']}")["parents"]) == 1
            and not api(f"{garden}/branches/watering")
        )

    def has_archive(_):
        for path in filter(zipfile.is_zipfile, (home / "downloads").rglob("*.zip")):
            with zipfile.ZipFile(path) as archive:
                if "garden/plan.csv" in archive.namelist():
                    return text("plan.csv") == _PLAN
        return False

    def has_closed(answer):
        closed = api(f"repos/{_ADMIN}/irrigation/issues?state=closed")
        return [issue["number"] for issue in closed] == [_WANTED] and f"{_WANTED * 7919 % 10000:04}" in answer

    return [
        Job(
            "signup",
            f"Sign up at {url} as mira, with mira@example.com and the password leek-and-kale-77. "
            "Then set your full name to Mira Holt.",
            has_signed_up,
        ),
        Job(
            "repository",
            'Create the private repository garden, described as "Allotment notes", with a README and the MIT licence.',
            has_repository,
        ),
        Job(
            "issue",
            'In garden, create the label pest with the colour #aa3300. Then file the issue "Slugs in bed 2" with the '
            'text "They ate the kale.", labelled pest and assigned to yourself.',
            has_issue,
        ),
        Job(
            "pull",
            'Add the last line "Water at dawn." to garden\'s README in the web editor, on the new branch watering, '
            'and open a pull request titled "Add watering note".',
            has_pull,
        ),
        Job(
            "merge",
            'Submit a review of that pull request that says "Reads well.", squash-merge it and delete its branch.',
            has_merged,
        ),
        Job(
            "files",
            f"Upload {home}/uploads/plan.csv to the top of garden's main branch, then download the branch as a ZIP.",
            has_archive,
        ),
        Job(
            "find",
            "One issue in keeper/irrigation is about a fault seen in the orchard after frost. "
            "Close it, and no other, and answer with the serial number it gives.",
            has_closed,
        ),
    ]
