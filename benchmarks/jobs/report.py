"""Sums results.jsonl files into Markdown tables."""

import json
from pathlib import Path

from benchmarks.errors import SetupError

COUNTS = ("calls", "file_reads", "tokens_read", "tokens_written")
_HEADINGS = ("Done", "Calls", "File reads", "Tokens read", "Tokens written", "Tokens in all")


def report(paths: list[Path]) -> str:
    files = sorted({file.resolve() for path in paths for file in _files(path)})
    results = [json.loads(line) for file in files for line in file.read_text(encoding="utf-8").splitlines()]
    if not results:
        raise SetupError(f"There is no results.jsonl in {', '.join(map(str, paths))}.")
    sizes = sorted({(result["server"], result["tool_list_tokens"]) for result in results})
    tool_lists = ", ".join(f"{server} {tokens:,}" for server, tokens in sizes)
    return "\n\n".join(
        [
            _table(results, "group", "server"),
            f"Tokens of the instructions and tool list, which the tables leave out: {tool_lists}.",
            _table(results, "group", "app", "job", "server"),
        ]
    )


def _files(path: Path) -> list[Path]:
    return [path] if path.is_file() else [*path.glob("results.jsonl"), *path.glob("*/results.jsonl")]


def _table(results: list[dict], *keys: str) -> str:
    groups: dict[tuple, list[dict]] = {}
    for result in results:
        groups.setdefault(tuple(result[key] for key in keys), []).append(result)
    headings = [*(key.capitalize() for key in keys), *_HEADINGS]
    rows = [headings, ["---" for _ in headings]]
    for names, members in sorted(groups.items()):
        calls, file_reads, read, written = (sum(member[count] for member in members) for count in COUNTS)
        done = f"{sum(member['done'] for member in members)} of {len(members)}"
        rows.append([*names, done, *(f"{n:,}" for n in (calls, file_reads, read, written, read + written))])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
