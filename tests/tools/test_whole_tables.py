"""`extract_table` gives all of a table or list from one reading, or says what is missing."""

import csv
import json
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.agent import serving

pytestmark = pytest.mark.starts_first

HEAD = "<thead><tr><th>Id<th>Name</thead>"
TRAPS = "<button onclick=report('trap')>Next step</button> <a href=/trap>Next article</a>"


def rows_of(numbers):
    return "".join(f"<tr><td>{n}<td><a href=/item/{n}>Item {n}</a>" for n in numbers)


def read(agent, **arguments):
    return json.loads(agent.extract_table(format="json", **arguments))


def ids(table):
    return [int(row["Id"]) for row in table["rows"]]


def serve_pages(site, pager, render=lambda numbers: f"<table>{HEAD}{rows_of(numbers)}</table>", broken=None):
    """21 rows in pages of 10."""

    def answer(request):
        page = int(parse_qs(urlsplit(request.path).query).get("p", ["1"])[0])
        body = (
            f"<!doctype html><meta charset=utf-8>{render(range(21)[page * 10 - 10 : page * 10])}{pager(page)}<p>{TRAPS}"
        )
        request.reply(body.encode(), 500 if page == broken else 200)

    site.routes["/list"] = answer
    return f"{site.url}/list"


def next_link(page):
    return f"<p><a href=?p={page + 1}>Next ›</a>" if page < 3 else ""


def numbers(page):
    return "<p>" + " ".join(f"<a href=?p={n}>{n}</a>" if n != page else str(n) for n in (1, 2, 3)) + " 21 orders"


@pytest.mark.parametrize("pager", [next_link, numbers])
def test_all_pages_follows_a_pager_and_nothing_else(agent, site, pager):
    agent.open(serve_pages(site, pager))
    first = read(agent)
    assert (ids(first), first["complete"]) == (list(range(10)), False)
    assert "all_pages=true" in first["reason"]
    whole = read(agent, all_pages=True, urls=True)
    assert (ids(whole), whole["complete"]) == (list(range(21)), True)
    assert whole["rows"][20]["Name url"] == f"{site.url}/item/20"
    assert not site.hits("/trap")
    assert not site.reports


def test_all_pages_starts_from_the_first(agent, site):
    agent.open(serve_pages(site, numbers) + "?p=3")
    assert not read(agent)["complete"]
    whole = read(agent, all_pages=True)
    assert (ids(whole), whole["reason"]) == (list(range(21)), "21 of the 21 that the page states")


def test_a_page_that_fails_leaves_it_incomplete(agent, site):
    agent.open(serve_pages(site, next_link, broken=2))
    table = read(agent, all_pages=True)
    assert (ids(table), table["complete"]) == (list(range(10)), False)
    assert "status 500" in table["reason"]


def test_a_form_s_next_button_is_not_pressed(agent, show, site):
    show(f"<form action=/trap><table>{HEAD}{rows_of(range(3))}</table><button>Previous</button> <button>Next</button>")
    assert ids(read(agent, all_pages=True)) == [0, 1, 2]
    assert not site.hits("/trap")


@pytest.mark.parametrize(
    "around",
    [
        "{table}<h2>Comments</h2><button onclick=report(1)>Load more</button>",
        "<p>Filters <button onclick=report(1)>Show more</button></p>{table}",
        "<h2>Step 2</h2>{table}<button onclick=report(1)>Previous</button> <button onclick=report(1)>Next</button>",
        "{table}<div><table><tr><th>Other<tr><td>1</table><button onclick=report(1)>Next page</button></div>",
    ],
)
def test_the_controls_of_something_else_are_not_pressed(agent, show, site, around):
    show(around.format(table=f"<table>{HEAD}{rows_of(range(3))}</table>"))
    assert "click" not in agent.extract_table(all_pages=True).splitlines()[0]
    assert not site.reports


def test_cards_are_rows(agent, site):
    def cards(numbers):
        return "<ul>" + "".join(f"<li><h3><a href=/item/{n}>Mug {n}</a></h3><p>${n}.50" for n in numbers) + "</ul>"

    agent.open(serve_pages(site, next_link, cards))
    table = read(agent, all_pages=True, headers=["title", "url", "price"])
    assert table["rows"] == [
        {"title": f"Mug {n}", "url": f"{site.url}/item/{n}", "price": f"${n}.50"} for n in range(21)
    ]
    assert table["complete"]


