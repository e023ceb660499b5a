"""A script that a page runs when the test says so, where a timer would race with the test's calls."""

import threading

from tests.support.runtime import PATIENCE, reached


class Cue:
    """Put `html` in one page of `site`. It listens on an event stream, since a load would wait for a held fetch."""

    def __init__(self, site, script):
        self._site, self._given = site, threading.Event()
        site.routes["/cue"] = self._stream
        self.html = f"""<script>new EventSource('/cue').onmessage = (event) => {{
            event.target.close(); {script}; fetch('/cued') }}</script>"""

    def give(self):
        """Returns once the page has run the script."""
        self._given.set()
        assert reached(self._site, "/cued"), "the page did not run the script"

    def _stream(self, request):
        request.send_response(200)
        request.send_header("Content-Type", "text/event-stream")
        request.end_headers()
        if self._given.wait(PATIENCE):
            request.wfile.write(b"data: go\n\n")
