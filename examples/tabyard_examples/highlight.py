"""python -m tabyard_examples.highlight "A PASSAGE", with a tab shared through the extension"""

from tabyard import Tabyard, ToolContext
from tabyard_examples import run, script


async def highlight(context: ToolContext, passage: str) -> str:
    """Highlight a cited passage in the current tab, and scroll to it."""
    result = await context.browser_task(script("highlight.js"), payload=passage, where="tab", label="Show a passage")
    return "Highlighted." if result.unwrap() else "The page does not have that passage."


async def main(passage: str) -> None:
    async with Tabyard(engine="user", browser_tasks=True) as yard:
        print(await highlight(yard.context(), passage))


if __name__ == "__main__":
    run(main, __doc__)