GROWING = f"""<style>td {{ height: 60px }}</style><table>{HEAD}<tbody id=rows>{rows_of(range(20))}</table>%s<script>
async function more() {{
  await fetch('/slow?ms=50');
  for (let n = $('rows').rows.length, end = Math.min(n + 20, 55); n < end; n++)
    $('rows').insertRow().innerHTML = `<td>${{n}}<td>x`;
  if ($('rows').rows.length == 55) $('end').remove();
}}
if (!$('end').onclick) new IntersectionObserver(([seen]) => seen.isIntersecting && more()).observe($('end'));
</script>"""


@pytest.mark.parametrize("end", ["<button id=end onclick=more()>Load more</button>", "<hr id=end>"])
def test_load_more_and_an_endless_feed(agent, show, end):
    show(GROWING % end)
    assert not read(agent)["complete"]
    whole = read(agent, all_pages=True)
    assert (ids(whole), whole["complete"]) == (list(range(55)), True)


def test_the_parts_of_a_changing_table_come_from_one_reading(agent, show):
    show(f"<table>{HEAD}<tbody id=rows>{rows_of(range(600))}</table>")
    parts = [read(agent)]
    while offset := parts[-1]["next_offset"]:
        agent.evaluate(code="document.querySelector('tbody').rows[0].remove()")
        parts.append(read(agent, offset=offset))
    assert len(parts) > 1
    assert [n for part in parts for n in ids(part)] == list(range(600))
    assert ids(read(agent))[0] == len(parts) - 1


def test_an_offset_of_the_caller_s_own_reads_anew_after_an_action(agent, show):
    show(f"<button onclick=$('rows').rows[0].remove()>Drop</button><table>{HEAD}<tbody id=rows>{rows_of(range(4))}")
    read(agent)
    agent.click("Drop")
    assert ids(read(agent, offset=1)) == [2, 3]


WINDOWED = f"""<div id=pane style='height:300px;overflow:auto;overflow-anchor:none'>
<table style='border-spacing:0'>{HEAD}<tbody id=rows></table></div>
<script>const data = [...Array(%d).keys()];
function draw() {{
  %s;
  const first = Math.floor($('pane').scrollTop / 30), drawn = data.slice(first, first + 12);
  $('rows').innerHTML = `<tr style=height:${{first * 30}}px>`
    + drawn.map((n) => `<tr style=height:30px><td>${{n}}<td>x`).join('')
    + `<tr style=height:${{(data.length - first - drawn.length) * 30}}px>`;
}}
$('pane').onscroll = draw; draw()</script>"""


def test_a_windowed_table_is_read_from_its_top_and_put_back(agent, show):
    show(WINDOWED % (80, ""))
    agent.evaluate(code="document.getElementById('pane').scrollTop = 600")
    table = read(agent)
    assert (ids(table), table["complete"]) == (list(range(80)), True)
    assert "\n600\n" in agent.evaluate(code="document.getElementById('pane').scrollTop")


def test_a_list_that_changes_while_it_is_scrolled_repeats_nothing_and_says_so(agent, show):
    show(WINDOWED % (80, "if ($('pane').scrollTop > 900 && data[0] == 0) data.unshift(-1)"))
    table = read(agent)
    assert (ids(table), table["complete"]) == (list(range(80)), False)
    assert "changed while" in table["reason"]


@pytest.mark.long
def test_a_reading_that_outlasts_its_call_goes_on(hasty, site):
    hasty.open(site.page(WINDOWED % (900, "")))
    parts = [read(hasty)]
    while parts[-1]["next_offset"]:
        parts.append(read(hasty, offset=parts[-1]["next_offset"]))
    assert [n for part in parts for n in ids(part)] == list(range(900))
    assert (parts[0]["complete"], parts[-1]["complete"]) == (False, True)


@pytest.mark.long
def test_a_script_is_paused_in_a_long_reading_and_gets_every_row(tmp_path, site):
    with serving(tmp_path, "--script-timeout", "15") as agent:
        agent.open(site.page(WINDOWED % (3000, "")))
        replies = [agent.run(code="print([int(row['Id']) for row in extract_table()] == list(range(3000)), 'in all')")]
        while "in all" not in replies[-1] and len(replies) < 20:
            replies.append(agent.run())
    assert len(replies) > 1
    assert "True in all" in replies[-1]


def test_a_grid_that_cannot_be_scrolled_is_incomplete(agent, show):
    show(f"<table aria-rowcount=501 aria-colcount=9>{HEAD}{rows_of(range(2))}</table>")
    reason = "2 of the 500 that the page states; the grid shows 2 of the 9 columns that it states"
    assert read(agent)["reason"] == reason
    assert reason in agent.extract_table(format="csv")


