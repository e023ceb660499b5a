"""Confine the run to a network namespace that has only loopback.

Saved pages name outside hosts and some peers report usage. Without a network neither gets out, and no figure depends
on a remote server.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import psutil

from benchmarks.errors import SetupError

_OUTER_NAMESPACE = "BENCHMARKS_OUTER_NAMESPACE"


def enter(module: str, prepare: Callable[[], object] = lambda: None) -> None:
    """Run `python -m module` again inside a new namespace, and return only there. `prepare` still has the network."""
    if not has_reexecuted():
        prepare()
        reexecute(module)
    require_loopback_only()


def has_reexecuted() -> bool:
    return _OUTER_NAMESPACE in os.environ


def reexecute(module: str) -> NoReturn:
    """Replace this process with the same command in a new namespace."""
    ip = shutil.which("ip") or shutil.which("ip", path="/usr/sbin:/sbin")
    if not ip or not shutil.which("unshare"):
        raise SetupError("The benchmark needs Linux with `unshare` and `ip`. Install util-linux and iproute2.")
    # A user namespace gives an ordinary user, or root in a container, the right to make a network namespace.
    for flags in ("-n", "-rn"):
        enter = ["unshare", flags, "sh", "-c", '"$0" link set lo up && exec "$@"', ip]
        trial = subprocess.run([*enter, "true"], capture_output=True, text=True, check=False)
        if trial.returncode == 0:
            command = [*enter, sys.executable, "-m", module, *sys.argv[1:]]
            os.execvpe(command[0], command, {**os.environ, _OUTER_NAMESPACE: _namespace()})
    raise SetupError(
        f"Cannot make a network namespace ({trial.stderr.strip()}), and the benchmark does not run without one. "
        "Run it as root, or allow unprivileged user namespaces."
    )


def require_loopback_only() -> None:
    # Some kernels put unconfigured tunnel devices in every namespace, so only interfaces that are up count.
    up = [name for name, state in psutil.net_if_stats().items() if "up" in state.flags.split(",")]
    if up != ["lo"] or os.environ.get(_OUTER_NAMESPACE) in (None, _namespace()):
        raise SetupError(f"Not in a new network namespace with only loopback. Unset {_OUTER_NAMESPACE} and run again.")


def _namespace() -> str:
    return str(Path("/proc/self/ns/net").readlink())
