"""`check_page`: each kind of fault is found, and the deliberate pattern that looks like it is not reported."""

import io
import re

import pytest
from PIL import Image

from tests.support.probes import value_of

pytestmark = pytest.mark.usefixtures("same_tab")

LONG = "The quick brown fox jumps over the lazy dog and runs on through the wood"
MOBILE = "<meta name=viewport content='width=device-width'>"
BUTTON = "<button id=it>Pay now</button>"
FAR = "<div style='height:2000px'></div>"
COVER = "<div id=cover style='position:absolute; inset:0'></div>"
ICON = "<svg width=16 height=16><path d='M0 0h16v16z'/></svg>"


def problems(agent):
    return re.findall(r"^(?:overflow|clipped|overlap|covered|contrast|unnamed|image): .*", agent.check_page(), re.M)


def without_refs(lines):
    return [re.sub(r"\be\d+ ", "", line) for line in lines]


def png(width, height):
    out = io.BytesIO()
    Image.effect_noise((width, height), 60).save(out, "png")
    return out.getvalue()


# For each fault: a page, and what the one line of its report matches.
FAULTS = {
    "wide box": (
        "<main><div id=it style='width:1500px'><p>Sale</p></div></main>",
        r"overflow: div#it .*makes the page scroll sideways: 228 px past its 1280 \(width: 1500px\)",
    ),
    "wide content of a flex item": (
        "<div style='display:flex'><section><p id=it style='min-width:1500px'>Sale</p></section></div>",
        r"overflow: p#it .*min-width: 1500px",
    ),
    "padding on a full width": ("<p id=it style='width:100%; padding:0 20px'>Hi</p>", "overflow: p#it .*plus 40 px"),
    "row that does not wrap": (
        "<nav id=it style='display:flex'>" + "<b style='flex:0 0 300px'>Item</b>" * 6 + "</nav>",
        "overflow: nav#it.*flex row",
    ),
    "long word": (f"<p id=it>{'W' * 200}</p>", "overflow: p#it .*a long word"),
    "hidden drawer": (
        "<div id=it style='position:absolute; left:100%; width:300px; height:9px; visibility:hidden'></div>",
        "overflow: div#it.*position: absolute",
    ),
    "generated content": (
        "<style>#it::after{content:''; display:block; width:1500px; height:9px}</style><main><p id=it>Hi</p></main>",
        "overflow: p#it .*generated content",
    ),
    "right to left": ("<body dir=rtl><p id=it style='width:1500px'>Hi</p>", "overflow: p#it .*width: 1500px"),
    "main pane": (
        "<body style='margin:0'><main style='height:100vh; overflow:auto'><p id=it style='width:1500px'>Hi</p></main>",
        "overflow: p#it .*makes main.* scroll sideways",
    ),
    "text out of its button": (
        "<button id=it style='width:60px; white-space:nowrap'>Download the report</button>",
        r"overflow: button#it .*runs \d+ px out of the right of its box",
    ),
    "cut line": (
        f"<p id=it style='width:100px; overflow:hidden; white-space:nowrap'>{LONG}</p>",
        "clipped: p#it .*at the right by its own overflow: hidden",
    ),
    "ellipsis that does not work": (
        f"<p id=it style='display:flex; width:99px; overflow:hidden; text-wrap:nowrap; text-overflow:ellipsis'>{LONG}",
        "clipped: p#it ",
    ),
    "cut lines": (
        f"<div id=card style='width:150px; height:40px; overflow:hidden; line-height:20px'><span id=it>{LONG}</span>",
        "clipped: span#it .*at the bottom by div#card",
    ),
    "cut by the viewport": (
        f"<body style='overflow-x:hidden'><p id=it style='white-space:nowrap'>{LONG * 4}</p>",
        "clipped: p#it .*the viewport, as body hides its overflow",
    ),
    "links past the end of their bar": (
        "<nav style='display:flex; width:200px; overflow:hidden'><a href=/a style='flex:0 0 210px'>Home</a>"
        "<a id=it href=/b>Help</a></nav>",
        "clipped: a#it .*at the right by nav",
    ),
    "image on text": (
        "<p id=it>Walnut writing desk</p><img alt='' src=/photo.png style='position:absolute; top:0; left:40px'>",
        "overlap: p#it .*partly hidden under img",
    ),
    "invisible layer beside a fixed menu": (
        f"{BUTTON}<div id=cover style='position:fixed; inset:0'></div>"
        "<nav style='position:fixed; inset:0 0 0 auto'><div role=menu><a role=menuitem href=/a>Home</a></div></nav>",
        "covered: button#it .*div#cover",
    ),
    "text on text": (
        f"{FAR}<p id=it style='height:0; margin:0'>Total due</p><p id=other style='margin:0'>Free shipping</p>",
        'overlap: p#it "Total due": overlaps the text of p#other',
    ),
    "badge on a title": (
        "<div style='position:relative'><h2 id=it>Walnut writing desk</h2>"
        "<b id=badge style='position:absolute; left:40px; top:0; padding:4px; background:gold'>New</b></div>",
        "overlap: h2#it .*partly hidden under b#badge",
    ),
    "heading under a fixed header": (
        "<header style='position:fixed; inset:0 0 auto; height:70px; background:#eee'></header><h1 id=it>Orders</h1>"
        + FAR,
        "overlap: h1#it .*hidden under header",
    ),
    "lines on each other": (f"<p id=it style='width:150px; line-height:6px'>{LONG}</p>", "overlap: p#it .*its lines"),
    "invisible layer far down": (
        f"{FAR}<div style='position:relative'>{BUTTON}{COVER}</div>",
        r'covered: button#it "Pay now": under div#cover \(position: absolute, invisible\)',
    ),
    "layer in a pane": (
        f"<div style='height:200px; overflow:auto'>{FAR}<div style='position:relative'>{BUTTON}{COVER}</div></div>",
        "covered: button#it .*div#cover",
    ),
    "dialog that has faded out": (
        f"{BUTTON}<div id=cover role=dialog style='position:fixed; inset:0; opacity:0'><button>OK</button></div>",
        "covered: button#it .*div#cover.*invisible",
    ),
    "bar over the end of the page": (
        f"{FAR}{BUTTON}<div id=bar style='position:fixed; inset:auto 0 0; height:80px; background:#eee'></div>",
        "covered: button#it .*div#bar",
    ),
    "generated layer": (
        "<style>#hero::after{content:''; position:absolute; inset:0}</style>"
        f"<div id=hero style='position:relative'>{BUTTON}</div>",
        "covered: button#it .*div#hero.*::after",
    ),
    "grey": ("<p id=it style='color:#777'>Hint</p>", "contrast: p#it .*#777777 on #ffffff is 4.47:1, needs 4.5"),
    "large grey": ("<h1 id=it style='color:#aaa'>Hint</h1>", "contrast: h1#it .*is 2.32:1, needs 3$"),
    "oklch": ("<p id=it style='color:oklch(0.8 0 0)'>Hint</p>", "contrast: p#it .*#b[de]bebe on #ffffff"),
    "opacity of a group": (
        "<div style='opacity:.4; background:#000'><p id=it style='color:#fff'>Hint</p></div>",
        "contrast: p#it .*#ffffff on #999999",
    ),
    "tint over a sibling": (
        f"{FAR}<div style='position:relative'><div style='position:absolute; inset:0; background:#000'></div>"
        "<p id=it style='position:relative; background:rgb(255 255 255 / .2)'>Hint</p></div>",
        "contrast: p#it .*#000000 on #333333",
    ),
    "pale gradient": (
        "<p id=it style='color:#fff; background:linear-gradient(#eee, #ccc)'>Hint</p>",
        "contrast: p#it .*#ffffff on #cccccc",
    ),
    "dark scheme": (
        "<meta name=color-scheme content=dark><p id=it style='color:#333'>Hint</p>",
        "contrast: p#it .*#333333 on #121212",
    ),
    "scrolled out of a dark pane": (
        f"<div style='height:99px; overflow:auto; background:#222'>{FAR}<p id=it>Hint</p></div>",
        "contrast: p#it .*#000000 on #222222",
    ),
    "field": ("<input id=it aria-label=City value=Bern style='color:#eee'>", 'contrast: input#it "City": #eeeeee on'),
    "closed shadow root": (
        "<div id=host></div><script>$('host').attachShadow({mode:'closed'}).innerHTML ="
        "'<p id=it style=color:#ccc>Hint</p>'</script>",
        "contrast: p#it ",
    ),
    "transparent frame": (
        "<body style='background:#222'><iframe srcdoc='<p id=it>Hint</p>'></iframe>",
        r"contrast: p#it .*\(in a frame\): #000000 on #222222",
    ),
    "icon button": (f"<button id=it>{ICON}</button>", "unnamed: button#it: button with no accessible name"),
    "label that is not tied": ("<label>Email</label> <input id=it>", 'unnamed: input#it: .*calls it "Email"'),
    "hidden content": ("<a id=it href=/x><b aria-hidden=true>Go</b></a>", "unnamed: a#it: link"),
    "missing image": ("<img id=it alt=Logo src='/gone.png?key=1'>", 'image: img#it "Logo": "/gone.png" .*HTTP 404'),
    "page in place of an image": ("<img id=it alt='' src=/slow?ms=0>", "image: img#it: .*the server sent HTML"),
    "missing background": ("<div id=it style='height:50px; background:url(/gone.png)'></div>", "image: div#it.*404"),
}

