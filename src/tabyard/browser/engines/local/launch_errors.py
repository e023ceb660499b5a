"""Says why a local browser did not start, and what mends it."""

import asyncio
import hashlib
import re
import shlex
import subprocess
from pathlib import Path, PurePath

from tabyard.browser.engines.local.find_program import find_program
from tabyard.errors import BrowserUnavailable

APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")

_PACKAGE_MANAGERS = ("apt-get", "dnf", "zypper", "pacman")
_LDD_TIMEOUT_S = 10
_MAX_LINE = 200
_MAX_FAILURES_TOLD = 3


class StartTimeout(BrowserUnavailable):
    """The browser neither answered nor exited."""


class UnusableBrowser(BrowserUnavailable):
    """The fault is this browser's and not the sandbox's or the display's, so another build may work."""


class NoBrowserFound(UnusableBrowser):
    """There is no browser to try."""


class MissingLibraries(UnusableBrowser):
    """The system lacks shared libraries that the browser needs."""


async def explain_failure(
    executable: Path, stderr_tail: list[str], error: Exception, timeout_s: float
) -> BrowserUnavailable:
    """The error for a browser that did not start, from the last lines that it wrote."""

    def failure(pattern: str) -> str | None:
        line = next((line for line in stderr_tail if re.search(pattern, line, re.IGNORECASE)), None)
        return line and f"{executable} did not start: {line[:_MAX_LINE].rstrip('.')}."

    if cause := failure("shared librar"):
        libraries = await asyncio.to_thread(_missing_libraries, executable, "\n".join(stderr_tail))
        listing = executable.with_name("deb.deps")
        manager = next(filter(find_program, _PACKAGE_MANAGERS), None)
        advice = library_advice(libraries, manager, listing if listing.is_file() else None)
        return MissingLibraries(f"{executable} did not start: {advice}" if libraries else f"{cause} {advice}")
    if cause := failure("^bwrap: "):
        advice = _namespace_advice(find_program("bwrap") or executable)
        return BrowserUnavailable(f"{cause} bubblewrap cannot run here. {advice}, or change --sandbox.")
    if cause := failure("^running container"):
        advice = "Check it with `runsc do true`, or change --sandbox."
        return BrowserUnavailable(f"{cause} gVisor cannot run here. {advice}")
    # The GPU process writes a warning about InitializeSandbox() in a browser that works.
    if cause := failure("(?<!initialize)sandbox(?!.*multiple threads)"):
        advice = f"{_namespace_advice(executable)}, or accept the risk with --sandbox none."
        return BrowserUnavailable(f"{cause} Its sandbox cannot start here. {advice}")
    if cause := failure(r"x server|\$display"):
        advice = "Have the MCP client pass DISPLAY and XAUTHORITY, as `tabyard config` does, or leave out --headed."
        return BrowserUnavailable(f"{cause} There is no display. {advice}")
    is_timeout = isinstance(error, TimeoutError)
    if stderr_tail:
        cause = sorted(stderr_tail, key=lambda line: line.startswith("fatal: "))[-1][:_MAX_LINE]
    else:
        cause = getattr(error, "strerror", None) or (f"no answer in {timeout_s:g} s" if is_timeout else "it exited")
    return (StartTimeout if is_timeout else UnusableBrowser)(
        f"{executable} did not start: {cause}. Run `tabyard doctor`, or give another with --browser PATH."
    )


def combine_failures(failures: dict[Path, BrowserUnavailable]) -> BrowserUnavailable:
    """One error for all the browsers that were tried, which tells each distinct cause once."""
    by_cause: dict[str, BrowserUnavailable] = {}
    for executable, error in failures.items():
        by_cause.setdefault(error.message.replace(str(executable), ""), error)
    errors = list(by_cause.values())
    if len(errors) == 1:
        return errors[0]
    message = "\nAlso, ".join(error.message for error in errors[:_MAX_FAILURES_TOLD])
    if not all(isinstance(error, UnusableBrowser) for error in errors):
        return BrowserUnavailable(message)
    return (MissingLibraries if isinstance(errors[0], MissingLibraries) else UnusableBrowser)(message)


def library_advice(libraries: list[str], manager: str | None, deb_listing: PurePath | None) -> str:
    """Names the missing libraries, and the command that installs them. `deb_listing` is the browser's deb.deps."""
    lack = f"the system lacks {', '.join(libraries)}." if libraries else "A system library is missing."
    if manager == "apt-get" and deb_listing:
        needs = f'"$(paste -sd, {shlex.quote(str(deb_listing))})"'
        command = f"sudo apt-get update && sudo apt-get satisfy -y --no-install-recommends {needs}"
    elif manager in ("dnf", "zypper") and libraries:
        # RPM packages can be asked for by a library that they provide.
        command = shlex.join(["sudo", manager, "install", "-y", *(f"{name}()(64bit)" for name in libraries)])
    elif manager == "pacman":
        command = "sudo pacman -S --needed chromium"
    else:
        return f"{lack} Install the packages that provide this, or run `tabyard install` as root."
    return f"{lack} Run `{command}`, then try again."


def apparmor_command(program: PurePath) -> str:
    """The shell command that lets this program, and no other, make user namespaces under AppArmor."""
    # Two users' downloads must not replace each other's profile.
    name = f"tabyard-{hashlib.sha256(str(program).encode(errors='replace')).hexdigest()[:8]}"
    literal = re.sub(r'[][*?{}^"\\]', r"\\\g<0>", str(program))
    profile = ["abi <abi/4.0>,", f'profile {name} "{literal}" flags=(unconfined) {{ userns, }}']
    file = f"/etc/apparmor.d/{name}"
    return shlex.join(["printf", r"%s\n", *profile]) + f" | sudo tee {file} && sudo apparmor_parser -r {file}"


def _namespace_advice(program: Path) -> str:
    try:
        is_restricted = APPARMOR_SWITCH.read_text(encoding="ascii").strip() == "1"
    except OSError:
        is_restricted = False
    if not is_restricted:
        return "Allow user namespaces"
    return (
        f"AppArmor denies it user namespaces. Allow them for this program with `{apparmor_command(program.resolve())}`"
    )


def _missing_libraries(executable: Path, stderr: str) -> list[str]:
    """The loader names only the first, so ldd is asked for all. It cannot see through a launcher script."""
    names = re.findall(r"shared libraries: ([\w.+-]+\.so[\d.]*)", stderr)
    if ldd := find_program("ldd"):
        try:
            listing = subprocess.run(
                [ldd, executable],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=_LDD_TIMEOUT_S,
            ).stdout
        except (OSError, subprocess.TimeoutExpired):
            listing = ""
        names += re.findall(r"(\S+) => not found", listing)
    return list(dict.fromkeys(names))
