"""Makes the database from the JSON on standard input."""

import json
import sys

import django
from django.core.management import call_command


def main():
    django.setup()
    call_command("makemigrations", "museum", verbosity=0)
    call_command("migrate", verbosity=0)

    from django.contrib.auth.models import User
    from wagtail.models import Collection, Page, Site

    from museum.models import ArticlePage, Author, EventPage, SectionPage

    content = json.load(sys.stdin)
    user = User.objects.create_superuser("edith", "edith@museum.test", "harbour-2031", first_name="Edith")

    def add(parent, page):
        parent.add_child(instance=page)
        page.save_revision(user=user, log_action=True).publish(user=user)
        page.refresh_from_db()
        return page

    Page.objects.get(depth=2).delete()
    home = add(Page.objects.get(depth=1), SectionPage(title="Home", intro="Boats, charts and the people of the port."))
    Site.objects.create(hostname="127.0.0.1", port=8300, root_page=home, is_default_site=True)
    news, events, _ = (add(home, SectionPage(title=title)) for title in ("News", "Events", "Archive"))
    prices = add(home, SectionPage(title="Tickets and prices"))
    for intro in content["prices"]:
        prices.intro = intro
        prices.save_revision(user=user, log_action=True).publish(user=user)
        prices.refresh_from_db()
    for name in ("Posters", "Press"):
        Collection.get_first_root_node().add_child(name=name)
    for title, date, name, tags in content["articles"]:
        author, _ = Author.objects.get_or_create(name=name)
        body = [("paragraph", f"<p>{title}. Ask at the front desk to learn more.</p>")]
        article = ArticlePage(title=title, date=date, author=author, body=body)
        article.tags.add(*tags)
        add(news, article)
    for title, date, venue, places in content["events"]:
        add(events, EventPage(title=title, date=date, venue=venue, places=places))


main()
