"""A view keeps to its budget, shows what matters first, and loses nothing."""

import random
import re
from collections import Counter

import pytest

from tests.support.agent import ref_of
from tests.support.tokens import count_tokens

pytestmark = pytest.mark.usefixtures("same_tab")

rng = random.Random(7)
SAMPLES = {
    "english": lambda: "The committee approved the revised budget after a long debate about harbour fees.",
    "finnish": lambda: "Valiokunta hyväksyi tarkistetun talousarvion pitkän satamamaksukeskustelun jälkeen.",
    "russian": lambda: "Комитет утвердил пересмотренный бюджет после долгих споров о портовых сборах.",
    "arabic": lambda: "وافقت اللجنة على الميزانية المعدلة بعد نقاش طويل حول رسوم الميناء.",
    "chinese": lambda: "委员会经过关于港口费用的长时间辩论后批准了修订预算。鑫淼燊懿曦璟翊",
    "thai": lambda: "คณะกรรมการอนุมัติงบประมาณที่แก้ไขแล้วหลังจากการอภิปรายเรื่องค่าธรรมเนียมท่าเรือ",
    "amharic": lambda: "ኮሚቴው ከረጅም ክርክር በኋላ የተሻሻለውን በጀት አጽድቋል።",
    "emoji": lambda: "🧑‍🚀🦩🪐🇳🇴🫠 𝕗𝕒𝕟𝕔𝕪 ⣿⡇",
    "hashes": lambda: rng.randbytes(20).hex(),
    "keys": lambda: "".join(rng.choices("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", k=60)),
    "capitals": lambda: " ".join("".join(rng.choices("ABCDEFGHIJKLMNOPQRSTUVWXYZ", k=6)) for _ in range(8)),
    "numbers": lambda: " ".join(f"{rng.uniform(-99, 99):.3f}" for _ in range(8)),
    "chemistry": lambda: "Acetylsalicylate, methylprednisolone, Drosophila melanogaster, Pseudomonas aeruginosa.",
}
FILLER = "".join(
    f"<p>Paragraph {n} tells of the harbour, its ships and the people who work there.</p>" for n in range(400)
)
LINKS = "".join(f"<li><a href=/n{n}>Department {n}</a>" for n in range(400))
SHAPES = {
    "one_paragraph": "<p>" + " ".join(f"w{n}w" for n in range(1500)),
    "links_in_a_paragraph": "<p>" + " ".join(f"w{2 * n}w <a href=/{n}>w{2 * n + 1}w</a>" for n in range(300)),
    "buttons": "".join(f"<button>w{n}w</button>" for n in range(500)),
    "code": "<pre>" + "\n".join(f"    w{n}w = call(w{n + 500}w)" for n in range(500)),
    "table": "<table><tr><th>A<th>B" + "".join(f"<tr><td>w{n}w<td><a href=/{n}>w{n + 300}w</a>" for n in range(300)),
    "cards": "".join(
        f"<a href=/{n} style=display:block>{' '.join(f'w{n * 90 + i}w' for i in range(90))}</a>" for n in range(12)
    ),
    "regions": "".join(
        f"<{tag}>{''.join(f'<p>w{i * 100 + n}w</p>' for n in range(100))}</{tag}>"
        for i, tag in enumerate(["header", "nav", "main", "aside", "form", "footer"])
    ),
}


@pytest.mark.needs("node-modules")
@pytest.mark.parametrize("script", SAMPLES)
def test_views_keep_to_their_budget_in_any_script(agent, show, script):
    sizes = {2000: count_tokens(show("".join(f"<p>{SAMPLES[script]()}</p>" for _ in range(900))))}
    sizes |= {budget: count_tokens(agent.snapshot(max_tokens=budget)) for budget in (100, 500, 10_000)}
    assert {budget: size for budget, size in sizes.items() if size > budget * 1.1} == {}
    assert sizes[2000] > 900


@pytest.mark.needs("node-modules")
@pytest.mark.parametrize(
    "html",
    [
        f"<title>{'长标题 ' * 200}</title>{FILLER}",
        f"<nav aria-label='{'label ' * 900}'><ul>{LINKS}</ul></nav>",
        "<select size=9>" + "".join(f"<option>{'long option ' * 300}{n}" for n in range(8)) + "</select>",
        "<p>" + "x7Qz" * 20_000,
        "<table><tr>" + "<th>Heading" * 900 + "<tr>" + "<td>12.5" * 900,
        "<div role=alert>" + "Something went wrong. " * 2000,
        "<main>" + "".join(f"<nav aria-label='Level {n} of the catalogue'>" for n in range(30)) + FILLER,
    ],
    ids=["title", "region_name", "options", "unbroken", "wide_table", "alert", "nested_regions"],
)
def test_one_huge_thing_does_not_break_the_budget(agent, show, html):
    assert count_tokens(show(html)) <= 2200
    assert count_tokens(agent.snapshot(max_tokens=200)) <= 220


@pytest.mark.needs("node-modules")
@pytest.mark.parametrize("shape", SHAPES)
def test_cursors_give_every_word_and_control_once(agent, show, shape):
    show(SHAPES[shape])
    parts = agent.whole_page(max_tokens=400)
    whole = "\n".join(parts)
    assert Counter(re.findall(r"w\d+w", whole)) == Counter(re.findall(r"w\d+w", SHAPES[shape]))
    refs = re.findall(r'\[w[^\]]*\]\((e\d+)\)|(e\d+) button "w\d+w"', whole)
    assert len(refs) == len(set(refs)) == len(re.findall("<a |<button", SHAPES[shape]))
    assert max(map(count_tokens, parts)) <= 440


