"""Install the pinned peers into a git-ignored folder, again whenever the pins change."""

import importlib.util
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks.errors import SetupError
from tests.support.tokens import VOCABULARY

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
NODE_PEERS = HERE / ".peers" / "node"
PYPI_PEERS = HERE / ".peers" / "pypi"
TRAFILATURA = HERE / ".peers" / "trafilatura"


def install_vocabulary() -> None:
    if not VOCABULARY.is_file():
        _run(["npm", "ci", "--no-audit", "--no-fund"], ROOT)


def install_node_peers() -> None:
    # Install scripts stay off: they only download binaries that the packages already hold or the run does not use.
    command = ["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
    _install(NODE_PEERS, ["package.json", "package-lock.json"], lambda: command)


def install_pypi_peers() -> None:
    _install(PYPI_PEERS, ["requirements.txt"], _pip_install_here)


def install_trafilatura() -> None:
    _install(TRAFILATURA, ["main_content/requirements.txt"], _pip_install_here)


def _pip_install_here() -> list[str]:
    return [*pip_install(), "-q", "--target=.", "-r", "requirements.txt"]


def _install(folder: Path, pin_files: list[str], command: Callable[[], list[str]]) -> None:
    pins = b"".join((HERE / name).read_bytes() for name in pin_files)
    stamp = folder / "installed-pins"
    if stamp.is_file() and stamp.read_bytes() == pins:
        return
    print(f"Installing peers into {folder}", file=sys.stderr)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name in pin_files:
        shutil.copy(HERE / name, folder)
    _run(command(), folder)
    stamp.write_bytes(pins)


def pip_install() -> list[str]:
    if uv := shutil.which("uv", path=ROOT / ".tools" / "bin") or shutil.which("uv"):
        return [uv, "pip", "install", "--python", sys.executable]
    # An environment made by uv has no pip of its own.
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip", "install"]
    return ["pip3", "install"]


def _run(command: list[str], folder: Path) -> None:
    try:
        subprocess.run(command, cwd=folder, stdout=sys.stderr, check=True)
    except FileNotFoundError:
        raise SetupError(f"`{command[0]}` was not found. Install it and run again.") from None
    except subprocess.CalledProcessError:
        raise SetupError(f"`{' '.join(command)}` failed in {folder}. Its output is above.") from None
