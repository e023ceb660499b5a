"""A real Chromium that shares no writable folder with Tabyard, as one on another machine would not."""

import json
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import psutil
from websockets.sync.client import connect

from tabyard.browser.engines.local.find_browser import find_browser
from tabyard.core.settings import Settings
from tests.support.probes import eventually


class FarBrowser:
    def __init__(self, url, pid):
        self.url, self._pid = url, pid

    def send(self, method, **params):
        """As another user of the same browser."""
        with connect(self.url, proxy=None) as socket:
            socket.send(json.dumps({"id": 1, "method": method, "params": params}))
            return json.loads(socket.recv(20))["result"]

    def contexts(self):
        return set(self.send("Target.getBrowserContexts")["browserContextIds"])

    def titles(self):
        return [target["title"] for target in self.send("Target.getTargets")["targetInfos"]]

    def path(self, inside):
        return Path(f"/proc/{psutil.Process(self._pid).children()[0].pid}/root{inside}")


@contextmanager
def far_browser(folder):
    # Tabyard's temporary files and the tests' folders are all hidden from it.
    hidden = [word for path in dict.fromkeys(["/tmp", "/dev/shm", str(folder.parent)]) for word in ("--tmpfs", path)]
    walls = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", *hidden, "--chdir", "/"]
    walls += ["--unshare-pid", "--die-with-parent", "--clearenv", "--setenv", "HOME", "/tmp"]
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--site-per-process", "--user-data-dir=/tmp/profile"]
    flags += ["--remote-debugging-port=0", "--no-proxy-server", "--disable-background-networking"]
    # Names under these lead to the tests' own servers, and no other name leads anywhere.
    ours = "".join(f"MAP *.{domain} 127.0.0.1, " for domain in ("test", "localhost", "doubleclick.net"))
    names = f"{ours}MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
    log = folder / "browser.log"
    with log.open("w") as errors:
        command = [*walls, find_browser(Settings()), *flags, f"--host-resolver-rules={names}", "about:blank"]
        process = subprocess.Popen(command, stdout=errors, stderr=errors)
    try:
        assert eventually(lambda: "ws://" in log.read_text()), log.read_text()
        yield FarBrowser(re.search(r"ws://\S+", log.read_text())[0], process.pid)
    finally:
        process.kill()
        process.wait()