@pytest.mark.needs("node-modules")
def test_what_needs_attention_comes_first(show):
    view = show(f"""<nav><ul>{LINKS}</ul></nav><main><h1>Harbour news</h1>{FILLER}</main><footer>{FILLER}
    <div role=alert>Card declined</div>{FILLER}<p><input aria-label=Postcode aria-invalid=true><p>Five digits, please
    {FILLER}<p><input aria-label=Nickname id=nick></footer><script>$('nick').focus({{preventScroll: true}})</script>
    <div role=dialog aria-label=Terms style="position:fixed;inset:20%;overflow:auto;background:#fff">
    {FILLER}<button>Accept terms</button></div>""")
    wanted = ["Card declined", '"Postcode" invalid', "Five digits", "Nickname", "Accept terms", "# Harbour news"]
    assert [text for text in wanted if text not in view] == []
    assert count_tokens(view) <= 2200


def test_an_alert_is_not_crowded_out_by_things_styled_as_success(show):
    rows = "".join(f"<p class='badge text-success'>Build {n} passed</p>" for n in range(40))
    assert "Disk is full" in show(f"<main>{rows}{FILLER}</main><div role=alert>Disk is full</div>")


def test_the_main_region_beats_a_long_menu(show):
    view = show(f"<ul>{LINKS}</ul><main><h1>Invoice 7</h1><p>Due on Friday.</p><button>Pay</button></main>")
    assert [text for text in ("Invoice 7", "Due on Friday", '"Pay"') if text not in view] == []
    assert re.search(r"cursor=\S+\Z", view)


def test_a_cursor_can_be_repeated_and_dies_with_its_page(agent, show):
    cursor = show(FILLER).rpartition("cursor=")[2]
    first, again = (agent.snapshot(cursor=cursor).rpartition("cursor=")[0] for _ in range(2))
    assert first == again
    show("<p>Another page</p>")
    for dead in (cursor, "nonsense"):
        assert "snapshot" in agent.error("snapshot", cursor=dead)


def test_a_cursor_never_gives_a_working_ref_to_a_recycled_row(agent, site, show):
    rows = "".join(f"<li><b>Item {n}</b> <button onclick='report({n})'>Delete</button>" for n in range(400))
    cursor = show(f"<ul>{rows}</ul>").rpartition("cursor=")[2]
    agent.evaluate(code="document.querySelectorAll('b').forEach((b) => b.textContent = 'Other ' + b.textContent)")
    part = agent.snapshot(cursor=cursor)
    assert "Other" in part or agent.error("click", selector=ref_of(part, "Delete")).startswith("stale_ref")
    assert site.reports == []


def test_snapshot_of_one_region(agent, show):
    view = show(f"<nav aria-label=Shop><ul>{LINKS}</ul></nav><main>{FILLER}</main>")
    whole = "\n".join(agent.whole_page(selector=ref_of(view, "Shop")))
    assert len(re.findall(r"\[Department \d+\]", whole)) == 400
    assert "Paragraph" not in whole


def test_snapshot_of_a_select_lists_every_option(agent, show):
    view = show("<select aria-label=Year>" + "".join(f"<option>Year {n}" for n in range(600)) + "</select>")
    assert "of 600" in view
    assert len(set(re.findall(r"Year \d+", "".join(agent.whole_page(selector="Year"))))) == 600


def test_a_long_value_can_be_read_whole(agent, show):
    view = show(f"<textarea aria-label=Notes>{'word ' * 300}ENDING</textarea><p>Below</p>")
    assert "ENDING" not in view
    assert "ENDING" in agent.get_text(selector=ref_of(view, "Notes"))


def test_find_gives_matches_with_their_context(agent, show):
    show(f"""{FILLER}<h2>Returns</h2><p>Send it <b>back</b> within 30 days.</p>{FILLER}<p hidden>Send it back never</p>
    <table><tr><th>Item<th>Price<tr><td>Mug<td>4<tr><td>Kettle<td>31</table>""")
    found = agent.snapshot(find="SEND IT BACK")
    assert "Returns" in found and "30 days" in found and "never" not in found
    row = agent.snapshot(find="kettle")
    assert "Price" in row and "31" in row and "Mug" not in row
    assert "No visible text" in agent.snapshot(find="(.*")
    assert len(set(re.findall(r"Paragraph \d+", "".join(agent.whole_page(find="harbour"))))) == 400


def test_find_shows_a_match_deep_in_a_long_paragraph(agent, show):
    show("<pre>" + "request served in good time\n" * 3000 + "FATAL disk failure\n" + "request served\n" * 100)
    assert "FATAL disk failure" in agent.snapshot(find="fatal")


def test_find_looks_in_the_options_of_a_long_select(agent, show):
    show("<select aria-label=Country>" + "".join(f"<option>Land {n}" for n in range(50)) + "<option>Norway</select>")
    assert "Country" in agent.snapshot(find="Norway")


def test_urls_are_given_on_request(agent, site, show):
    assert "/docs" not in show(f"<a href='/docs?a=1'>Docs</a> <a href='{site.other_url}/x_(y)'>Other</a>")
    view = agent.snapshot(urls=True)
    assert re.search(r"\[Docs\]\(e\d+ /docs\?a=1\)", view)
    assert f"{site.other_url}/x_" in view
