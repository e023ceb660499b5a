"""The tests' Django admin."""

from contextlib import contextmanager

from benchmarks.jobs.apps import Job
from tests.apps import django_shop


def install(_folder):
    """It is among the tests' dependencies."""


@contextmanager
def running(_folder, home):
    (home / "uploads" / "label.txt").write_text("this side up")
    with django_shop.running(home / "shop") as shop:

        def has_shipment(_):
            found = shop.query(
                "select label from shop_shipment join shop_order o on o.id = order_id and reference = ?", ["ORD-1005"]
            )
            tags = shop.query("select name from shop_shipment_tags join shop_tag on shop_tag.id = tag_id")
            return found and (shop.media / found[0][0]).read_text() == "this side up" and tags == [("Gift",)]

        (total,) = shop.query("select sum(total) from shop_order where status = 'refunded' and urgent")[0]
        yield [
            Job(
                "sum",
                f"Log in at {shop.url} as {shop.username} with {shop.password}. "
                "Answer with the sum of the totals of the refunded orders that are urgent.",
                lambda answer: abs(float(answer) - total) < 0.005,
            ),
            Job(
                "shipment",
                f"Add a shipment for order ORD-1005 on 2031-03-04 at 10:00, "
                f"with the tag Gift and the label {home}/uploads/label.txt.",
                has_shipment,
            ),
            Job(
                "delete",
                "Delete the orders ORD-1017 and ORD-1018, and no other.",
                lambda _: (
                    shop.query("select count(*), sum(reference in ('ORD-1017', 'ORD-1018')) from shop_order")
                    == [(118, 0)]
                ),
            ),
        ]