SOUND = {
    "shortened text": f"""
        <p style='width:99px; overflow:hidden; white-space:nowrap; text-overflow:ellipsis'><a href=/x>{LONG}</a></p>
        <p style='width:99px; overflow:hidden; display:-webkit-box; -webkit-box-orient:vertical;
            -webkit-line-clamp:2'>{LONG}</p><p>Next</p>
        <div style='width:99px; height:30px; overflow:hidden'>{LONG}</div><button>Read more</button>""",
    "hidden text": f"""
        <span style='position:absolute; width:1px; height:1px; overflow:hidden; clip:rect(0,0,0,0)'>{LONG}</span>
        <a href=#x style='position:absolute; left:-9999px; color:#eee'>Skip</a>
        <h1 style='text-indent:-999px; overflow:hidden'>Logo</h1>
        <div style='height:0; overflow:hidden'>{LONG}<button></button></div>
        <details><summary>More</summary>{LONG}<p style='color:#eee'>{LONG}</p></details><p>Next</p>""",
    "scroll boxes": f"""
        <div style='width:200px; overflow:auto'><p style='width:2000px'>{LONG}</p></div>
        <div style='width:99px; height:50px; overflow:auto'>{LONG}{BUTTON}</div><p>{LONG}</p><p>{LONG}</p>
        <div style='width:200px; overflow:hidden'><div style='display:flex; transform:translateX(-30px)'>
            <p style='flex:0 0 150px'>{LONG}</p><p style='flex:0 0 150px'>{LONG}</p></div></div>""",
    "bars that the page scrolls under": f"""
        <header style='position:sticky; top:0; height:60px; background:#eee'>Shop</header>
        {f"<p>{LONG} <a href=/x>Link</a></p>" * 60}<div style='height:80px'></div>
        <footer style='position:fixed; inset:auto 0 0; height:60px; background:#eee'>Cookies</footer>
        <script>scrollTo(0, 300)</script>""",
    "menus": f"""
        <div style='position:relative'><button>File</button><ul style='position:absolute; margin:0; background:#fff'>
            <li>Open a file<li>Save the file</ul></div><p>{LONG}</p>{BUTTON}
        <div role=tooltip style='position:absolute; top:40px; left:200px; background:#fff'>A tip</div>""",
    "list that is drawn apart from its role": f"""
        <input role=combobox aria-label=Fruit aria-expanded=true aria-controls=list><p>{LONG}</p>{BUTTON}
        <div style='position:absolute; top:30px; width:200px; height:99px; background:#fff'>
            <div id=list role=listbox style='height:0; overflow:hidden'></div>Apple</div>""",
    "modal dialog": f"""<body style='overflow:hidden'>{f"<p>{LONG * 2} {BUTTON}</p>" * 30}
        <dialog id=d>Sure?<button>Yes</button></dialog><script>$('d').showModal()</script>""",
    "dialog with no role": f"""{f"<p>{LONG * 2} {BUTTON}</p>" * 15}
        <div style='position:fixed; inset:0; background:#0008'></div>
        <div style='position:fixed; inset:200px 400px; background:#fff'>Sure?<button>Yes</button></div>""",
    "colours": """
        <p style='color:#767676'>Just enough</p><h1 style='color:#949494'>Large</h1>
        <button disabled style='color:#ccc'>Off</button><label style='color:#ccc'><input disabled> Off</label>
        <p style='color:#fff; background:url(/photo.png)'>On a picture</p>
        <div style='position:relative'><img alt='' src=/photo.png><b style='position:absolute; left:0; color:#fff'>On
        </b></div><style>#shade::before{content:''; position:absolute; inset:0; background:#000; z-index:-1}</style>
        <p id=shade style='position:relative; color:#fff'>On generated content</p>
        <p style='color:#fff; filter:invert(1)'>Inverted</p>
        <p style='color:transparent; background:linear-gradient(red, blue); background-clip:text'>Painted</p>""",
    "names": f"""
        <button aria-label=Close>{ICON}</button><button title=Close>{ICON}</button><input type=submit>
        <button><svg width=9 height=9><title>Close</title></svg></button><a href=/x><img alt=Home src=/photo.png></a>
        <span id=l hidden>City</span><input aria-labelledby=l><label>Zip <input></label><input placeholder=Search>
        <button><span style='position:absolute; clip:rect(0,0,0,0)'>Close</span>{ICON}</button>
        <label style='position:relative'><input type=checkbox><i style='position:absolute; inset:0'></i>OK</label>""",
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_reported_once_with_a_ref_that_works(agent, site, show, name):
    site.file("/photo.png", png(80, 40), "image/png")
    html, expected = FAULTS[name]
    show(html)
    (line,) = problems(agent)
    assert re.match(expected, *without_refs([line]))
    assert re.search(r'<\w+ id="it"', agent.get_html(selector=re.search(r"e\d+", line)[0]).splitlines()[1])


@pytest.mark.parametrize("name", SOUND)
def test_what_is_deliberate_is_not_reported(agent, site, show, name):
    site.file("/photo.png", png(80, 40), "image/png")
    show(SOUND[name])
    assert problems(agent) == []


def test_a_phone_finds_its_own_faults(agent, site):
    agent.open(site.page(f"{MOBILE}<p id=it style='width:600px'>Sale</p>"), viewport="mobile")
    (line,) = problems(agent)
    assert "218 px past its 390 (width: 600px)" in line
    agent.open(site.page("<p>Sale</p>"), viewport="mobile")
    assert "has no <meta name=viewport>" in problems(agent)[0]
    agent.open(site.page("<p>Sale</p>"))


def test_a_frame_of_another_site_is_checked(agent, site, show):
    show(f"<iframe src='{site.page(f'<button id=it>{ICON}</button>', other_site=True)}'></iframe>")
    assert without_refs(problems(agent)) == ["unnamed: button#it (in a frame): button with no accessible name"]


def test_like_findings_are_folded_and_the_rest_is_counted(agent, show):
    show("<p style='color:#aaa'>Row</p>" * 40 + "".join(f"<p style='color:#f{i}f'>Odd</p>" for i in range(10)))
    report = agent.check_page()
    assert report.startswith("11 problems")
    assert '"Row" and 37 more: #aaaaaa on #ffffff' in report
    assert report.endswith("3 more are not listed. Fix these and check again.")
    code = "r = check_page()\n[len(r.findings), r.findings[0]['kind'], r.findings[0]['count'], r.vitals['cls']]"
    assert '[11, "contrast", 40, 0]' in agent.run(code=code).replace("'", '"')


def test_the_page_is_left_scrolled_as_it_was(agent, show):
    show(f"{BUTTON}<div id=pane style='height:99px; overflow:auto'>{FAR}{BUTTON}</div>{FAR}{BUTTON}")
    agent.evaluate(code="scrollTo(0, 50); $('pane').scrollTop = 70")
    assert problems(agent) == []
    assert value_of(agent, "[scrollY, $('pane').scrollTop]") == [50, 70]


def test_images_that_have_not_loaded_are_said_to_be_unchecked(agent, show):
    show(f"{FAR * 5}<img alt=Far loading=lazy src=/gone.png width=50 height=50>")
    assert "Not checked: 1 image not loaded yet" in agent.check_page()


def test_vitals_name_their_causes(agent, site, show):
    site.file("/hero.png", png(600, 300), "image/png")
    busy = b"function recount() { for (const end = performance.now() + 300; performance.now() < end; ); }"
    site.file("/app.js", busy + b"recount(); $('it').onclick = recount", "text/javascript")
    show(f"<div id=slot></div><main style='height:300px'>{BUTTON}</main><script src=/app.js></script>")
    agent.evaluate(
        code="""async () => {
        const seen = (type, test) => new Promise((done) =>
            new PerformanceObserver((list) => list.getEntries().some(test) && done()).observe({type, buffered: true}));
        await seen("paint", () => true);
        $("slot").innerHTML = "<img id=hero alt=Hero src=/hero.png style=display:block>";
        await seen("layout-shift", (e) => e.value > 0.05);
        await seen("largest-contentful-paint", (e) => e.url);
        setTimeout(() => recount("later"));
        await seen("long-animation-frame", (e) => e.scripts.some((s) => s.invoker.endsWith("setTimeout")));
        window.slowClick = Promise.all([seen("event", (e) => e.name == "click" && e.duration > 200),
            seen("long-animation-frame", (e) => e.scripts.some((s) => s.invoker.endsWith("onclick")))]);
        }"""
    )
    agent.click("Pay now")
    agent.evaluate(code="slowClick")
    report = "\n".join(without_refs(agent.check_page().splitlines()))
    assert re.search(r"TTFB \d+ ms", report)
    assert re.search(r'LCP \d+ ms.*: img#hero "Hero", "/hero.png" asked for at \d+ ms', report)
    assert re.search(r"CLS 0\.\d+ .*main.* moved \d+ px down .*pushed by img#hero .*no width and height", report)
    assert re.search(r'Slow click \d+ ms on button#it "Pay now": \d+ ms in "recount" of "/app.js"', report)
    assert re.search(r'Long task \d+ ms at \d+ ms: the top level of "/app.js"', report)
    assert re.search(r'Long task .*: a callback "\(\) => recount.*later.*", run by "TimerHandler:setTimeout"', report)


def test_an_engine_without_layout_refuses(agent, site):
    agent.open(site.page("<p>Hi</p>"), engine="lite", session="lite")
    try:
        assert re.match("unsupported: .*lay a page out", agent.error("check_page", session="lite"))
    finally:
        agent.close_page(session="lite")


def test_folded_overlaps_do_not_all_blame_the_first_ones_neighbour(agent, show):
    card = "<div style='position:relative'><time style='position:absolute'>2 May 2027</time><h4>{} ride</h4></div>"
    show(card.format("Sunrise") + card.format("Sunset"))
    (line,) = problems(agent)
    assert line.endswith('"Sunrise ride" (the first; the others likewise)')
