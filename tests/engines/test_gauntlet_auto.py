"""Each gauntlet case on auto. Each has a site of its own, so none finds its site remembered."""

from tests import test_gauntlet as gauntlet_tests
from tests.engines.support import server_fixture

server = server_fixture("--engine", "auto", "--sandbox", "bubblewrap")
gauntlet = gauntlet_tests.gauntlet
test_case = gauntlet_tests.test_case
