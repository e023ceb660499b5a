"""A person's Chromium in a window, worked with the keyboard."""

import os
import re
import signal
import socket
import subprocess
import time
from contextlib import contextmanager

from PIL import ImageGrab

from tests.support.agent import TABYARD, clean_environment
from tests.support.display import display
from tests.support.http_server import eventually
from tests.support.probes import full_chromium

# The colours of the popup's buttons.
OFFER, STOP = (15, 118, 110), (180, 35, 24)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        return listening.getsockname()[1]


@contextmanager
def pairing(home, port):
    """`tabyard pair`, with the folder and the code that it has printed."""
    command = [TABYARD, "pair", "--extension-port", str(port)]
    with subprocess.Popen(command, env=clean_environment(home), stdout=subprocess.PIPE, text=True) as process:
        try:
            steps = "".join(process.stdout.readline() for _ in range(6))
            process.folder, process.code = re.findall(r"^   (/.+|\d+-\S+)$", steps, re.MULTILINE)
            yield process
        finally:
            process.terminate()


class Desktop:
    def __init__(self, screen, process, profile):
        self.screen, self.process, self.profile = screen, process, profile

    def xdotool(self, *words):
        environment = os.environ | {"DISPLAY": self.screen}
        return subprocess.run(["xdotool", *words], env=environment, capture_output=True, text=True, timeout=30).stdout

    def press(self, *keys):
        self.xdotool("key", *keys)

    def windows(self, title=""):
        return self.xdotool("search", "--onlyvisible", "--name", title).split()

    def await_title(self, title):
        return eventually(lambda: self.windows(f"^{title} - Chromium"), f"a window called {title}")[0]

    def focus(self):
        # A search comes back empty if a window changes under it.
        self.xdotool("windowfocus", eventually(lambda: self.windows(" - Chromium$"), "the browser's window")[0])

    def sees(self, colour):
        """Whether a button of this colour is on the screen."""
        colours = ImageGrab.grab(xdisplay=self.screen).getcolors(2**24)
        return any(each == colour and pixels > 3000 for pixels, each in colours)

    def open_popup(self):
        """The shortcut does nothing until the extension has loaded."""
        for _ in range(20):
            self.focus()
            if self.sees(OFFER) or self.sees(STOP):
                return
            self.press("alt+shift+y")
            ends = time.monotonic() + 5
            eventually(lambda ends=ends: self.sees(OFFER) or self.sees(STOP) or time.monotonic() > ends, "the popup")
        raise AssertionError("the popup did not open")

    def close_popup(self):
        self.press("Escape")
        eventually(lambda: not self.sees(OFFER) and not self.sees(STOP), "the popup to close")

    def enter_code(self, pair):
        self.open_popup()
        self.xdotool("type", pair.code.lower())
        self.press("Return")
        # Escape would close the popup ahead of the keys that it has not handled yet.
        assert pair.wait(60) == 0
        self.close_popup()

    def share(self, any_site=False):
        """The tab in front, while nothing is shared."""
        self.open_popup()
        self.press(*["Tab"] * any_site, "Return")
        eventually(lambda: self.sees(STOP), "the tab to be shared")
        self.close_popup()

    def stop_sharing(self):
        self.open_popup()
        self.press("Return")
        eventually(lambda: not self.sees(STOP), "sharing to stop")
        self.close_popup()

    def go(self, url, title):
        self.focus()
        self.press("ctrl+l")
        self.xdotool("type", url)
        self.press("Delete", "Return")
        self.await_title(title)


@contextmanager
def desktop(folder, url, *flags):
    profile = folder / "profile"
    # As root, Chromium does not start with its sandbox.
    own = [f"--user-data-dir={profile}", "--no-first-run", "--window-size=1280,800", "--window-position=0,0"]
    command = [full_chromium(folder), *own, *["--no-sandbox"] * (os.geteuid() == 0), *flags, url]
    with display() as screen:
        environment = clean_environment(folder, DISPLAY=screen, HOME=str(folder), TMPDIR="/tmp")
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        with subprocess.Popen(command, env=environment, start_new_session=True, **quiet) as process:
            try:
                yield Desktop(screen, process, profile)
            finally:
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def sharing(home, port, url, title, *flags, any_site=False, other_extension=None):
    """A browser that is paired, and shares its one tab."""
    # A page that is loading when the extension arrives can stay blank for good.
    others = f",{other_extension}" if other_extension else ""
    with (
        pairing(home, port) as pair,
        desktop(home, "about:blank", f"--load-extension={pair.folder}{others}", *flags) as person,
    ):
        person.await_title("about:blank")
        person.enter_code(pair)
        person.used_code = pair.code
        person.go(url, title)
        person.share(any_site)
        yield person
