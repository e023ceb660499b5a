import pytest

from tests.apps.widget_zoo import Zoo

pytest.register_assert_rewrite("tests.end_to_end.widgets.cases")

# A click that shows its effect returns at once, where a hover would wait for a tooltip.
_CORNER = """<p id=state>Empty</p><button aria-label=Corner onclick="state.textContent = 'Clicked'"
style="position: fixed; inset: 0; width: 8px; height: 8px"></button>"""


@pytest.fixture(scope="session")
def zoo(tmp_path_factory):
    with Zoo(tmp_path_factory.mktemp("zoo")) as zoo:
        (zoo.directory / "corner.html").write_text(_CORNER)
        yield zoo


@pytest.fixture(autouse=True)
def _pointer_in_the_corner(same_tab, agent, zoo):
    """A module's cases share a tab, which keeps each library compiled. No case may start with its widget hovered."""
    agent.open(zoo.url("corner", ""))
    agent.click("Corner")
    zoo.saves.clear()
