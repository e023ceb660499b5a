"""The time of a script's steps, beside the Playwright library's for the same steps, and its growth with their number.

There are two jobs of 200 steps, on a page that is already open. `clicks` raises a counter. `mixed` goes round four
steps: it types a note, saves it, deletes it in its row, and reads the counter. Tabyard gets each as one `run` through
MCP; Playwright runs in this process, on the same browser. They take turns, and the figures are medians.

The growth is that from 200 clicks to 1,000, in time, and in the memory of the server and its sandbox.
"""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from statistics import median

from playwright.async_api import Page, async_playwright

from benchmarks.errors import MeasurementError
from benchmarks.measures.bench import Bench
from benchmarks.watched import Watched, watching

STEPS = 200
MANY_STEPS = 1000
_ROUNDS = 3

_NOTES = """<!doctype html><title>Notes</title><h1>Notes</h1><label>Note <input id=note></label>
<button onclick=save()>Save</button><ul id=notes><li>Keep this <button onclick=drop(this)>Delete</button></ul>
<p id=count>Count is 0</p><script>
let dropped = 0;
function save() {
  const row = notes.appendChild(notes.firstChild.cloneNode(true));
  row.firstChild.data = note.value + " ";
  note.value = "";
}
function drop(button) {
  button.parentNode.remove();
  count.textContent = "Count is " + ++dropped;
}
</script>"""


@dataclass(frozen=True)
class Race:
    tabyard_s: float
    playwright_s: float


@dataclass(frozen=True)
class Scripts:
    clicks: Race
    mixed: Race
    many_clicks_s: float
    mib_after_few: float
    mib_after_many: float


def _clicks_script(steps: int) -> str:
    return f'for _ in range({steps}):\n    click("Add")\nget_text().content'


_MIXED_SCRIPT = f"""
for n in range({STEPS // 4}):
    type_text("Note", f"Note {{n}}")
    click("Save")
    click(f"Note {{n}} >> Delete")
    seen = find("css=#count")[0].text
seen"""


async def _playwright_clicks(page: Page) -> str:
    for _ in range(STEPS):
        await page.get_by_role("button", name="Add").click()
    return await page.locator("p").inner_text()


async def _playwright_mixed(page: Page) -> str:
    seen = ""
    for n in range(STEPS // 4):
        await page.get_by_label("Note").fill(f"Note {n}")
        await page.get_by_role("button", name="Save").click()
        await page.get_by_role("listitem").filter(has_text=f"Note {n}").get_by_role("button", name="Delete").click()
        seen = await page.locator("#count").inner_text()
    return seen


async def measure(bench: Bench) -> Scripts:
    bench.site.bodies["/notes"] = _NOTES.encode()
    counter, notes = bench.site.counter_url, f"{bench.site.origin}/notes"
    async with watching(bench.setup) as (server, _), async_playwright() as playwright:
        page = await (await playwright.chromium.launch(executable_path=bench.setup.browser)).new_page()

        async def ours(url: str, code: str, count: int) -> float:
            await server.open(url)
            return await _timed(_run_to_the_end(server, code), count)

        async def race(url: str, code: str, steps: Callable[[Page], Awaitable[str]], count: int) -> Race:
            times = []
            for _ in range(_ROUNDS):
                await page.goto(url)
                times.append((await ours(url, code, count), await _timed(steps(page), count)))
            return Race(*map(median, zip(*times, strict=True)))

        mixed = await race(notes, _MIXED_SCRIPT, _playwright_mixed, STEPS // 4)
        clicks = await race(counter, _clicks_script(STEPS), _playwright_clicks, STEPS)
        after_few = _own_mib(server)
        many_s = await ours(counter, _clicks_script(MANY_STEPS), MANY_STEPS)
        return Scripts(clicks, mixed, many_s, after_few, _own_mib(server))


async def _run_to_the_end(server: Watched, code: str) -> str:
    reply = await server.attempt("run", code=code)
    while reply.ok and "Paused at" in reply.text:
        reply = await server.attempt("run")
    return reply.text


async def _timed(job: Awaitable[str], count: int) -> float:
    began = time.perf_counter()
    text = await job
    if f"Count is {count}" not in text:
        raise MeasurementError(f"the job did not count to {count}: {text[:300]}")
    return time.perf_counter() - began


def _own_mib(server: Watched) -> float:
    processes = [server.process, *(child for child in server.process.children() if child.name() == "monty")]
    return sum(process.memory_full_info().pss for process in processes) / 2**20
