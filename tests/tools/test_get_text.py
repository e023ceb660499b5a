"""`get_text` gives Markdown, in parts that join up, from any kind of document."""

import json
import re

import pytest

pytestmark = pytest.mark.usefixtures("same_tab")


def body(reply):
    return re.search(r"<untrusted>\n(.*)\n</untrusted>", reply, re.DOTALL)[1]


MARKDOWN = {
    "headings": ("<h1>One</h1><p>a</p><h3>Three <small>b</small></h3>", "# One\n\na\n\n### Three b"),
    "inline": ("<p>Un<b>believ</b>able, <a href=/x>really</a>.</p>", "Unbelievable, really."),
    "space_inside_a_link": ("<p>See<a href=/x> the guide </a>first.</p>", "See the guide first."),
    "nested_list": ("<ul><li>a<ul><li>b</ul><li>c</ul>", "- a\n  - b\n- c"),
    "numbered_list": ("<ol start=4><li>a<li value=9>b<li><p>c</p></ol>", "4. a\n9. b\n10. c"),
    "countdown": ("<ol reversed><li>a<li>b</ol>", "2. a\n1. b"),
    "inline_code": ("<p>Run <code><b>git</b> <i>log</i></code> now</p>", "Run `git log` now"),
    "code_block": ("<pre><code><b>if</b> a:\n    b()\n\nc()</code></pre>", "```\nif a:\n    b()\n\nc()\n```"),
    "code_in_line_elements": ("<pre><div>if a:</div><div>    b()</div></pre>", "```\nif a:\n    b()\n```"),
    "code_language": ("<pre class='wide language-c++'>a();</pre>", "```c++\na();\n```"),
    "code_language_on_a_wrapper": ("<div class=highlight-sql><div><pre>END</pre></div></div>", "```sql\nEND\n```"),
    "code_with_ticks": ("<pre>```\nx\n```</pre>", "````\n```\nx\n```\n````"),
    "quote": ("<blockquote><p>Wise</p></blockquote>", "> Wise"),
    "table": ("<table><tr><th>A<th>B<tr><td>a|b<td>2</table>", "| A | B |\n|---|---|\n| a\\|b | 2 |"),
}


@pytest.mark.parametrize("case", MARKDOWN)
def test_markdown(agent, show, case):
    html, expected = MARKDOWN[case]
    show(f"<main>{html}</main>")
    assert body(agent.get_text()) == expected


def test_indentation_kept_by_style_is_kept(agent, show):
    show("<code style='display:block;white-space:pre'>if a:\n    b()</code>")
    assert "\n    b()" in agent.get_text()


def test_marks_that_change_the_meaning_are_kept(agent, show):
    view = show("<p>About 10<sup>6</sup> cells.</p><p>Price: <del>20</del><ins>15</ins></p>")
    assert [fused for fused in ("106", "2015") if fused in body(view).partition("\n")[2] + agent.get_text()] == []


def test_words_set_apart_by_margins_stay_apart(show):
    view = show("<style>span{margin-right:12px}</style><p><span>Stock</span><span>12</span><span>40 sold</span></p>")
    assert "Stock 12 40 sold" in view


def test_offsets_rejoin_exactly(agent, show):
    show("<article>" + "".join(f"<h2>Part {n}</h2><p>{'Zoë 🦩 wrote 東京 ' * n}</p>" for n in range(1, 25)))
    whole = body(agent.get_text(max_chars=16_000))
    offset, ends = 0, []
    while offset is not None:
        reply = agent.get_text(max_chars=333, offset=offset)
        following = re.search(r"offset=(\d+)\Z", reply)
        end = int(following[1]) if following else None
        assert body(reply) == whole[offset:end].strip("\n")
        assert len(body(reply)) <= 333
        ends.append(offset := end)
    assert len(ends) > 10
    assert str(len(whole)) in agent.get_text(offset=10**6)


def test_an_app_page_gives_its_labels_and_values(agent, show):
    show("""<nav><a href=/>Home</a></nav><div><div>Open tickets</div><div>42</div></div>
    <label>Owner <input value=Ada></label><label><input type=checkbox checked>Urgent</label><button>Refresh</button>""")
    text = agent.get_text()
    assert [words for words in ("Open tickets", "42", "Owner: Ada", "[x] Urgent") if words not in text] == []


def test_plain_text_keeps_its_layout(agent, site):
    text = "Name    Size\n  a.txt   12\n\n<b>not markup</b> é"
    agent.open(site.file("/a.txt", text.encode(), "text/plain; charset=utf-8"))
    assert body(agent.get_text()) == text


@pytest.mark.parametrize("kind", ["application/json", "application/ld+json"])
def test_json_stays_valid(agent, site, kind):
    data = {"name": "Zoë", "next": "/items?cursor=abc", "note": "two  spaces", "ids": [1, 2]}
    agent.open(site.file("/api", json.dumps(data, ensure_ascii=False).encode(), kind))
    assert json.loads(body(agent.get_text())) == data


@pytest.mark.parametrize("kind", ["application/xml", "application/rss+xml"])
def test_xml_is_readable(agent, site, kind):
    feed = b'<?xml version="1.0"?><rss><item id="k7"><title>First post</title></item></rss>'
    agent.open(site.file("/feed", feed, kind))
    text = agent.get_text()
    assert "First post" in text and "k7" in text


def pdf_of(pages):
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for text in pages:
        stream = f"BT /F 12 Tf 20 100 Td ({text}) Tj ET"
        page = "/Type/Page/Parent 2 0 R/MediaBox[0 0 300 200]/Resources<</Font<</F 3 0 R>>>>"
        objects += [
            f"<<{page}/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
        ]
    out, index = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        index += f"{len(out):010} 00000 n \n"
        out += f"{number} 0 obj\n{content}\nendobj\n"
    return f"{out}{index}trailer<</Size {len(objects) + 1}/Root 1 0 R>>\nstartxref\n{len(out)}\n%%EOF".encode()


def test_a_pdf_is_read(agent, site):
    view = agent.open(site.file("/report.pdf", pdf_of(["Annual report", "Closing words"]), "application/pdf"))
    assert "Annual report" in view
    assert re.search("Annual report.*Closing words", agent.get_text(), re.DOTALL)


def test_a_damaged_pdf_is_named_and_the_session_lives_on(agent, site, show):
    url = site.file("/bad.pdf", b"%PDF-1.4 and no more", "application/pdf")
    assert "damaged" in agent.raw("open_page", url=url).content[0].text
    assert "Fine" in show("<p>Fine</p>")


def test_body_is_the_whole_page_even_if_that_has_the_word(agent, show):
    show("<nav><a href=/a>body</a> <a href=/b>body</a></nav><pre><code class=language-sql>SELECT 1</code></pre>")
    assert "```sql\nSELECT 1\n```" in agent.get_text(selector="body")
