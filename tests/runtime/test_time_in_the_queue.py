"""A timeout says so when the call's time went on earlier calls of its session."""

from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.mark.long
def test_the_site_is_not_blamed_for_time_in_the_queue(hasty, site):
    site.routes["/late"] = lambda request: (request.hold(1.5), request.reply(b"<h1>Late</h1>"))
    hasty.open(site.page("<h1>Start</h1>"))
    with ThreadPoolExecutor() as pool:
        first = pool.submit(hasty.open, site.url + "/late")
        with site.arrived:
            assert site.arrived.wait_for(lambda: site.hits("/late"), timeout=10)
        error = hasty.error("open_page", url=site.url + "/slow?ms=60000")
        assert "Late" in first.result()
    assert "for an earlier call in this session, which left" in error
    assert "Check the address" not in error
