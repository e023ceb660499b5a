"""However the server ends, its browser and its temporary folders end too."""

import os
import signal
import threading
import time
from contextlib import suppress

import psutil
import pytest

from tests.support.probes import arrived, eventually, never_answer, running
from tests.support.watched_server import (
    GVISOR_MARKS,
    PATIENCE_S,
    BareServer,
    launcher,
    open_home,
    scratch_folders,
    watched,
)

pytestmark = [pytest.mark.long, pytest.mark.starts_first]

# Longer than any test waits, so that only what the test does can end a call.
UNHURRIED = ("--timeout", "600", "--drain", "600")


@pytest.fixture
def home():
    with open_home() as home:
        yield home


def cases(*pairs):
    return [pytest.param(*pair, marks=GVISOR_MARKS if pair[0] == "gvisor" else []) for pair in pairs]


def hang_a_call(server, site):
    call = server.greet().begin("open_page", url=never_answer(site))
    assert eventually(lambda: site.hits("/never"), PATIENCE_S), server.log.text
    assert scratch_folders(server.home)
    assert server.family()
    return call


def assert_ends_cleanly(server, ending):
    server.end(ending)
    assert server.wait() == (-signal.SIGKILL if ending == "SIGKILL" else 0)
    assert server.leftovers() == []
    assert server.log.errors() == []


# After SIGKILL the reaper ends the browser. Every other ending leads to the same tidying, so each tier needs one.
@pytest.mark.parametrize(
    ("tier", "ending"),
    cases(
        ("none", "SIGKILL"),
        ("chromium", "SIGKILL"),
        ("bubblewrap", "SIGKILL"),
        ("gvisor", "SIGKILL"),
        ("none", "SIGTERM"),
        ("chromium", "stdin"),
        ("bubblewrap", "SIGINT"),
        ("gvisor", "SIGTERM"),
    ),
)
def test_an_end_during_a_call_leaves_nothing(home, site, tier, ending):
    drain = "0" if ending == "SIGTERM" else "600"
    with BareServer(home, "--sandbox", tier, "--timeout", "600", "--drain", drain) as server:
        hang_a_call(server, site)
        assert_ends_cleanly(server, ending)


@pytest.mark.parametrize("ending", ["SIGKILL", "SIGHUP"])
def test_a_browser_on_a_port_is_ended_too(home, site, ending):
    """It has no pipe whose end would tell it."""
    with BareServer(home, "--cdp-transport", "websocket", *UNHURRIED) as server:
        hang_a_call(server, site)
        assert_ends_cleanly(server, ending)


@pytest.mark.parametrize(
    ("tier", "ending"),
    cases(
        ("chromium", "SIGKILL"),
        ("bubblewrap", "SIGKILL"),
        ("gvisor", "SIGKILL"),
        ("none", "SIGINT"),
        ("bubblewrap", "SIGTERM"),
        ("gvisor", "stdin"),
    ),
)
def test_a_frozen_browser_is_ended_too(home, site, tier, ending):
    with BareServer(home, "--sandbox", tier, "--drain", "0") as server:
        hang_a_call(server, site)
        for process in server.family():
            with suppress(psutil.NoSuchProcess):
                is_reaper = process.cmdline()[-1:] == [str(scratch_folders(home)[0])]
                if not is_reaper:
                    process.suspend()
        assert_ends_cleanly(server, ending)


@pytest.mark.parametrize(
    ("tier", "ending"),
    cases(
        ("chromium", "SIGKILL"),
        ("bubblewrap", "SIGKILL"),
        ("gvisor", "SIGKILL"),
        ("auto", "SIGTERM"),
        ("none", "stdin"),
        ("gvisor", "SIGINT"),
    ),
)
def test_an_end_while_the_browser_starts_leaves_nothing(home, tier, ending):
    stuck = launcher(home, 'for flag; do case $flag in --user-data-dir=*) : >"${flag#*=}/up";; esac; done; sleep 90')
    with BareServer(home, "--sandbox", tier, "--browser", stuck) as server:
        assert eventually(lambda: list(home.glob("tabyard-browser-*/**/up")), PATIENCE_S), server.log.text
        assert_ends_cleanly(server, ending)


