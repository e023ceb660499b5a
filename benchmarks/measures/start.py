"""Fixed costs: the tool list, and the time from spawning a server to its first observation of a small page.

The tool list is compact JSON of each tool's name, description and input schema. The time covers the handshake, the
tool list and the browser's launch. It is the median of three starts, after one that warms the caches.
"""

import json
import time
from dataclasses import dataclass
from statistics import median

from benchmarks.measures.bench import Bench
from tests.support.tokens import count_tokens

STARTS = 3


@dataclass(frozen=True)
class Start:
    tools: int
    tool_list_tokens: int
    instruction_tokens: int
    ms: float
    after_handshake_ms: float
    cpu_ms: float


async def measure(bench: Bench) -> Start:
    wall, late, cpu = [], [], []
    for _ in range(1 + STARTS):
        spawned = time.perf_counter()
        async with bench.started() as (peer, tree):
            await peer.open(bench.site.counter_url)
            wall.append(time.perf_counter() - spawned)
            late.append(time.perf_counter() - peer.shook_hands_at)
            cpu.append(tree.cpu_seconds())
            instructions = peer.client.instructions or ""
    tools = [{"name": t.name, "description": t.description, "inputSchema": t.input_schema} for t in peer.tools]
    return Start(
        tools=len(tools),
        tool_list_tokens=count_tokens(json.dumps(tools, separators=(",", ":"), ensure_ascii=False)),
        instruction_tokens=count_tokens(instructions),
        ms=median(wall[1:]) * 1000,
        after_handshake_ms=median(late[1:]) * 1000,
        cpu_ms=median(cpu[1:]) * 1000,
    )
