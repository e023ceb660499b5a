"""The `session_state` tool."""

import pytest

from tests.support.agent import serving
from tests.support.probes import value_of

STORED = "[localStorage.token ?? null, sessionStorage.step ?? null]"


@pytest.fixture
def logged_in(agent, site, show):
    show(
        "<script>localStorage.token = 'local-secret'; sessionStorage.step = 'tab-secret'</script><p>In</p>",
        headers={"Set-Cookie": "login=cookie-secret; HttpOnly"},
    )
    return site.page("<p>Account</p>", "/account")


def cookie_sent(site):
    return site.hits("/account")[-1].headers["Cookie"]


def test_reading_lists_names_masks_values_and_disturbs_nothing(agent, site, logged_in):
    listing = agent.session_state()
    for name in ['cookie "login"', "httpOnly", 'localStorage "token"', 'sessionStorage "step"']:
        assert name in listing
    assert "secret" not in listing
    assert "Storage" not in agent.session_state(scope="cookies")
    assert "cookie" not in agent.session_state(scope="storage")
    assert site.hits("/") == []
    assert "Tabs:" not in agent.snapshot()


@pytest.mark.parametrize("scope", ["all", "cookies", "storage"])
def test_clearing_keeps_to_its_scope(agent, site, logged_in, scope):
    agent.session_state(operation="clear", scope=scope)
    agent.open(logged_in)
    assert cookie_sent(site) == ("login=cookie-secret" if scope == "storage" else None)
    assert value_of(agent, STORED) == (["local-secret", "tab-secret"] if scope == "cookies" else [None, None])


def test_clearing_reaches_a_site_that_the_tab_has_left(agent, show, logged_in):
    show("<p>Elsewhere</p>", other_site=True)
    agent.session_state(operation="clear")
    agent.open(logged_in)
    assert value_of(agent, STORED) == [None, None]


def test_a_saved_login_works_in_another_server_and_is_encrypted_on_disk(agent, site, show, logged_in):
    show("<p>Elsewhere</p>", other_site=True)
    assert "1 cookie and the storage of 1 origin" in agent.session_state(operation="save", name="Shop")
    (file,) = agent.data.rglob("shop.json")
    assert "secret" not in file.read_text()
    assert file.stat().st_mode & 0o077 == 0
    with serving(agent.data.parent, "--tools", "+debug") as second:
        second.session_state(operation="load", name="shop")
        second.open(logged_in)
        assert cookie_sent(site) == "login=cookie-secret"
        assert value_of(second, "localStorage.token") == "local-secret"


def test_loading_keeps_to_its_scope(agent, site, logged_in):
    agent.session_state(operation="save", name="scoped")
    agent.close_page()
    agent.session_state(operation="load", name="scoped", scope="storage")
    agent.open(logged_in)
    assert cookie_sent(site) is None
    assert value_of(agent, "localStorage.token") == "local-secret"


def test_odd_values_survive_saving(agent, site, show):
    url = site.page("<p>Shop</p>")
    agent.open(url)
    agent.evaluate(code=r"""for (const key of ['__proto__', 'getItem', '"é😀\n']) localStorage.setItem(key, key)""")
    agent.session_state(operation="save", name="odd")
    agent.close_page()
    agent.session_state(operation="load", name="odd")
    agent.open(url)
    assert value_of(agent, "localStorage.length") == 3


def test_a_loaded_login_outlives_a_failed_first_page(agent, site, logged_in, refusing_url):
    agent.session_state(operation="save", name="kept")
    agent.close_page()
    agent.session_state(operation="load", name="kept")
    agent.error("open_page", url=refusing_url)
    agent.open(logged_in)
    assert cookie_sent(site) == "login=cookie-secret"


@pytest.mark.parametrize("damage", ["", "[]", '{"version": 1, "fernet": "abc"}', '{"version": 1, "fernet": 7}'])
def test_a_damaged_file_is_explained_and_can_be_saved_over(agent, logged_in, damage):
    agent.session_state(operation="save", name="broken")
    next(agent.data.rglob("broken.json")).write_text(damage)
    error = agent.error("session_state", operation="load", name="broken")
    assert error.startswith("storage_failed")
    assert "damaged" in error
    agent.session_state(operation="save", name="broken")
    assert "Loaded 1 cookie" in agent.session_state(operation="load", name="broken")


@pytest.mark.parametrize("name", ["", "../up", "a/b", ".hidden"])
def test_a_bad_name_is_refused(agent, logged_in, name):
    assert agent.error("session_state", operation="save", name=name).startswith("invalid_argument")


def test_an_unknown_name_lists_the_saved_ones(agent, logged_in):
    agent.session_state(operation="save", name="known")
    error = agent.error("session_state", operation="load", name="unheard-of")
    assert error.startswith("not_found")
    assert "known" in error
