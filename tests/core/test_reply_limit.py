"""A client's time limit holds for a call's deadline, however that is extended or paused."""

import asyncio
import time

import pytest

from tabyard.core import deadline
from tabyard.core.approval_requests import ApprovalRequests
from tabyard.core.reply_limit import ReplyLimit

pytestmark = pytest.mark.unit


def seconds_left():
    return deadline.current().ends_at - time.monotonic()


def test_no_deadline_passes_the_limit():
    async def call():
        async with deadline.limit(3600, reply=(reply := ReplyLimit(500))) as outer, deadline.limit(3600, outer) as step:
            for each in (step, outer):
                each.extend(1000)
            assert step.ends_at < outer.ends_at and seconds_left() <= 500
            with step.paused():
                reply.started_at -= 400
            assert step.ends_at < outer.ends_at and seconds_left() <= 100
            assert step.seconds_for_person(120) < 100

    asyncio.run(call())


def test_a_question_that_ends_the_request_costs_the_call_no_time():
    reply = ReplyLimit(500, restarts_after_question=True)

    async def slow_yes(_):
        reply.started_at -= 1000
        return True

    async def call():
        async with deadline.limit(400, reply=reply):
            await ApprovalRequests(slow_yes).require("pay")
            assert seconds_left() > 200

    asyncio.run(call())
