import pytest

from tests.apps.widget_zoo import Zoo

pytest.register_assert_rewrite("tests.end_to_end.widgets.cases")


@pytest.fixture(scope="session")
def zoo(tmp_path_factory):
    with Zoo(tmp_path_factory.mktemp("zoo")) as zoo:
        yield zoo
