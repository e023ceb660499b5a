"""Text that CSS draws is read as a person sees it. Icons, decoration and what is out of sight stay out."""

import json

import pytest

from tests.support.site import Site

pytestmark = pytest.mark.usefixtures("same_tab")

STYLE = """.neg::before{content:"−"} .eur::before{content:"€"} .k::after{content:"k"} .out::after{content:" (sold out)"}
.par::before{content:"("} .par::after{content:")"} .unit::after{content:" " attr(data-unit)} .req::after{content:" *"}
.badge::after{content:"New";display:inline-block} .icon::before{content:"\\f101"} .dash::before{content:"-"}
.liga::before{content:"home";font-family:"Material Icons"} .arrow::after{content:"›"} .yes::before{content:"✓"}
.steps{counter-reset:step 2} .steps p::before{counter-increment:step;content:"Step " counter(step,upper-roman) ": "}
.toc{counter-reset:n;list-style:none} .toc li{counter-increment:n} .toc li::before{content:counters(n,".") " "}
.own{counter-reset:n;list-style:none} .own li::before{counter-increment:n;content:counter(n) "."}
.alt::before{content:"$" / "dollars"} .quoted::before{content:'say "hi" '}
.card{ & > b::after{content:"%"} } .echo::after{content:attr(data-text);position:absolute}
.empty::before{content:"Write here"}"""
READINGS = {
    "<p>Owed <span class=neg>250.00</span>": "Owed −250.00",
    "<p>Owed <span class=neg></span>12": "Owed −12",
    "<p>Fee <span class=eur>5</span>": "Fee €5",
    "<p>Budget <span class=k>40</span>": "Budget 40k",
    "<p class=out>Blue teapot": "Blue teapot (sold out)",
    "<p>Loss <span class=par>17</span>": "Loss (17)",
    "<p class=unit data-unit=kg>12": "12 kg",
    "<p class=badge>Kettle": "Kettle New",
    "<p class=yes>Backups": "✓Backups",
    "<p class=alt>9": "$9",
    "<p class=quoted>now": 'say "hi" now',
    "<p class=card><b>30</b>": "30%",
    "<div class=steps><p>Mix<p hidden>Skip<p>Bake</div>": "Step III: Mix\nStep IV: Bake",
    "<ul class=toc><li>A<ul class=toc><li>B<li>C</ul><li>D</ul>": "- 1 A\n- 1.1 B\n- 1.2 C\n- 2 D",
    "<ol class=own><li>Mix<li>Bake</ol>": "1. Mix\n2. Bake",
    "<p><i class=icon></i><i class=liga></i><span class=arrow>Home</span>": "Home",
    "<ul><li class=dash>5 apples</ul>": "- 5 apples",
    "<p class=echo data-text=Sale>Sale": "Sale",
}
OUT_OF_SIGHT = [
    "display:none",
    "visibility:hidden",
    "opacity:0",
    "font-size:0",
    "color:#fff",
    "color:transparent",
    "background:#000",
    "filter:opacity(0)",
    "position:absolute;left:-9999px",
    "position:absolute;left:9999px",
    "position:relative;top:-9999px",
    "position:fixed;top:200vh",
    "position:absolute;clip:rect(0,0,0,0)",
    "display:block;clip-path:inset(50%)",
    "display:block;height:0;overflow:hidden",
    "display:block;text-indent:-9999px",
    "display:block;transform:scale(0)",
    "display:block;transform:translateX(-200vw)",
    "display:block;translate:-200%",
    "display:block;scale:0",
    "margin-left:-9999px",
    "display:block;margin-left:9999px",
    "letter-spacing:-1em",
]


def body_of(view):
    return view.split("\n", 2)[2].removesuffix("\n</untrusted>")


def test_it_is_read_as_it_is_drawn(show):
    html = "".join(f"<section>{each}</section><h6>Next</h6>" for each in READINGS)
    read = body_of(show(f"<style>{STYLE}</style>{html}")).split("###### Next")
    assert [each.strip() for each in read[:-1]] == list(READINGS.values())


def test_what_is_out_of_sight_stays_out(show):
    rules = "".join(f'#p{n}::after{{content:" Unseen{n}";{style}}}' for n, style in enumerate(OUT_OF_SIGHT))
    html = "".join(f"<p id=p{n}>Seen</p>" for n in range(len(OUT_OF_SIGHT)))
    in_hidden_boxes = """<style>.x::after{content:"Unseen";display:block}</style><p class=x style="opacity:0">A</p>
    <p class=x style="height:18px;overflow:hidden">Seen</p><div style="height:0;overflow:hidden"><p class=x></p></div>
    <div style="height:18px;overflow:hidden"><p class=x style="margin:0">Seen</p></div>"""
    assert "Unseen" not in show(f"<style>{rules}</style>{html}{in_hidden_boxes}")


def test_tables_text_selectors_and_waits_agree_with_the_view(agent, site, show):
    view = show(f"""<style>{STYLE}</style><table><tr><th>Account<th>Balance<tr><td>Ada<td class=neg>250.00
    <tr><td>Bob<td class=eur>5</table><p class=out>Blue teapot</p><label class=req for=n>Name</label><input id=n>
    <button class=k onclick="report(n.value)">Give 40</button>
    <div contenteditable aria-label=Note class=empty></div>""")
    assert "| Ada | −250.00" in view and "Write here" not in view
    assert [row["Balance"] for row in json.loads(agent.extract_table(format="json"))["rows"]] == ["−250.00", "€5"]
    assert "Blue teapot (sold out)" in agent.get_text(selector="css=body")
    agent.wait_for(selector="sold out", condition="text")
    agent.fill({"Name": "Ada"}, "Give 40k")
    assert site.reported() == ["Ada"]


def test_a_sheet_from_another_origin_and_one_in_a_shadow_root(show):
    with Site() as other:
        other.file("/a.css", STYLE.encode(), "text/css; charset=utf-8")
        view = show(f"""<link rel=stylesheet href="{other.url}/a.css">{"<p><b>1</b></p>" * 40}<p class=neg>7</p>
        <div><template shadowrootmode=open><style>:host::after{{content:"kg"}} b::before{{content:"$"}}</style>
        <b>8</b></template></div>""")
    assert "−7" in view and "$8kg" in view


def test_a_password_that_css_repeats_is_masked(agent, show):
    show("""<style>p::after{content:attr(data-rest)}</style><p id=echo></p>
    <input type=password aria-label=Password
    oninput="echo.textContent = value.slice(0, 6); echo.dataset.rest = value.slice(6)">""")
    agent.type("Password", "dummy-pass-4471")
    assert "4471" not in agent.snapshot()
    agent.error("wait_for", selector="ass-44", condition="text", timeout_ms=100)


def test_a_sign_from_another_origins_sheet_shows_after_many_rows_without_one(site, show):
    site.file("/signs.css", b"[data-owes]::before { content: '-' }", "text/css")
    rows = "<p><b>10</b>" * 40 + "<p><b data-owes>250</b>"
    assert "-250" in show(f"<link rel=stylesheet href={site.other_url}/signs.css>{rows}")
