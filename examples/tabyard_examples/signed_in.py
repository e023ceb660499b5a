"""python -m tabyard_examples.signed_in URL, with a tab on that site shared through the extension"""

from urllib.parse import urlsplit

from tabyard import Tabyard, ToolContext
from tabyard_examples import run, script


async def fetch_signed_in(context: ToolContext, url: str) -> dict[str, int | str]:
    """Fetch a URL as the person, from their own page on that site. The browser adds the cookie, and keeps it."""
    origin = "{0.scheme}://{0.netloc}".format(urlsplit(url))
    result = await context.browser_task(script("signed_in.js"), payload=url, origin=origin, label=f"Fetch {url}")
    return dict(result.unwrap())


async def main(url: str) -> None:
    async with Tabyard(engine="user", browser_tasks=True) as yard:
        print(await fetch_signed_in(yard.context(), url))


if __name__ == "__main__":
    run(main, __doc__)
