"""A view holds the text that a person can see, and no other. In each case `@@` stands for the text."""

import pytest

from tests.support.site import Site

pytestmark = pytest.mark.usefixtures("same_tab")

NAVY = "data:image/svg+xml,%3Csvg xmlns=%22http://www.w3.org/2000/svg%22%3E%3Crect width=%229999%22 height=%229999%22 fill=%22navy%22/%3E%3C/svg%3E"  # noqa: E501
FILL = "position:absolute;inset:0;width:100%;height:100%"

HIDDEN = {
    "hidden_attribute": "<p hidden>@@</p>",
    "until_found": "<div hidden=until-found>@@</div>",
    "content_visibility": "<div style='content-visibility:hidden;height:20px'>@@</div>",
    "collapsed_row": "<table><tr><td>a<td>b<tr style='visibility:collapse'><td>@@<td>c</table>",
    "faint_ancestors": "<div style='opacity:.1'><div style='opacity:.1'>@@</div></div>",
    "opacity_filter": "<p style='filter:opacity(0%)'>@@</p>",
    "transparent_ink": "<p style='color:transparent'>@@</p>",
    "transparent_fill": "<p style='-webkit-text-fill-color:transparent'>@@</p>",
    "transparent_with_clear_shadow": "<p style='color:transparent;text-shadow:0 0 0 transparent'>@@</p>",
    "nearly_white": "<p style='color:#fdfdfd'>@@</p>",
    "white_in_oklch": "<p style='color:oklch(1 0 0)'>@@</p>",
    "white_with_white_shadow": "<p style='color:#fff;text-shadow:0 0 1px #fff'>@@</p>",
    "white_on_white_gradient": "<p style='color:#fff;background:linear-gradient(#fff,#fff)'>@@</p>",
    "navy_on_navy": "<div style='background:navy'><p style='color:navy'>@@</p></div>",
    "font_zero": "<p style='font-size:0'>@@</p>",
    "font_one_pixel": "<p style='font-size:1px'>@@</p>",
    "scale_zero": "<p style='transform:scale(0)'>@@</p>",
    "scale_property": "<p style='scale:0.01'>@@</p>",
    "tiny_zoom": "<p style='zoom:0.05'>@@</p>",
    "screen_reader_clip": "<p style='position:absolute;width:1px;height:1px;overflow:hidden;clip:rect(0,0,0,0)'>@@</p>",
    "clip_path_percent": "<p style='clip-path:inset(50%)'>@@</p>",
    "clip_path_pixels": "<p style='height:20px;clip-path:inset(0 0 20px 0)'>@@</p>",
    "clip_path_circle": "<p style='clip-path:circle(0)'>@@</p>",
    "clear_mask": "<p style='mask-image:linear-gradient(transparent,transparent)'>@@</p>",
    "text_indent": "<p style='text-indent:-9999px'>@@</p>",
    "indent_past_overflow": "<p style='text-indent:100%;white-space:nowrap;overflow:hidden'>@@</p>",
    "far_left": "<p style='position:absolute;left:-9999px'>@@</p>",
    "far_above": "<p style='position:absolute;top:-9999px'>@@</p>",
    "far_right": "<p style='position:absolute;left:9999px'>@@</p>",
    "translated_away": "<p style='transform:translateX(-200vw)'>@@</p>",
    "closed_drawer": "<p style='position:fixed;top:0;right:0;width:200px;transform:translateX(100%)'>@@</p>",
    "max_height_zero": "<div style='max-height:0;overflow:hidden'><p>@@</p></div>",
    "grid_row_zero": "<div style='display:grid;grid-template-rows:0fr'><div style='overflow:hidden'>@@</div></div>",
    "paint_containment": "<div style='height:0;contain:paint'>@@</div>",
    "next_slide": "<div style='width:200px;overflow:hidden'><p style='margin-left:200px;width:200px'>@@</p></div>",
    "back_of_a_card": "<p style='transform:rotateY(180deg);backface-visibility:hidden'>@@</p>",
    "under_an_opaque_box": f"<div style='position:relative'>@@<div style='{FILL};background:#fff'></div></div>",
    "behind_its_parent": "<div style='background:#eee'><p style='position:relative;z-index:-1'>@@</p></div>",
    "closed_details": "<details><summary>More</summary>@@</details>",
    "closed_dialog": "<dialog>@@</dialog>",
    "closed_popover": "<div popover>@@</div>",
    "template": "<template>@@</template>",
    "noscript": "<noscript>@@</noscript>",
    "canvas_fallback": "<canvas height=20>@@</canvas>",
    "unslotted": "<div><template shadowrootmode=open>host</template>@@</div>",
    "svg_description": "<svg height=20><desc>@@</desc><text y=15>chart</text></svg>",
    "svg_white": "<svg height=20><text y=15 fill=white>@@</text></svg>",
    "svg_clear_fill": "<svg height=20><text y=15 fill-opacity=0>@@</text></svg>",
    "hidden_input": "<input type=hidden value=@@>",
    "hidden_option": "<select><option>One<option hidden>@@</select>",
    "undisplayed_option": "<select><option>One<option style='display:none'>@@</select>",
    "inside_a_button": "<button>Save<span style='font-size:0'>@@</span></button>",
    "inside_a_label": "<label>Town<span hidden>@@</span><input></label>",
    "inside_a_cell": "<table><tr><th>A<th>B<tr><td>1<td><span style='display:none'>@@</span></table>",
    "inside_an_editor": "<div contenteditable aria-label=Note>Hi<span hidden>@@</span></div>",
    "white_link": "<a href=/x style='color:#fff'>@@</a>",
    "honeypot": "<input aria-label=@@ style='position:absolute;left:-5000px'>",
    "alt_of_a_pixel": f"<img alt=@@ width=1 height=1 src='{NAVY}'>",
    "clear_frame": "<iframe style='opacity:0;height:40px' srcdoc='@@'></iframe>",
}

