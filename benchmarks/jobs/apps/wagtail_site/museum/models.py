"""Sections, articles, events and authors."""

from django.db import models
from modelcluster.contrib.taggit import ClusterTaggableManager
from modelcluster.fields import ParentalKey
from taggit.models import TaggedItemBase
from wagtail import blocks
from wagtail.fields import StreamField
from wagtail.models import Page
from wagtail.snippets.models import register_snippet


@register_snippet
class Author(models.Model):
    name = models.CharField(max_length=100)

    def __str__(self):
        return self.name


class SectionPage(Page):
    intro = models.TextField(blank=True)

    template = "page.html"
    content_panels = (*Page.content_panels, "intro")


class ArticleTag(TaggedItemBase):
    content_object = ParentalKey("ArticlePage", on_delete=models.CASCADE, related_name="tagged_items")


class ArticlePage(Page):
    date = models.DateField()
    author = models.ForeignKey(Author, on_delete=models.PROTECT)
    body = StreamField(
        [
            ("heading", blocks.CharBlock()),
            ("paragraph", blocks.RichTextBlock()),
            ("quote", blocks.StructBlock([("text", blocks.TextBlock()), ("speaker", blocks.CharBlock())])),
        ],
        blank=True,
    )
    tags = ClusterTaggableManager(through=ArticleTag, blank=True)

    template = "page.html"
    subpage_types = ()
    content_panels = (*Page.content_panels, "date", "author", "body", "tags")


class EventPage(Page):
    date = models.DateField()
    venue = models.CharField(max_length=20, choices=[(n, n) for n in ("Garden", "Courtyard", "Library", "Boat hall")])
    places = models.PositiveIntegerField()
    poster = models.ForeignKey("wagtailimages.Image", null=True, blank=True, on_delete=models.SET_NULL)

    template = "page.html"
    subpage_types = ()
    content_panels = (*Page.content_panels, "date", "venue", "places", "poster")
