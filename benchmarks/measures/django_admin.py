"""A whole task in Django's admin: log in, add a refunded order, filter by that status and read the rows.

Every server follows the same script on a fresh database of 120 orders, and finds its targets in its own observations.
The script reads each default observation in full; an agent that searched or scoped its snapshots would spend less.
The new order is checked in the database. A row is read if its reference is in the last text, which must hold no
reference from outside the filter.
"""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.errors import MeasurementError
from benchmarks.measures.bench import Bench, Meter
from benchmarks.peers.base import Field
from tests.apps import django_shop

_ORDER = [
    Field("Reference", "ORD-9001"),
    Field("Customer", "Ada Lovelace"),
    Field("Email", "ada@example.test"),
    Field("Status", "Refunded", "combobox", option_value="refunded"),
    Field("Total", "42.50"),
    Field("Urgent", "true", "checkbox"),
]
_SAVED = """select reference from shop_order where reference = 'ORD-9001' and customer = 'Ada Lovelace'
    and email = 'ada@example.test' and status = 'refunded' and total = 42.5 and urgent"""


@dataclass(frozen=True)
class DjangoTask:
    calls: int
    tokens: int
    ms: float
    save_tokens: int
    filter_tokens: int
    saw_success: bool
    in_database: bool
    rows_read: int
    rows: int


async def measure(bench: Bench) -> DjangoTask:
    with tempfile.TemporaryDirectory() as folder, django_shop.running(Path(folder)) as shop:
        async with bench.started() as (peer, _):
            meter = Meter(peer)
            with meter.step():
                await peer.open(shop.url)
                await peer.submit([Field("Username", shop.username), Field("Password", shop.password)], "Log in")
                await peer.click(peer.find("link", "Add", after="Orders"), navigates=True)
            with meter.step():
                await peer.submit(_ORDER, "Save")
            saw_success = "added successfully" in peer.view
            with meter.step():
                await peer.click(peer.find("link", "Refunded"), navigates=True)
                table = await peer.read_table()
        in_database = len(shop.query(_SAVED)) == 1
        statuses = {row[0]: row[1] for row in shop.query("select reference, status from shop_order")}
    refunded = {reference for reference, status in statuses.items() if status == "refunded"}
    seen = {reference for reference in statuses if re.search(rf"{re.escape(reference)}(?!\d)", table)}
    if seen - refunded:
        raise MeasurementError("the last observation shows orders that the filter leaves out")
    _, save, filtered = meter.steps
    return DjangoTask(
        calls=sum(step.calls for step in meter.steps),
        tokens=sum(step.tokens for step in meter.steps),
        ms=sum(step.ms for step in meter.steps),
        save_tokens=save.tokens,
        filter_tokens=filtered.tokens,
        saw_success=saw_success,
        in_database=in_database,
        rows_read=len(seen),
        rows=len(refunded),
    )
