"""The main job, on a real Django admin. Results are checked in its database."""

import json
import re

import pytest

from tests.apps import django_shop
from tests.support.agent import ref_of
from tests.support.tokens import count_tokens

pytestmark = pytest.mark.long

ORDER = {
    "Reference": "ORD-9001",
    "Customer": "Ada Lovelace",
    "Email": "ada@example.test",
    "Status": "Refunded",
    "Total": "42.50",
    "Urgent": True,
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with django_shop.running(tmp_path_factory.mktemp("shop")) as shop:
        yield shop


def log_in(agent, shop):
    return [agent.open(shop.url), agent.fill({"Username": shop.username, "Password": shop.password}, "Log in")]


@pytest.mark.smoke
@pytest.mark.needs("node-modules")
def test_log_in_create_filter_and_read_within_the_budget(agent, shop):
    replies = log_in(agent, shop)
    orders_row = next(line for line in replies[-1].splitlines() if "[Orders]" in line)
    replies.append(agent.click(ref_of(orders_row, "Add")))
    replies.append(agent.fill(ORDER, "Save"))
    assert "was added successfully" in replies[-1]
    replies.append(agent.click(ref_of(replies[-1], "Refunded")))
    replies.append(agent.extract_table(format="json"))

    stored = shop.query("select customer, email, status, total, urgent from shop_order where reference = 'ORD-9001'")
    assert stored == [("Ada Lovelace", "ada@example.test", "refunded", 42.5, 1)]
    table = json.loads(replies[-1])
    assert table["headers"] == list(ORDER)
    assert table["rows"][0] == ORDER | {"Urgent": "True"}
    refunded = shop.query("select reference, urgent from shop_order where status = 'refunded'")
    assert len(refunded) == table["row_count"] == 22
    assert {(row["Reference"], row["Urgent"] == "True") for row in table["rows"]} == set(refunded)
    assert sum(map(count_tokens, replies)) <= 4500
    assert shop.password not in "".join(replies)


def test_all_pages_of_the_list_are_read(agent, shop):
    log_in(agent, shop)
    agent.open(shop.url + "shop/order/?o=1")
    assert not json.loads(agent.extract_table(format="json"))["complete"]
    assert json.loads(agent.extract_table(format="json", all_pages=True, file="orders.json"))["complete"]
    rows = json.loads((agent.downloads / "orders.json").read_text())
    stored = shop.query("select reference, customer, email from shop_order order by reference")
    assert [tuple(row.values())[:3] for row in rows] == stored


def test_a_refused_form_shows_why(agent, shop):
    log_in(agent, shop)
    agent.open(shop.url + "shop/order/add/")
    reply = agent.fill(ORDER | {"Reference": "ORD-1001"}, "Save")
    assert "Order with this Reference already exists." in reply
    assert 'textbox "Reference:" = "ORD-1001" required invalid' in reply


def test_search_select_two_lists_and_a_file(agent, shop):
    log_in(agent, shop)
    (agent.uploads / "label.txt").write_text("this side up")
    agent.open(shop.url + "shop/shipment/add/")
    # The order is not among the twenty that the widget loads at first.
    fields = {"Order": "ORD-1005", "Date": "2031-03-04", "Time": "10:00", "Label": "label.txt"}
    agent.fill(fields | {"Available tags": ["Gift", "Bulky"]})
    agent.click("Choose selected tags")
    assert "was added successfully" in agent.click("Save")

    [(reference, ships_at, label)] = shop.query(
        "select reference, ships_at, label from shop_shipment join shop_order on shop_order.id = order_id"
    )
    assert (reference, ships_at) == ("ORD-1005", "2031-03-04 10:00:00")
    assert (shop.media / label).read_text() == "this side up"
    tags = shop.query("select name from shop_shipment_tags join shop_tag on shop_tag.id = tag_id order by name")
    assert tags == [("Bulky",), ("Gift",)]


def test_a_saved_login_opens_the_admin_in_another_session(agent, shop):
    log_in(agent, shop)
    agent.session_state(operation="save", name="shop")
    agent.close_page(all=True)
    assert "Log in" in agent.open(shop.url)
    agent.session_state(operation="load", name="shop")
    assert "# Site administration" in agent.open(shop.url)


def test_check_page_reports_only_what_is_wrong(agent, shop):
    def problems(path, viewport):
        agent.open(shop.url + path, viewport=viewport)
        return re.findall(r"^([a-z]+): e\d+ ([\w#-]+)", agent.check_page(), re.M)

    assert problems("", "desktop") == []
    log_in(agent, shop)
    # Chromium's grey placeholder on the sidebar is 4.33:1, and the halves of a date and time have no label.
    sidebar = [("contrast", "input#nav-filter")]
    unlabelled = [("unnamed", "input#id_last_login_0"), ("unnamed", "input#id_last_login_1")]
    assert problems("", "desktop") == []
    assert problems("shop/order/", "desktop") == problems("shop/order/add/", "desktop") == sidebar
    assert problems("auth/user/1/change/", "desktop") == sidebar + unlabelled
    assert problems("shop/order/", "mobile") == problems("shop/order/add/", "mobile") == []
