"""Page models for tests that run with no browser.

`json/` holds what the walker gave for the pages in `html/`. `make recordings` writes it again.
"""

import json
from pathlib import Path

from tabyard.browser.view.page_model import PageSnapshot, link_regions
from tabyard.browser.view.table_grid import lay_out_tables
from tabyard.browser.view.walker_output import parse_frame_snapshot

FOLDER = Path(__file__).parent
# Stands in the recordings for the address of the server, whose port differs from run to run.
ORIGIN = "http://shop.test"


def recording_path(name):
    return FOLDER / "json" / f"{name}.json"


def recorded_page(name):
    """The model of a recorded page. All recordings of one HTML file count as states of one document."""
    frame = parse_frame_snapshot(json.loads(recording_path(name).read_text("utf-8")), 1)
    lines = lay_out_tables(frame.lines)
    link_regions(frame.boxes)
    return PageSnapshot(f"{ORIGIN}/{name}", frame.title, 200, lines, frame.boxes, frame.focused)
