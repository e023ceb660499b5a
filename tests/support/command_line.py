"""What the command line's tests share: `tabyard` as a user runs it, in a home of its own."""

import json
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.agent import TABYARD, clean_environment


class Shell:
    def __init__(self, home, runtime):
        self.home, self.runtime, self.directory = home, runtime, home / "work"
        self.directory.mkdir()
        self.environment = clean_environment(home, XDG_RUNTIME_DIR=str(runtime))

    def start(self, *argv, cwd=None, stdout=subprocess.PIPE, **variables):
        return subprocess.Popen(
            [TABYARD, *map(str, argv)],
            cwd=cwd or self.directory,
            env=self.environment | {name: str(value) for name, value in variables.items()},
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def run(self, *argv, **options):
        return finished(self.start(*argv, **options))

    def ok(self, *argv, **options):
        done = self.run(*argv, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def fails(self, code, *argv, **options):
        done = self.run(*argv, **options)
        assert (done.returncode, done.stdout) == (code, ""), done.stderr
        return done.stderr

    def json(self, command, *argv, **options):
        return json.loads(self.ok(command, "--json", *argv, **options))

    def records(self):
        return [json.loads(path.read_text()) for path in self.runtime.glob("*/*.json")]

    def family(self):
        """The one background process, then its browser's processes."""
        (record,) = self.records()
        process = psutil.Process(record["pid"])
        return [process, *process.children(recursive=True)]


def finished(process):
    out, err = process.communicate(timeout=90)
    assert "Traceback" not in err, err
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def survivors(processes, seconds=20):
    """In a container, nobody may reap an orphan, so a zombie counts as gone."""

    def lives(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    for _ in range(seconds * 10):
        if not (processes := list(filter(lives, processes))):
            break
        psutil.wait_procs(processes, timeout=0.1)
    return processes


@contextmanager
def shell_in(home):
    # pytest's own folders are too deep for a socket.
    shell = Shell(home, Path(tempfile.mkdtemp(prefix="cli-", dir="/tmp")))
    try:
        yield shell
        assert [text for log in shell.runtime.glob("*/*.log") if (text := log.read_text())] == []
    finally:
        for record in shell.records():
            with suppress(psutil.NoSuchProcess):
                process = psutil.Process(record["pid"])
                if "tabyard.interfaces.cli.background" in process.cmdline():
                    process.terminate()
                    survivors([process])
        shutil.rmtree(shell.runtime, ignore_errors=True)
