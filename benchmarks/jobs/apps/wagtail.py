"""Wagtail, a content management system, with the museum's site in `wagtail_site`."""

import json
import re
import shutil
import subprocess
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.jobs import app_setup
from benchmarks.jobs.app_setup import PORT, URL, python, python_environment
from benchmarks.jobs.checks import JobMaker, keyed

_PINS = ("wagtail==8.1.1", "django==5.2.20")
_SITE = Path(__file__).with_name("wagtail_site")
_PRICES = (
    "Adults pay 9 pounds. Children go free.",
    "Adults pay 11 pounds. Children go free. Students pay 6 pounds.",
    "Adults pay 11 pounds. Children pay 4 pounds. Students pay 6 pounds.",
    "Adults pay 14 pounds. Children pay 4 pounds.",
)
_ARTICLES = (
    ("A new roof for the boat hall", "2029-02-11", "Priya Nair", ["building"]),
    ("How to read a sea chart", "2029-04-03", "Tom Okafor", ["charts", "evergreen"]),
    ("Ferry logbooks go online", "2030-01-19", "Lena Vogt", ["collection"]),
    ("Volunteers of the year", "2029-12-14", "Lena Voss", ["people"]),
    ("The lighthouse lens returns", "2030-05-08", "Priya Nair", ["collection"]),
    ("Cafe closed for repairs", "2028-10-30", "Tom Okafor", ["building"]),
    ("Ten knots worth knowing", "2028-06-21", "Lena Vogt", ["evergreen"]),
    ("Record summer for visits", "2029-09-02", "Priya Nair", []),
    ("Meet our new curator", "2030-08-17", "Lena Voss", ["people"]),
    ("Storm damage to the pier", "2029-11-05", "Tom Okafor", ["building"]),
    ("A short history of the port", "2029-07-26", "Lena Voss", ["collection", "evergreen"]),
    ("School trips are back", "2030-09-09", "Lena Vogt", []),
    ("Gift of forty ship models", "2028-03-15", "Priya Nair", ["collection"]),
    ("Winter lecture series announced", "2030-11-23", "Tom Okafor", []),
)
_EVENTS = (
    ("Rope making for families", "2031-05-10", "Garden", 30),
    ("Sea shanty evening", "2031-06-06", "Garden", 80),
    ("Chart room tour", "2031-06-09", "Library", 12),
    ("Model boat regatta", "2031-06-14", "Garden", 60),
    ("Night at the museum", "2031-06-21", "Boat hall", 120),
    ("Sketching the harbour", "2031-06-28", "Garden", 25),
    ("Smugglers and customs men", "2031-07-02", "Library", 40),
    ("Open air cinema", "2031-07-12", "Garden", 110),
    ("Sail mending workshop", "2031-07-15", "Courtyard", 16),
    ("Pirate picnic", "2031-07-19", "Garden", 45),
    ("Stars for navigators", "2031-07-30", "Garden", 35),
    ("Herring festival", "2031-08-09", "Garden", 150),
    ("Steam engine day", "2031-08-23", "Boat hall", 90),
    ("Autumn book fair", "2031-09-20", "Courtyard", 70),
)


def install(folder):
    app_setup.install_python_packages(folder, _PINS)
    content = json.dumps({"prices": _PRICES, "articles": _ARTICLES, "events": _EVENTS})

    def seed(target):
        shutil.copytree(_SITE, target, dirs_exist_ok=True)
        (target / "data").mkdir()
        environment = _environment(folder, target / "data")
        subprocess.run(python("-m", "museum.seed"), input=content, text=True, cwd=target, env=environment, check=True)

    sources = [path.read_text() for path in sorted(_SITE.rglob("*")) if path.suffix in (".py", ".html")]
    app_setup.build_once(folder / "site", (_PINS, content, sources), seed)


def _environment(folder, data):
    return python_environment(folder, folder / "site", DJANGO_SETTINGS_MODULE="museum.settings", MUSEUM_DATA=str(data))


@contextmanager
def running(folder, home):
    data = shutil.copytree(folder / "site/data", home / "app")
    draw = "import sys, PIL.Image; PIL.Image.radial_gradient('L').save(sys.argv[1])"
    subprocess.run(python("-c", draw, home / "uploads/steam-day.png"), env=python_environment(folder), check=True)
    command = python("-m", "django", "runserver", "--noreload", f"127.0.0.1:{PORT}")
    with app_setup.serving(command, home, cwd=data, env=_environment(folder, data)):
        yield _jobs(data / "db.sqlite3", home)