def test_a_file_has_the_rows_and_the_reply_has_none(agent, show):
    show(f"<table aria-label=Stock><thead><tr><th colspan=2>In thousands<tr><th>Id<th>Name</thead>{rows_of(range(3))}")
    expected = [{"Id": str(n), "Name": f"Item {n}"} for n in range(3)]
    assert "Item" not in agent.extract_table(file="a.csv")
    assert list(csv.DictReader((agent.downloads / "a.csv").read_text().splitlines())) == expected
    assert read(agent, file="a.jsonl")["title"] == "Stock: In thousands"
    assert list(map(json.loads, (agent.downloads / "a.jsonl").read_text().splitlines())) == expected
    assert all(agent.error("extract_table", file=name).startswith("invalid_argument") for name in ("a.txt", "../a.csv"))


def test_extract_and_scripts_read_all_pages(agent, site):
    url = serve_pages(site, numbers)
    schema = {"type": "array", "items": {"type": "object", "properties": {"id": {"type": "integer"}}}}
    agent.open(url)
    assert "incomplete: 10 of the 21" in agent.extract(schema=schema)
    reply = agent.extract(instruction="orders from all pages", schema=schema)
    assert json.loads(reply.split("<untrusted>")[1].split("</untrusted>")[0]) == [{"id": n} for n in range(21)]
    assert "21 True" in agent.run(code="t = extract_table(all_pages=True)\nprint(len(t.rows), t.complete)")


@pytest.mark.long
def test_a_saved_flow_reads_all_pages(tmp_path, site):
    with serving(tmp_path, "--tools", "+flows") as agent:
        agent.open(serve_pages(site, next_link))
        agent.extract_table(all_pages=True)
        agent.save_flow(name="orders")
        assert "click" not in next(agent.data.rglob("orders.y*ml")).read_text()
        reply = agent.call("orders")
    assert [n for n in range(21) if f'"Item {n}"' not in reply] == []


def test_turning_a_page_needs_approval(tmp_path, site):
    with serving(tmp_path, "--approve-writes", "127.0.0.1") as agent:
        agent.open(serve_pages(site, next_link))
        assert len(read(agent)["rows"]) == 10
        assert agent.error("extract_table", all_pages=True)
    assert len(site.hits("/list")) == 1


def test_a_secret_in_a_row_that_is_scrolled_to_is_masked(tmp_path, site):
    page = (WINDOWED % (40, "")).replace("<td>x", "<td>${n == 35 ? 'hunter2' + '-swordfish' : 'x'}")
    with serving(tmp_path, TABYARD_SECRET_KEY="hunter2-swordfish", TABYARD_ORIGINS_KEY=site.url) as agent:
        agent.open(site.page(page))
        agent.extract_table(file="rows.csv")
    rows = (agent.downloads / "rows.csv").read_text()
    assert len(rows.splitlines()) == 41
    assert "swordfish" not in rows


def test_a_list_of_plain_boxes_under_a_header_is_a_table(agent, show):
    rows = "".join(f"<div class=row><div>{n}</div><div>Item {n}</div></div>" for n in range(4))
    show(f"""<style>.row, .names {{ display: grid; grid-template-columns: 1fr 1fr }}</style>
    <div class=names><div>Id</div><div>Name</div></div><div>{rows}</div>""")
    assert read(agent)["rows"] == [{"Id": str(n), "Name": f"Item {n}"} for n in range(4)]


def test_a_pager_that_redraws_cards_in_place(agent, show):
    show("""<div id=list></div>
    <div><button id=back>‹</button> <span id=place></span> <button id=on>›</button></div><script>
    let page = 0;
    function draw() {
      const numbers = [...Array(11).keys()].slice(page * 4, page * 4 + 4);
      $('list').innerHTML = numbers.map((n) => `<article><h3>Mug ${n}</h3><p>Size: ${n}</p></article>`).join('');
      $('place').textContent = `Page ${page + 1} of 3`;
    }
    $('on').onclick = () => { page++; setTimeout(draw, 700) };
    $('back').onclick = () => { page--; draw() };
    draw()</script>""")
    table = read(agent, all_pages=True)
    assert [(row["title"], row["Size"]) for row in table["rows"]] == [(f"Mug {n}", str(n)) for n in range(11)]
    assert table["complete"]


def test_a_malformed_link_beside_a_table_is_no_pager(agent, show):
    show("<table><tr><th>Name<th>Age<tr><td>Ada<td>36<tr><td>Bob<td>41</table><a href='http://[host/2'>Next</a>")
    assert "Bob" in agent.extract_table()
