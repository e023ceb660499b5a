"""`tabyard doctor`: checks the installation, and says how to fix what is wrong."""

import asyncio
import os
import platform
import sys
import tempfile
from collections.abc import Callable
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

import click

from tabyard.browser.engines.local.chromium import ChromiumEngine
from tabyard.browser.engines.local.find_browser import downloaded_browsers, estimate_age_days, find_browser
from tabyard.core.settings import Settings, config_path, load_settings
from tabyard.errors import NotFound, StorageFailed, TabyardError
from tabyard.interfaces.cli.background.state_files import StateFiles
from tabyard.interfaces.cli.output import CommandOutput, say
from tabyard.interfaces.cli.setting_flags import SETTINGS_HINT, setting_flags

_OLD_DAYS = 90


class _DoctorReport:
    problems = 0

    def line(self, subject: str, finding: object, mark: str = "ok") -> None:
        if mark == "problem":
            self.problems += 1
        say(f"{mark:<8} {subject:<11} {finding}")

    def check(self, subject: str, probe: Callable[[], object]) -> bool:
        try:
            self.line(subject, probe())
        except TabyardError as error:
            self.line(subject, error.message, "problem")
            return False
        return True


@click.command(params=[*setting_flags()], epilog=SETTINGS_HINT)
def doctor(**flags: Any) -> CommandOutput:
    """Check the settings, the folders and the browser."""
    report = _DoctorReport()
    report.line("Tabyard", f"{version('tabyard')} on {platform.system()} {platform.machine()}")
    report.line("Python", f"{platform.python_version()} at {sys.executable}")
    if report.check("Settings", lambda: _settings_file(flags)):
        settings = load_settings(**flags)
        report.check("Data", lambda: _folder(settings.data_dir, "--data-dir"))
        report.check("Downloads", lambda: _folder(settings.downloads_dir, "--downloads"))
        report.check("Uploads", lambda: _uploads(settings.uploads_dir))
        report.check("Background", _background)
        if settings.model:
            report.check("Model", lambda: _model(settings))
        if settings.engine == "remote":
            _try_endpoints(report, settings)
        elif settings.engine == "user":
            report.check("Browser", lambda: _user_browser(settings))
        elif report.check("Browser", lambda: find_browser(settings)):
            _launch(report, settings)
    if report.problems:
        return CommandOutput("Fix what is marked as a problem, then run `tabyard doctor` again.", code=1)
    return CommandOutput("Ready. Try `tabyard demo`, or connect a client with `tabyard config CLIENT`.")


def _settings_file(flags: dict[str, Any]) -> str:
    load_settings(**flags)
    path = config_path(flags["config"])
    return str(path) if path.exists() else f"no file at {path}, and none is needed"


def _folder(folder: Path, flag: str) -> str:
    try:
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise StorageFailed(f"cannot write to {folder}: {error.strerror}. Fix that, or change {flag}.") from None
    return str(folder) if nearest == folder else f"{folder} (made when first needed)"


def _uploads(folder: Path) -> str:
    if not os.access(folder, os.F_OK):
        return f"{folder} (make it, and put there what pages may be given)"
    if not folder.is_dir() or not os.access(folder, os.R_OK):
        raise StorageFailed(f"{folder} is not a folder that can be read. Fix that, or change --uploads.")
    return str(folder)


def _background() -> str:
    state = StateFiles(str(Path.cwd()))
    record = state.running_process()
    return f"process {record['pid']}, log at {state.log}" if record else "not running in this directory"


def _model(settings: Settings) -> str:
    from tabyard.features.intent.llm.model_check import check_model

    asyncio.run(check_model(settings))
    return f"{settings.model} is set up; it was not called"


def _user_browser(settings: Settings) -> str:
    """Checks the setup of the user's browser without calling it, since they would be asked or would see it."""
    from tabyard.browser.engines.user_browser import pairing, remote_debugging

    if settings.attach:
        return f"debugging is on at port {remote_debugging.debugging_address(settings)[0]}"
    if not pairing.is_paired(settings):
        raise NotFound("no extension is paired. Run `tabyard pair`.")
    return f"an extension is paired, and calls on port {settings.extension_port}"


def _try_endpoints(report: _DoctorReport, settings: Settings) -> None:
    """Asks each remote endpoint for a browser, and releases it at once."""
    from tabyard.browser.engines.remote.failover import RemoteEngine

    try:
        engine = RemoteEngine(settings)
    except TabyardError as error:
        report.line("Remote", error.message, "problem")
        return
    for connector in engine.connectors:
        try:
            report.line("Remote", asyncio.run(connector.test_launch()))
        except TabyardError as error:
            report.line("Remote", f"{connector.name} {error.message}", "problem")
    report.line("Policy", "the proxy and the sandbox do not cover a remote browser.", "note")


def _launch(report: _DoctorReport, settings: Settings) -> None:
    engine = ChromiumEngine(settings)
    try:
        product = asyncio.run(engine.test_launch())
    except TabyardError as error:
        report.line("Launch", error.message, "problem")
        return
    for failure in engine.skipped.values():
        report.line("Skipped", failure.message, "note")
    place = f" at {engine.executable}" if engine.skipped else ""
    report.line("Launch", f"{product}{place} started and answered")
    if (days := estimate_age_days(product, date.today())) > _OLD_DAYS:
        is_download = engine.executable in downloaded_browsers(settings)
        means = "with `tabyard install --force`" if is_download else "the way that it was installed"
        advice = f"Holes in it are public by now. Update it {means}."
        report.line("Age", f"this build is about {days // 30} months old. {advice}", "warning")
    if engine.tier == "none":
        report.line("Sandbox", "none, as the sandbox setting asks. Remove that before opening untrusted pages.", "note")
    elif engine.tier == "chromium" and engine.bubblewrap_failure and sys.platform == "linux":
        report.line("Sandbox", f"chromium. The stronger bubblewrap is not used: {engine.bubblewrap_failure}", "note")
    else:
        report.line("Sandbox", engine.tier)
