"""A stand-in for Chrome for Testing's download host, whose archive holds a launcher of this machine's browser."""

import io
import json
import os
import platform
import threading
import zipfile

from tabyard.browser.engines.local.download import download_platform
from tabyard.browser.engines.local.find_browser import find_browser
from tabyard.core.settings import Settings

BUILD = download_platform("linux", platform.machine(), "glibc")
FOLDER = f"chrome-headless-shell-{BUILD}"
PROGRAM = f"{FOLDER}/chrome-headless-shell"
ARCHIVE = f"/{BUILD}.zip"
INDEX = "/last-known-good-versions-with-downloads.json"


def real_browser():
    return f'#!/bin/sh\nPATH="{os.environ["PATH"]}" exec "{find_browser(Settings())}" "$@"\n'


def archive(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as out:
        for name, (content, mode) in members.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = mode << 16
            out.writestr(member, content)
    return packed.getvalue()


def good_archive():
    return archive({PROGRAM: (real_browser(), 0o100755), f"{FOLDER}/locales/en-US.pak": ("words", 0o100644)})


def publish(site, content, platforms=("linux64", "linux-arm64", "mac-arm64", "mac-x64", "win64"), **headers):
    builds = [
        {"platform": name, "url": site.file(f"/{name}.zip", content, "application/zip", **headers)}
        for name in platforms
    ]
    stable = {"channel": "Stable", "version": "1.0.0.0", "downloads": {"chrome-headless-shell": builds}}
    site.file(INDEX, json.dumps({"channels": {"Stable": stable}}).encode(), "application/json")
    return site.url


class HeldDownload:
    """Publishes an archive of which only the first half is sent until `release` is called."""

    def __init__(self, site):
        self.has_begun, self._released = threading.Event(), threading.Event()
        self.release = self._released.set
        self._content = archive({PROGRAM: (real_browser(), 0o100755), f"{FOLDER}/data": (bytes(4 * 10**6), 0o100644)})
        publish(site, self._content)
        site.routes[ARCHIVE] = self._send

    def _send(self, request):
        half = len(self._content) // 2
        request.reply(self._content[:half], headers={"Content-Length": len(self._content)})
        self.has_begun.set()
        self._released.wait(200)
        request.wfile.write(self._content[half:])
