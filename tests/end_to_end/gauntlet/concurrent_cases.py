"""Gauntlet cases spend their time waiting, so several sessions can run them at once."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.end_to_end.gauntlet.cases import check_case
from tests.support.agent import Agent


class InSession(Agent):
    def __init__(self, agent, session):
        vars(self).update(vars(agent))
        self.session = session

    def raw(self, tool, **arguments):
        return super().raw(tool, session=self.session, **arguments)


def outcomes_fixture(at_once):
    """An `outcomes` for one module: the future of each chosen case on its `shared_server`, by the case's id."""

    @pytest.fixture(scope="module", name="outcomes")
    def fixture(request, shared_server):
        # All sessions have one downloads folder, and a case wants only its own file there.
        downloading = threading.Lock()

        def run(case):
            agent = InSession(shared_server, case["id"])
            with downloading if "download" in case["expect"] else threading.Lock():
                try:
                    check_case(agent, case)
                finally:
                    agent.close_page(all=True)
                    for path in agent.downloads.glob("*") if "download" in case["expect"] else ():
                        path.unlink()

        chosen = [item.callspec.params["case"] for item in request.session.items if item.module is request.module]
        with ThreadPoolExecutor(at_once) as threads:
            yield {case["id"]: threads.submit(run, case) for case in chosen}

    return fixture
