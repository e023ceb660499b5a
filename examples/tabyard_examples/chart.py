"""python -m tabyard_examples.chart SPEC.json > chart.svg"""

import json
from pathlib import Path
from typing import Any

from tabyard import Tabyard, ToolContext
from tabyard_examples import library, run, script


async def render_chart(context: ToolContext, spec: dict[str, Any]) -> str:
    """Render a Vega-Lite specification, with its data inline, to SVG."""
    libraries = {"vega": library("vega/build/vega.min.js"), "vegaLite": library("vega-lite/build/vega-lite.min.js")}
    result = await context.browser_task(script("chart.js"), payload={"spec": spec, **libraries}, label="Draw a chart")
    return result.unwrap()


async def main(spec: str) -> None:
    async with Tabyard(browser_tasks=True) as yard:
        print(await render_chart(yard.context(), json.loads(Path(spec).read_bytes())))


if __name__ == "__main__":
    run(main, __doc__)