def _records(database):
    rows = partial(app_setup.rows, database)

    def column(sql, *parameters):
        return sorted(next(iter(row.values())) for row in rows(sql, *parameters))

    pages = rows("select * from wagtailcore_page where depth > 1")
    titles = {page["path"]: page["title"] for page in pages}
    images = {row["id"]: row["title"] for row in rows("select * from wagtailimages_image")}
    authors = {row["id"]: row["name"] for row in rows("select * from museum_author")}
    tags_of = "select name from taggit_tag t join {} on t.id = tag_id where {} = ?"
    for page in pages:
        record = {"parent": titles.get(page["path"][:-4]), "live": page["live"], "slug": page["slug"]}
        for table in ("section", "article", "event"):
            for row in rows(f"select * from museum_{table}page where page_ptr_id = ?", page["id"]):
                record |= row
        if "body" in record:
            record["author"] = authors[record.pop("author_id")]
            record["body"] = [(block["type"], _plain(block["value"])) for block in json.loads(record["body"])]
            record["tags"] = column(tags_of.format("museum_articletag", "content_object_id"), page["id"])
        # The editor saves a draft by itself, so only what a draft says can count as a change.
        for latest in rows("select content from wagtailcore_revision where id = ?", page["latest_revision_id"]):
            draft = json.loads(latest["content"])
            record |= {f"draft_{name}": draft.get(name) for name in ("title", "intro", "date", "venue", "places")}
            record["draft_poster"] = images.get(draft.get("poster"))
        yield ("page", page["title"]), record
    for image in rows(
        "select i.id, title, name from wagtailimages_image i join wagtailcore_collection c on c.id = collection_id"
    ):
        tags = column(tags_of.format("taggit_taggeditem", "object_id"), image["id"])
        yield ("image", image["title"]), {"collection": image["name"], "tags": tags}
    for name in authors.values():
        yield ("author", name), {}
    for row in rows(
        "select old_path, is_permanent, title from wagtailredirects_redirect "
        "left join wagtailcore_page p on p.id = redirect_page_id where not automatically_created"
    ):
        yield ("redirect", row["old_path"]), row
    for user in rows("select id, username, email, first_name, last_name, is_superuser, is_active from auth_user"):
        groups = "select name from auth_group g join auth_user_groups on g.id = group_id where user_id = ?"
        yield ("user", user["username"]), user | {"groups": column(groups, user["id"])}
    for group in rows("select * from auth_group"):
        general = "select codename from auth_permission p join auth_group_permissions on p.id = permission_id"
        on_pages = (
            "select title || ': ' || codename from wagtailcore_grouppagepermission "
            "join auth_permission p on p.id = permission_id join wagtailcore_page w on w.id = page_id"
        )
        rights = [right for sql in (general, on_pages) for right in column(f"{sql} where group_id = ?", group["id"])]
        yield ("group", group["name"]), {"rights": rights}


def _plain(value):
    if not isinstance(value, str):
        return value
    return re.sub(r' data-block-key="\w*"', "", value).replace("<p></p>", "").strip()


def _jobs(database, home):
    introduction = f"The museum's Wagtail is at {URL}/admin/ (user edith, password harbour-2031)."
    job = JobMaker(introduction, lambda: keyed(_records(database))).job
    moved = {"venue": "Courtyard", "draft_venue": "Courtyard"}
    return [
        job(
            "article",
            'Publish a new article under News: "The tug Marigold comes home", dated 12 March 2031, by Lena Voss, '
            'tagged boats and collection. Its body has three blocks: the heading "Back after sixty years"; the '
            'paragraph "She is open to visitors from Easter.", with only the word Easter in bold; and the quote '
            '"She has never looked better", spoken by Sam Reed.',
            {
                ("page", "The tug Marigold comes home"): {
                    "parent": "News",
                    "live": 1,
                    "date": "2031-03-12",
                    "author": "Lena Voss",
                    "tags": ["boats", "collection"],
                    "body": [
                        ("heading", "Back after sixty years"),
                        ("paragraph", "<p>She is open to visitors from <b>Easter</b>.</p>"),
                        ("quote", {"text": "She has never looked better", "speaker": "Sam Reed"}),
                    ],
                }
            },
        ),
        job(
            "venues",
            "The Garden is closed in June and July 2031. Change the venue of every event held there in those months "
            "to the Courtyard, which holds 50: where such an event has more places, cut them to 50. Publish each.",
            {
                ("page", title): moved | {"places": min(places, 50), "draft_places": min(places, 50)}
                for title, date, venue, places in _EVENTS
                if venue == "Garden" and "2031-06" < date < "2031-08"
            },
            has_loop=True,
        ),
        job(
            "poster",
            f'Add {home}/uploads/steam-day.png to the image collection Posters, with the title "Steam day poster" and '
            "the tag steam. Make it the poster of the event Steam engine day, as a draft only: the live page must "
            "stay as it is.",
            {
                ("image", "Steam day poster"): {"collection": "Posters", "tags": ["steam"]},
                ("page", "Steam engine day"): {"draft_poster": "Steam day poster"},
            },
        ),
        job(
            "prices",
            "The price rises on the page Tickets and prices were called off. Publish again the most recent version of "
            "that page in which children go free. Then add a temporary redirect from /admission to that page, "
            "choosing the page and not typing its URL.",
            {
                ("page", "Tickets and prices"): {"intro": _PRICES[1], "draft_intro": _PRICES[1]},
                ("redirect", "/admission"): {"is_permanent": 0, "title": "Tickets and prices"},
            },
        ),
        job(
            "colleague",
            'Make a group "Event team" that can access the Wagtail admin, and can add, edit and publish pages under '
            "Events, with no other rights. Then add the user marco (Marco Bellini, marco@museum.test, password "
            "quay-side-88), in that group only and not an administrator.",
            {
                ("group", "Event team"): {
                    "rights": ["access_admin", "Events: add_page", "Events: change_page", "Events: publish_page"]
                },
                ("user", "marco"): {
                    "first_name": "Marco",
                    "last_name": "Bellini",
                    "email": "marco@museum.test",
                    "is_superuser": 0,
                    "groups": ["Event team"],
                },
            },
            group="later",
        ),
        job(
            "archive",
            "Move every article under News whose Date field is before 2030 to the section Archive, except those that "
            "are tagged evergreen.",
            {
                ("page", title): {"parent": "Archive"}
                for title, date, _, tags in _ARTICLES
                if date < "2030" and "evergreen" not in tags
            },
            group="later",
            has_loop=True,
        ),
    ]
