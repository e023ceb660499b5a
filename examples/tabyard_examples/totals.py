"""python -m tabyard_examples.totals FILE.csv GROUP_COLUMN NUMBER_COLUMN"""

import csv
import io
from collections import defaultdict
from pathlib import Path

from tabyard import Tabyard, ToolContext
from tabyard_examples import library, run, script


async def total_csv(context: ToolContext, text: str, group: str, column: str) -> dict[str, float]:
    """Add up one column of a comma-separated table, for each value of another."""
    if not context.supports_browser_tasks:
        totals = defaultdict[str, float](float)
        for row in csv.DictReader(io.StringIO(text)):
            totals[row[group]] += float(row[column])
        return dict(totals)
    payload = {"text": text, "group": group, "column": column, "dsv": library("d3-dsv/dist/d3-dsv.min.js")}
    result = await context.browser_task(script("totals.js"), payload=payload, label="Add up a table")
    return dict(result.unwrap())


async def main(file: str, group: str, column: str) -> None:
    async with Tabyard(browser_tasks=True) as yard:
        print(await total_csv(yard.context(), Path(file).read_text(encoding="utf-8-sig"), group, column))


if __name__ == "__main__":
    run(main, __doc__)