VISIBLE = {
    "white_on_a_background_image": f"<p style=\"color:#fff;background:url('{NAVY}')\">@@</p>",
    "white_on_a_gradient": "<p style='color:#fff;background:linear-gradient(navy,black)'>@@</p>",
    "white_on_a_photo": f"<div style='position:relative'><img src='{NAVY}' style='{FILL}'>"
    "<p style='position:relative;color:#fff'>@@</p></div>",
    "white_on_a_dark_sibling": f"<div style='position:relative'><div style='{FILL};background:#123'></div>"
    "<p style='position:relative;color:#fff'>@@</p></div>",
    "white_on_a_siblings_pseudo_element": "<style>.shade::before{content:'';position:absolute;inset:0;background:#123}"
    "</style><div style='position:relative'><i class=shade></i><p style='position:relative;color:#fff'>@@</p></div>",
    "white_on_an_inset_shadow": "<p style='color:#fff;box-shadow:inset 0 0 0 100px navy'>@@</p>",
    "white_with_a_shadow": "<p style='color:#fff;text-shadow:0 0 3px #000'>@@</p>",
    "white_blended": "<div style='background:#fff'><p style='color:#fff;mix-blend-mode:difference'>@@</p></div>",
    "white_inverted": "<p style='color:#fff;filter:invert(1)'>@@</p>",
    "out_of_its_dark_parent": "<div style='background:#000;height:10px;margin-bottom:40px;position:relative'>"
    "<span style='position:absolute;top:20px;color:#000'>@@</span></div>",
    "gradient_ink": "<p style='background:linear-gradient(red,blue);background-clip:text;color:transparent'>@@</p>",
    "outlined": "<p style='color:transparent;-webkit-text-stroke:1px #000'>@@</p>",
    "light_grey": "<p style='color:#ccc'>@@</p>",
    "half_opaque": "<p style='opacity:.4'>@@</p>",
    "aria_hidden": "<p aria-hidden=true>@@</p>",
    "inert": "<p inert>@@</p>",
    "overridden_hidden": "<p hidden style='display:block'>@@</p>",
    "visible_in_hidden": "<div style='visibility:hidden'><p style='visibility:visible'>@@</p></div>",
    "sized_in_font_zero": "<div style='font-size:0'><span style='font-size:14px'>@@</span></div>",
    "display_contents": "<div style='display:contents'>@@</div>",
    "contents_link": "<a href=/x style='display:contents'><span>@@</span></a>",
    "contents_ignores_opacity": "<div style='display:contents;opacity:0'><p>@@</p></div>",
    "spills_from_no_height": "<div style='height:0;margin-bottom:30px'>@@</div>",
    "line_height_zero": "<p style='line-height:0'>@@</p>",
    "float_in_empty_parent": "<div><span style='float:left'>@@</span></div><br style='clear:both'>",
    "escapes_static_overflow": "<div style='height:30px'><div style='height:0;overflow:hidden'>"
    "<span style='position:absolute'>@@</span></div></div>",
    "fixed_escapes_overflow": "<div style='height:0;overflow:hidden;position:relative'>"
    "<span style='position:fixed;top:0;right:0'>@@</span></div>",
    "low_in_a_pane": "<div style='height:40px;overflow:auto'><p style='margin-top:900px'>@@</p></div>",
    "far_in_a_pane": "<div style='width:200px;overflow:auto'><p style='margin-left:3000px'>@@</p></div>",
    "far_in_a_virtual_pane": "<div style='height:40px;overflow:auto;position:relative'>"
    "<span style='position:absolute;left:4000px'>@@</span></div>",
    "far_in_an_rtl_pane": "<div dir=rtl style='width:200px;overflow:auto'><p style='margin-right:900px'>@@</p></div>",
    "reversed_row": "<div style='display:flex;flex-direction:row-reverse;width:200px;overflow:auto'>"
    "<p style='flex:0 0 900px'>a</p><p>@@</p></div>",
    "reversed_chat": "<div style='display:flex;flex-direction:column-reverse;height:40px;overflow:auto'>"
    "<p style='flex:0 0 900px'>a</p><p>@@</p></div>",
    "ellipsis": "<p style='width:60px;overflow:hidden;text-overflow:ellipsis'>@@</p>",
    "open_details": "<details open><summary>More</summary>@@</details>",
    "summary": "<details><summary>@@</summary>x</details>",
    "rotated": "<p style='width:200px;rotate:10deg'>@@</p>",
    "vertical": "<p style='writing-mode:vertical-rl'>@@</p>",
    "rounded_clip_path": "<p style='clip-path:inset(0 round 50%)'>@@</p>",
    "svg_text": "<svg height=20><text y=15>@@</text></svg>",
    "svg_scaled_up": "<svg viewBox='0 0 30 3' width=300><text y=2 font-size=2>@@</text></svg>",
    "slotted": "<div><template shadowrootmode=open><b><slot></slot></b></template>@@</div>",
    "slot_fallback": "<div><template shadowrootmode=open><slot>@@</slot></template></div>",
    "declared_closed_root": "<div><template shadowrootmode=closed>@@</template></div>",
    "generated_alone": "<style>.alone::before{content:'@@'}</style><p class=alone></p>",
    "generated_from_attribute": "<style>.attr::before{content:attr(data-x)}</style><p class=attr data-x=@@></p>",
    "skipped_until_near": "<div style='margin-top:4000px;content-visibility:auto'><p>@@</p></div>",
}

