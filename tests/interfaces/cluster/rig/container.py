"""A container, made with bubblewrap: this machine's files, read-only, stand in for the image."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from tests.interfaces.cluster.rig.programs import ROOT

# An image holds compiled modules, and a checkout may not. This folder outlives a run.
_BYTECODE = Path(sys.prefix).resolve() / "pod-bytecode"
_IMAGE_VARIABLES = {
    "PATH": f"{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin",
    "LANG": "C.UTF-8",
    "PYTHONUNBUFFERED": "1",
    "TABYARD_AUTO_INSTALL": "false",
    "PYTHONPYCACHEPREFIX": str(_BYTECODE),
}
_NOT_FROM_THE_MACHINE = {Path("/dev"), Path("/proc"), Path("/run"), Path("/tmp")}


def _mirror(folder, targets):
    """Binds what `folder` holds. A folder above a target is rebuilt, so that no mount point is made in the real one."""
    for path in sorted(folder.iterdir()):
        if path in targets or path in _NOT_FROM_THE_MACHINE:
            continue
        if path.is_symlink():
            yield from ("--symlink", path.readlink(), path)
        elif any(path in target.parents for target in targets):
            yield from ("--dir", path, *_mirror(path, targets))
        else:
            yield from ("--ro-bind-try", path, path)


def _file_system(mounts, visible):
    # /var/run is a link to /run.
    mounts = {path.resolve(): source for path, source in mounts.items()}
    yield from (*_mirror(Path("/"), mounts), "--dev", "/dev", "--proc", "/proc", "--dir", "/run", "--dir", "/tmp")
    for path, (folder, is_read_only) in sorted(mounts.items()):
        yield from ("--ro-bind" if is_read_only else "--bind", folder, path)
    for path in sorted({Path(each).resolve() for each in (ROOT, sys.prefix, sys.base_prefix, *visible)}):
        if any(path.is_relative_to(cover) for cover in (*mounts, *_NOT_FROM_THE_MACHINE)):
            yield from ("--ro-bind", path, path)
    _BYTECODE.mkdir(exist_ok=True)
    yield from ("--bind", _BYTECODE, _BYTECODE, "--remount-ro", "/", "--chdir", "/")


class Container:
    """It dies with the thread that made it. Its output is added to the files stdout and stderr in `logs`."""

    def __init__(self, command, *, variables, mounts, visible, user, seccomp, hostname, logs):
        options = ["--unshare-user", "--uid", user, "--gid", user, "--cap-drop", "ALL", "--die-with-parent"]
        options += ["--unshare-pid", "--unshare-ipc", "--unshare-uts", "--hostname", hostname[:63]]
        with ExitStack() as files:
            program = files.enter_context(tempfile.TemporaryFile())
            if seccomp:
                os.pwrite(program.fileno(), seccomp, 0)
                options += ["--seccomp", program.fileno()]
            self._process = psutil.Popen(
                ["bwrap", *map(str, [*options, *_file_system(mounts, visible)]), "--", *command],
                env=_IMAGE_VARIABLES | variables,
                stdin=subprocess.DEVNULL,
                stdout=files.enter_context((logs / "stdout").open("ab")),
                stderr=files.enter_context((logs / "stderr").open("ab")),
                pass_fds=[program.fileno()],
                start_new_session=True,
            )

    def exit_code(self):
        code = self._process.poll()
        return 128 - code if code and code < 0 else code

    def processes(self):
        """All but the outer bubblewrap."""
        try:
            return self._process.children(recursive=True)
        except psutil.NoSuchProcess:
            return []

    def terminate(self):
        """SIGTERM to the command alone. Returns False if that is not running."""
        with suppress(psutil.NoSuchProcess):
            for init in self._process.children():
                # Orphans are init's children too, but younger.
                for command in sorted(init.children(), key=lambda child: (child.create_time(), child.pid)):
                    command.terminate()
                    return True
        return False

    def freeze(self):
        stopped = set()
        # One may fork before it stops.
        while running := set(self.processes()) - stopped:
            self._signal(running, signal.SIGSTOP)
            stopped |= running

    def kill(self):
        self._signal([*self.processes(), self._process], signal.SIGKILL)

    def wait(self):
        self._process.wait(30)

    @staticmethod
    def _signal(processes, number):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)
