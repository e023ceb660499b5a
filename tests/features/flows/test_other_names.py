"""A flow finds a control that it knows by a placeholder, an id or no name, though a view names it better."""

PAGE = """<p><span>Plate</span> <input placeholder=AA-11 onchange=report(value)>
<p><span>Font size</span> <input id=size onchange=report(value)>
<p><button class=star onclick=report('star')><svg width=9 height=9></svg></button>
<p><button onclick=report('go')><i class=material-icons>send</i> Go</button>"""
STEPS = """steps:
  - {do: open, value: '%s'}
  - {do: fill, element: {role: textbox, name: AA-11}, value: XY-22}
  - {do: fill, element: {role: textbox, name: size}, value: '14'}
  - {do: click, element: {role: button}}
  - {do: click, element: {role: button, name: send Go}}
"""


def test_a_flow_finds_controls_by_their_other_names(agent, site):
    url = site.page(PAGE)
    agent.open(url)
    agent.click("Go")
    agent.save_flow(name="other_names")
    saved = agent.data / "flows/other_names.yaml"
    saved.write_text(saved.read_text().partition("steps:")[0] + STEPS % url)
    agent.other_names()
    assert site.reported(5) == ["go", "XY-22", "14", "star", "go"]