def test_sigterm_answers_the_running_call_and_refuses_new_ones(home, site):
    may_answer = threading.Event()
    site.routes["/late"] = lambda request: (may_answer.wait(PATIENCE_S), request.reply(b"<p>Worth the wait</p>"))
    with BareServer(home, *UNHURRIED) as server:
        call = server.greet().begin("open_page", url=site.url + "/late")
        assert eventually(lambda: site.hits("/late"), PATIENCE_S)
        server.end("SIGTERM")
        server.log.awaited("draining")
        assert server.call("open_page", url=site.url + "/new", session="other").startswith("shutting_down")
        may_answer.set()
        assert "Worth the wait" in server.reply(call)
        assert (server.wait(), server.leftovers(), site.hits("/new")) == (0, [], [])


def test_calls_past_the_drain_are_told_what_became_of_them(home, site):
    form = site.page(f'<form method=post action="{never_answer(site, "/pay")}"><button>Pay</button></form>')
    with BareServer(home, "--timeout", "600", "--drain", "0.5") as server:
        reading = hang_a_call(server, site)
        server.call("open_page", url=form, session="shop")
        paying = server.begin("click", selector="Pay", session="shop")
        assert arrived(site, "/pay")
        server.end("SIGTERM")
        assert server.reply(reading).startswith("shutting_down")
        assert server.reply(paying).startswith("outcome_unknown")
        assert (server.wait(), server.leftovers(), len(site.hits("/pay"))) == (0, [], 1)


@pytest.mark.parametrize("second", ["SIGTERM", "stdin"])
def test_a_second_signal_or_the_end_of_input_cuts_the_drain_short(home, site, second):
    with BareServer(home, *UNHURRIED) as server:
        hang_a_call(server, site)
        server.end("SIGTERM")
        server.log.awaited("draining")
        assert_ends_cleanly(server, second)


def test_a_client_that_vanishes_during_a_call(home, site):
    with BareServer(home, *UNHURRIED) as server:
        hang_a_call(server, site)
        server.process.stdout.close()
        # A reply with nowhere to go.
        server.begin("snapshot", session="other")
        server.log.awaited("call")
        assert_ends_cleanly(server, "stdin")


def test_sigterm_ends_a_server_whose_client_has_stopped_reading(home, site):
    with BareServer(home, "--drain", "1") as server:
        server.greet().call("open_page", url=site.page("<p>Text</p>"))
        # Far more than a pipe holds.
        for number in range(100):
            server.send(id=f"list{number}", method="tools/list")
        server.begin("snapshot")
        assert eventually(lambda: len(server.log.events("call")) == 2, PATIENCE_S)
        assert_ends_cleanly(server, "SIGTERM")


def test_a_later_server_sweeps_stale_folders_and_runs_beside_a_live_one(home, site):
    def age(folder):
        os.utime(folder, (time.time() - 86400,) * 2, follow_symlinks=False)

    page = site.page("<input aria-label=Note>")
    with BareServer(home) as first:
        first.greet().call("open_page", url=page)
        first.call("type_text", selector="Note", text="unsent")
        (live,) = scratch_folders(home)
        stale, link, other = home / "tabyard-browser-stale", home / "tabyard-browser-link", home / "other"
        for folder in (stale, other):
            (folder / "profile").mkdir(parents=True)
        link.symlink_to(other)
        for folder in (live, stale, link, other):
            age(folder)
        with watched(home) as second:
            assert "unsent" not in second.open(page)
            assert (stale.exists(), live.exists(), (other / "profile").exists()) == (False, True, True)
            view = first.call("snapshot")
            assert "unsent" in view
            assert "Restored" not in view
            first.end("SIGKILL")
            assert eventually(lambda: not live.exists() and not running(first.family()))
            assert "Restored" not in second.snapshot()