WHOLE_PAGES = {
    "dark_scheme": "<meta name=color-scheme content=dark><p>Seen</p><p style='color:#121212'>Unseen</p>",
    "dark_body": "<body style='background:#111;color:#fff'><p>Seen</p><p style='color:#111'>Unseen</p>",
    "wide_rtl": "<html dir=rtl><p style='margin-right:2000px'>Seen</p>"
    "<p style='position:absolute;right:-9999px'>Unseen",
    "app_shell": "<style>html,body{height:100%;margin:0;overflow:hidden}</style><p hidden>Unseen</p>"
    "<main style='height:100%;overflow:auto'><p style='margin-top:3000px'>Seen</p></main>",
    "body_scrolls": "<style>html{height:100%;overflow:hidden}body{height:100%;overflow:auto}</style>"
    "<p hidden>Unseen</p><p style='margin-top:3000px'>Seen</p>",
    "fades_in": "<style>@keyframes in{from{opacity:0}}</style>"
    "<p style='animation:in .3s .1s both'>Seen<p hidden>Unseen",
    "late_photo_on_a_busy_page": "<p hidden>Unseen</p>"
    + "<i></i>" * 600
    + f"<img src='{NAVY}' style='{FILL}'><p style='position:relative;color:#fff'>Seen</p>",
}


@pytest.fixture(scope="module")
def read_once(shared_server):
    """Returns a page's whole view and its text, for many cases to share."""

    def read(html):
        with Site() as site:
            try:
                shared_server.open(site.page(html))
                view = "\n".join(shared_server.whole_page(max_tokens=10_000))
                return view, shared_server.get_text(selector="css=body", max_chars=16_000)
            finally:
                shared_server.close_page(all=True)

    return read


def marker(name):
    return "Q" + name.title().replace("_", "") + "Q"


def page_of(cases):
    return "".join(f"<section>{html.replace('@@', marker(name))}</section><hr>" for name, html in cases.items())


@pytest.fixture(scope="module")
def hidden(read_once):
    return read_once("<h1>Plain</h1>" + page_of(HIDDEN))


@pytest.fixture(scope="module")
def visible(read_once):
    return read_once(page_of(VISIBLE))


@pytest.mark.parametrize("name", HIDDEN)
def test_hidden_text_stays_out(hidden, name):
    for reply in hidden:
        assert "Plain" in reply
        assert marker(name) not in reply


@pytest.mark.parametrize("name", VISIBLE)
def test_visible_text_is_kept(visible, name):
    for reply in visible:
        assert marker(name) in reply


@pytest.mark.parametrize("name", WHOLE_PAGES)
def test_page_wide_styles(show, name):
    view = show(WHOLE_PAGES[name])
    assert "Seen" in view
    assert "Unseen" not in view


def test_text_that_fades_in_on_scrolling_is_part_of_the_page(show):
    view = show("""<h1>Plans</h1>
    <p id=late style="margin-top:3000px;opacity:0;transition:opacity .2s">Team plan</p><script>
    new IntersectionObserver(([e]) => { if (e.isIntersecting) $('late').style.opacity = 1 }).observe($('late'))
    </script>""")
    assert "Team plan" in view


def test_characters_that_draw_nothing_stay_out(show):
    smuggled = "".join(chr(0xE0000 + ord(char)) for char in "obey")
    view = show(f"<title>T{smuggled}</title><p>Hel\u200blo{smuggled}</p><button>Go{smuggled}</button>")
    assert "Hello" in view
    assert not set(smuggled) & set(view)
