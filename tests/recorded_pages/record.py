"""Records the walker's JSON for each page, in a real browser: `python -m tests.recorded_pages.record`."""

import asyncio
import json
import tempfile
from unittest import mock

from tabyard import Tabyard
from tabyard.browser.page import snapshotter
from tabyard.browser.view.walker_output import parse_frame_snapshot
from tests.recorded_pages import FOLDER, ORIGIN, recording_path
from tests.support.site import Site

_DELETE_SECOND_ORDER = "css=#rows tr:nth-child(2) button:last-child"
# Each recording's HTML file, and what is clicked before the page is read.
RECORDINGS = {
    "catalogue": ("catalogue.html", []),
    "checkout": ("checkout.html", []),
    "checkout_gift_wrapped": ("checkout.html", ["Gift wrap"]),
    "diary": ("diary.html", []),
    "guide": ("guide.html", []),
    "orders": ("orders.html", []),
    "orders_asking": ("orders.html", [_DELETE_SECOND_ORDER]),
    "orders_one_paid": ("orders.html", ["Collect payments"]),
    "orders_one_removed": ("orders.html", [_DELETE_SECOND_ORDER, "Remove"]),
    "orders_reversed": ("orders.html", ["Newest first"]),
    "product": ("product.html", []),
    "report": ("report.html", []),
}


async def record_all(data_dir):
    """The text of each recording's file, by the recording's name."""
    texts = {}
    with (
        Site() as site,
        mock.patch.object(snapshotter, parse_frame_snapshot.__name__, wraps=parse_frame_snapshot) as parser,
    ):
        # A spare tab would take a snapshot of its own, to warm up.
        async with Tabyard(data_dir=data_dir, engine="chromium", warm=False) as yard:
            for name, (file, clicks) in RECORDINGS.items():
                await yard.open_page(site.page((FOLDER / "html" / file).read_text("utf-8")))
                for selector in clicks:
                    await yard.click(selector)
                await yard.snapshot()
                texts[name] = _as_text(parser.call_args.args[0]).replace(site.url, ORIGIN)
    return texts


def _as_text(walk):
    """JSON with a line for each box and each line of the page, so that its diffs can be read."""

    def written(value):
        if isinstance(value, list) and value:
            return "[\n  " + ",\n  ".join(map(json.dumps, value)) + "\n]"
        return json.dumps(value)

    # `serial` counts the walks so far, which depends on timing.
    return "{" + ",\n".join(f'"{key}": {written(value)}' for key, value in walk.items() if key != "serial") + "}\n"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name, text in asyncio.run(record_all(folder)).items():
            recording_path(name).write_text(text, "utf-8")
