"""The same invented rows on every run, so that tests can name them and token counts compare."""

from decimal import Decimal
from itertools import product

from django.contrib.auth.models import User

from .. import PASSWORD, USERNAME
from .models import Order, Tag

GIVEN_NAMES = ("Alex", "Bea", "Chen", "Dara", "Eli", "Fay", "Gus", "Hana", "Ivo", "Jo", "Kai", "Lena")
FAMILY_NAMES = ("Alder", "Birch", "Cedar", "Elm", "Hazel", "Larch", "Maple", "Oak", "Pine", "Rowan")
STATUSES = ["new"] * 33 + ["paid"] * 33 + ["shipped"] * 33 + ["refunded"] * 21
TAGS = ("Bulky", "Chilled", "Express", "Fragile", "Gift", "Insured")


def seed():
    User.objects.create_superuser(USERNAME, "admin@example.test", PASSWORD)
    Tag.objects.bulk_create(Tag(name=name) for name in TAGS)
    Order.objects.bulk_create(
        Order(
            reference=f"ORD-{1000 + number}",
            customer=f"{given} {family}",
            email=f"{given}.{family}@example.test".lower(),
            # 37 shares no factor with 120, so this takes each status once, in a scattered order.
            status=STATUSES[number * 37 % len(STATUSES)],
            total=Decimal(500 + number * 7919 % 45000) / 100,
            urgent=number % 7 == 0,
        )
        for number, (family, given) in enumerate(product(FAMILY_NAMES, GIVEN_NAMES), start=1)
    )
