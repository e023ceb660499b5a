"""Pictures and PDFs of a page."""

import re

import pypdf
import pytest
from PIL import ImageChops

from tests.support.agent import ref_of
from tests.support.probes import BLUE, RED, box_of, pictures, point_at, value_of

MOBILE = "<meta name=viewport content='width=device-width'>"


def spot(left, top, colour="red"):
    return f"""<div id={colour} onclick="report('{colour}')"
        style="position:absolute; left:{left}px; top:{top}px; width:40px; height:40px; background:{colour}"></div>"""


def difference(one, other):
    return ImageChops.difference(one.convert("RGB"), other.convert("RGB")).getbbox()


@pytest.mark.parametrize(
    ("viewport", "size"),
    [("desktop", (1280, 720)), ("mobile", (390, 844)), ("tablet", (820, 1180)), ("4000x1000", (2000, 500))],
)
def test_the_viewport_is_pictured_and_its_pixels_can_be_clicked(agent, site, viewport, size):
    agent.open(site.page(MOBILE + spot(300, 500)), viewport=viewport)
    text, (image,) = pictures(agent)
    assert (image.format, image.size) == ("JPEG", size)
    assert f"{size[0]}x{size[1]}" in text
    agent.click(point_at(image, RED))
    assert site.reported() == ["red"]


@pytest.mark.parametrize("full_page", [False, True])
def test_a_desktop_page_shrunk_onto_a_phone_can_be_clicked(agent, site, full_page):
    agent.open(site.page(spot(800, 900)), viewport="mobile")
    _, images = pictures(agent, format="png", full_page=full_page)
    agent.click(point_at(images[0], RED))
    assert site.reported() == ["red"]


def test_a_scrolled_viewport_shows_and_clicks_what_is_there(agent, site, show):
    show(spot(50, 0, "blue") + spot(300, 3000))
    agent.do("scroll", value="bottom")
    _, (image,) = pictures(agent, format="png")
    assert box_of(image, BLUE) is None
    agent.click(point_at(image, RED))
    assert site.reported() == ["red"]


def test_a_long_page_comes_in_parts_whose_pixels_count_on(agent, site, show):
    show(spot(50, 0, "blue") + spot(300, 4500))
    text, images = pictures(agent, full_page=True, format="png")
    assert [image.size for image in images] == [(1280, 2000), (1280, 2000), (1280, 540)]
    assert "3 parts" in text
    assert box_of(images[0], BLUE) == (50, 0, 90, 40)
    agent.click(point_at(images[2], RED, above=4000))
    assert site.reported() == ["red"]


def test_a_page_too_long_for_one_call_says_so_and_can_be_continued(agent, show):
    show(spot(300, 30000))
    text, images = pictures(agent, full_page=True)
    assert "of 30040 px" in text
    assert max(side for image in images for side in image.size) <= 2000
    agent.do("scroll", value="bottom")
    assert box_of(pictures(agent, full_page=True)[1][-1], RED)


def test_a_wide_page_is_scaled(agent, site, show):
    show(spot(4903, 700))
    text, (image,) = pictures(agent, full_page=True, format="png")
    assert image.width <= 2000
    assert "scaled" in text
    agent.click(point_at(image, RED))
    assert site.reported() == ["red"]


@pytest.mark.parametrize("place", ["top", "far-down", "frame", "scroller"])
def test_one_element(agent, site, show, place):
    pages = {
        "top": spot(70, 90),
        "far-down": spot(70, 5000),
        "frame": f'<iframe style="margin:2000px 99px" src="{site.page(spot(70, 900), other_site=True)}"></iframe>',
        "scroller": f'<div style="position:relative; height:200px; overflow:auto">{spot(70, 900)}</div>',
    }
    show(pages[place])
    _, (image,) = pictures(agent, selector="css=#red", format="png")
    assert image.size == (40, 40)
    assert box_of(image, RED) == (0, 0, 40, 40)


def test_a_point_in_a_cross_site_frame(agent, site, show):
    show(f'<iframe style="margin:200px" src="{site.page(spot(70, 50), other_site=True)}"></iframe>')
    agent.click(point_at(pictures(agent, format="png")[1][0], RED))
    assert site.reported() == ["red"]


@pytest.mark.parametrize("point", ["xy=5000,10", "xy=-1,2", "xy=7"])
def test_a_bad_point_is_refused(agent, show, point):
    show("<p>Text</p>")
    assert agent.error("click", selector=point).startswith("invalid_argument")


def test_marks_cover_frames_and_leave_the_page_as_it_was(agent, site, show):
    watch = """<script>new MutationObserver(() => report('mutated'))
        .observe(document.body, {subtree: true, childList: true, attributes: true})</script>"""
    frame = site.page(f"<button>Inner</button>{watch}", other_site=True)
    view = show(f"""<button>Outer</button><iframe style="position:absolute; left:600px; top:300px" src="{frame}">
        </iframe>{watch}""")
    before = agent.get_html()
    site.reports.clear()
    _, (plain,) = pictures(agent, format="png")
    text, (marked,) = pictures(agent, format="png", marks=True)
    assert "2 marks" in text
    for area in [(0, 0, 100, 50), (600, 300, 700, 350)]:
        assert difference(plain.crop(area), marked.crop(area))
    assert difference(plain, pictures(agent, format="png")[1][0]) is None
    assert agent.get_html() == before
    assert ref_of(agent.snapshot(), "Inner") == ref_of(view, "Inner")
    assert site.reports == []


def test_a_full_page_picture_leaves_the_viewport_as_it_was(agent, show):
    show(spot(0, 3000))
    pictures(agent, full_page=True)
    assert value_of(agent, "[scrollY, innerHeight]") == [0, 720]


def test_an_open_native_dropdown_shows_and_can_be_picked_from(agent, site, show):
    show("""<select aria-label=Size onchange="report(value)"><option>Small<option>Medium<option>Large</select>""")
    below = (0, 32, 200, 200)
    _, (closed,) = pictures(agent, format="png")
    agent.click("Size")
    before = agent.get_html()
    _, (opened,) = pictures(agent, format="png")
    drawn = difference(closed.crop(below), opened.crop(below))
    assert drawn
    assert "Click an option's text" in agent.error("click", selector=f"xy=30,{32 + drawn[3] - 12}")
    _, (whole,) = pictures(agent, format="png", full_page=True)
    assert difference(closed.crop(below), whole.crop(below))
    assert agent.get_html() == before
    agent.click("Large")
    assert site.reported() == ["Large"]


def test_a_pdf_is_saved_under_a_safe_name(agent, show):
    show("<title>../Invoice 7</title><p>Total due</p>")
    path = re.search(r"Saved (.+)", agent.screenshot(format="pdf"))[1]
    assert [str(file) for file in agent.downloads.iterdir()] == [path]
    assert "Total due" in pypdf.PdfReader(path).pages[0].extract_text()
    assert agent.error("screenshot", format="pdf", marks=True).startswith("invalid_argument")
