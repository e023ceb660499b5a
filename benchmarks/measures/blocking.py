"""What `--block images,fonts,media` saves on a page of thirty pictures of noise. Nothing is cached."""

import random
import struct
import zlib

from benchmarks.measures.bench import Bench
from benchmarks.processes import ProcessTree
from benchmarks.watched import Watched

LOADS = 10
_PICTURES = 30
_SIDE = 250


async def measure(bench: Bench) -> dict[str, float]:
    """CPU milliseconds for each load, up to its load event."""
    bench.site.bodies["/picture"] = _png()
    return {"plain": await _cost(bench), "blocked": await _cost(bench, "--block=images,fonts,media")}


async def _cost(bench: Bench, *flags: str) -> float:
    with ProcessTree() as tree:
        async with Watched(bench.setup, ("--no-warm", *flags)).running() as server:
            await server.require("open_page", url=bench.site.counter_url)
            before = tree.cpu_seconds()
            for load in range(LOADS):
                pictures = "".join(f'<img src="/picture?{load}-{n}" width=200 height=140>' for n in range(_PICTURES))
                bench.site.bodies["/album"] = f"<body onload=\"document.body.append('Done')\">{pictures}".encode()
                await server.require("open_page", url=f"{bench.site.origin}/album?{load}")
                await server.require("wait_for", selector="Done", condition="text")
            return (tree.cpu_seconds() - before) * 1000 / LOADS


def _png() -> bytes:
    def chunk(data: bytes) -> bytes:
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    noise = random.Random(1)
    rows = b"".join(b"\0" + noise.randbytes(3 * _SIDE) for _ in range(_SIDE))
    header = b"IHDR" + struct.pack(">IIBBBBB", _SIDE, _SIDE, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT" + zlib.compress(rows)) + chunk(b"IEND")
