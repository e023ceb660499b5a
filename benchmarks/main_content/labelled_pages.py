"""A folder of saved pages with labelled main content: its split in two, and a server for it."""

import gzip
import json
import random
from dataclasses import dataclass
from pathlib import Path

from benchmarks.loopback_server import LoopbackServer, QuietHandler

PARTS = ("tuning", "set-aside")
_SEED = 1


@dataclass(frozen=True)
class LabelledPage:
    name: str
    type: str
    main_content: str
    file: Path

    def html(self) -> bytes:
        return gzip.decompress(self.file.read_bytes())


def load(folder: Path, part: str) -> list[LabelledPage]:
    """The pages of one part. A third of each type, drawn with a fixed seed, is set aside."""
    labels = json.loads(gzip.decompress((folder / "expected.json.gz").read_bytes()))
    pages = [
        LabelledPage(name, label["type"], label["main_content"], folder / f"{name}.html.gz")
        for name, label in sorted(labels.items())
    ]
    generator = random.Random(_SEED)
    set_aside: set[LabelledPage] = set()
    for page_type in sorted({page.type for page in pages}):
        of_type = [page for page in pages if page.type == page_type]
        set_aside.update(generator.sample(of_type, round(len(of_type) / 3)))
    return [page for page in pages if (page in set_aside) == (part == "set-aside")]


def page_server(pages: list[LabelledPage]) -> LoopbackServer:
    """A server that has each page at /NAME."""
    by_path = {f"/{page.name}": page for page in pages}

    class Handler(QuietHandler):
        def do_GET(self) -> None:
            if page := by_path.get(self.path):
                # Away from its site, a saved page's scripts may blank it.
                self.send_html(page.html(), headers={"Content-Security-Policy": "script-src 'none'"})
            else:
                self.send_html(b"", 404)

    return LoopbackServer(Handler)
