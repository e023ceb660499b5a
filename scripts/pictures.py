"""Draws the manual's pictures: the chart from the table in docs/reference/benchmarks.md, and the console at work."""

import shutil
import sys
import tempfile
from html import escape
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from tabyard.browser.engines.local.find_browser import find_browser  # noqa: E402
from tabyard.core.settings import Settings  # noqa: E402
from tests.apps import django_shop  # noqa: E402
from tests.support.agent import serving  # noqa: E402
from tests.support.console import console_link  # noqa: E402

ROWS = ("Django task, tokens", "Click and see the result, median ms", "The 40 pages, CPU s", "Spawn to first view, ms")
COLUMNS = {"Tabyard": 1, "Playwright MCP, tuned": 3, "chrome-devtools-mcp": 4, "agent-browser": 5}


def chart() -> str:
    lines = (ROOT / "docs/reference/benchmarks.md").read_text().split("## Side by side")[1].split("## ")[0].splitlines()
    table = {cells[0]: cells for line in lines if (cells := [cell.strip() for cell in line.split("|")[1:]])}
    parts = []
    for number, row in enumerate(ROWS):
        left, top = 16 + number % 2 * 420, 28 + number // 2 * 132
        figures = {name: table[row][column] for name, column in COLUMNS.items()}
        most = max(float(figure.replace(",", "")) for figure in figures.values())
        parts.append(f'<text x="{left}" y="{top}" font-weight="600">{escape(row)}</text>')
        for place, (name, figure) in enumerate(figures.items()):
            y, width = top + 22 + place * 22, round(float(figure.replace(",", "")) / most * 180)
            colour = "#9aa4af" if place else "#0969da"
            parts += [
                f'<text x="{left}" y="{y}">{name}</text>',
                f'<rect x="{left + 155}" y="{y - 12}" width="{width}" height="15" fill="{colour}"/>',
                f'<text x="{left + 161 + width}" y="{y}">{figure}</text>',
            ]
    frame = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 840 268" font-family="sans-serif" font-size="13">'
    return "\n".join([frame, '<rect width="840" height="268" rx="6" fill="#fff"/>', *parts, "</svg>\n"])


def photograph(path: Path) -> None:
    with (
        tempfile.TemporaryDirectory() as name,
        django_shop.running(name) as shop,
        serving(home := Path(name), "--console", "--console-port", "0") as agent,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which(find_browser(Settings())))
        page = browser.new_page(viewport={"width": 1400, "height": 720})
        page.goto(console_link(home))
        agent.open(shop.url)
        agent.fill({"Username": shop.username, "Password": shop.password}, "Log in")
        agent.click("Orders")
        agent.click("Refunded")
        agent.extract_table()
        expect(page.locator("#timeline")).to_contain_text("extract_table")
        expect(page.locator("#screen")).to_be_visible()
        page.screenshot(path=path)


if __name__ == "__main__":
    (ROOT / "docs/images/comparison.svg").write_text(chart())
    photograph(ROOT / "docs/images/console.png")
