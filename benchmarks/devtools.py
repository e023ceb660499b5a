"""python -m benchmarks.devtools: what the DevTools endpoint costs, beside a browser that the client launches itself.

It needs `make node-modules`. The two ways take turns, so that a busy machine slows both alike.
"""

import json
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

from tabyard.browser.engines.local.find_browser import find_browser
from tabyard.core.settings import Settings
from tests.support.http_server import listening
from tests.support.site import Site

_CLIENT = Path(__file__).with_name("devtools_client.mjs")
_STARTS, _CLICKS = 7, 100
_PAGE = "<button onclick='this.textContent++'>0</button>"
_MEASURES = {"start": "Start, to a loaded page", "click": "Click"}


def main() -> None:
    executable = shutil.which(str(find_browser(Settings())))
    flags = ["--cdp", "--allow-hosts", "127.0.0.1"]
    with tempfile.TemporaryDirectory() as home, listening(Path(home), *flags) as server, Site() as site:
        job = {"origin": server.origin, "token": server.token, "executable": executable, "url": site.page(_PAGE)}
        print("| Client | Measure | Launched directly | Through `/cdp` | Ratio |\n| --- | --- | --- | --- | --- |")
        for library in ("Playwright", "Puppeteer"):
            given = json.dumps(job | {"library": library, "starts": _STARTS, "clicks": _CLICKS})
            client = subprocess.run(["node", _CLIENT], input=given, stdout=subprocess.PIPE, text=True, check=True)
            times = json.loads(client.stdout)
            for measure, label in _MEASURES.items():
                direct, served = (statistics.median(times[way][measure]) for way in ("direct", "served"))
                print(f"| {library} | {label} | {direct:.1f} ms | {served:.1f} ms | {served / direct:.2f} |")


if __name__ == "__main__":
    main()
