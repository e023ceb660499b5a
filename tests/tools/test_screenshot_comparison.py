"""`screenshot` with `compare`."""

import re

import pytest

from tests.support.probes import box_of, pictures

MARK = (255, 0, 204)
PAGE = """<h1>Cart</h1><p id=total style='color:#c00'>Total: 10</p><input aria-label=Code autofocus>
    <div id=box style='position:absolute; left:600px; top:400px; width:128px; height:72px; background:#ccc'></div>
    <div style='height:2500px'></div><p id=end>The end</p>"""


@pytest.mark.parametrize("image_format", ["jpeg", "png"])
def test_the_regions_that_differ_are_named_and_marked(agent, show, image_format):
    show(PAGE)
    text, images = pictures(agent, compare="last", format=image_format)
    assert "Not compared" in text and len(images) == 1
    agent.do("reload")
    assert pictures(agent, compare="last") == ("The viewport: no difference from the earlier picture.", [])

    agent.evaluate(code="$('total').textContent = 'Total: 99'; $('box').style.background = '#bbb'")
    text, (image,) = pictures(agent, compare="last", format="png")
    assert 1 <= float(re.search(r"([\d.]+)% of the pixels differ", text)[1]) < 1.4
    assert re.search(r'1\. \d+x\d+ at \d+,\d+: e\d+ p#total "Total: 99"\n2\. .*: e\d+ div#box\n<', text)
    assert box_of(image, MARK)[2:] == pytest.approx((731, 475), abs=10)
    assert pictures(agent, compare="last")[1] == []


def test_each_subject_has_its_own_earlier_picture(agent, site, show):
    show(PAGE + "<iframe srcdoc='<p id=inner>Old words</p>'></iframe>")
    pictures(agent, full_page=True)
    pictures(agent, selector="css=#box", marks=True)
    agent.evaluate(code="$('end').textContent = 'Fin'; frames[0].inner.textContent = 'New text'")
    assert "no difference" in pictures(agent, selector="css=#box", compare="last")[0]
    text, images = pictures(agent, full_page=True, compare="last")
    assert 'p#end "Fin"' in text and 'p#inner "New text"' in text and len(images) == 2
    agent.evaluate(code="document.body.style.paddingBottom = '100px'")
    assert "That was 1280x" in pictures(agent, full_page=True, compare="last")[0]


def test_a_saved_file_is_compared(agent, show, tmp_path):
    show(PAGE)
    (image,) = pictures(agent, format="png")[1]
    image.save(agent.uploads / "cart.png")
    image.save(tmp_path / "outside.png")
    (agent.uploads / "notes.png").write_text("words")
    assert "no difference" in agent.screenshot(compare="cart.png")
    agent.evaluate(code="$('box').remove()")
    code = "r = screenshot(compare='cart.png')\nprint(r.difference, r.regions[0]['x'], r.regions[0]['width'])"
    assert "0.01 600 128" in agent.run(code=code)
    assert agent.error("screenshot", compare=str(tmp_path / "outside.png")).startswith("not_found: ")
    assert "is not a PNG or JPEG" in agent.error("screenshot", compare="notes.png")
    assert agent.error("screenshot", compare="last", marks=True).startswith("invalid_argument: ")
