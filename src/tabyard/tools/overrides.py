"""The tools `emulate` and `mock`, which change what a session's pages find around them."""

import json
from dataclasses import asdict
from typing import Any

from tabyard.browser.engines.capabilities import Capability, CapabilityError
from tabyard.browser.page.overrides.environment import Environment
from tabyard.browser.page.overrides.mock_rules import Mock, with_mock
from tabyard.core import call_context
from tabyard.core.untrusted_text import count, quote
from tabyard.errors import InvalidArgument, NotFound
from tabyard.results import Emulation, MockList, MockSummary
from tabyard.runtime.dispatch.dispatcher import ToolCall
from tabyard.runtime.dispatch.tool_registry import Effect, Needs, tool
from tabyard.runtime.sessions.slot import SessionSlot
from tabyard.tools.arguments import SessionName

_CONFIRMATION_S = 3


@tool("debug", Effect.LOCAL, needs=Needs.SESSION)
async def emulate(
    call: ToolCall,
    color_scheme: str | None = None,
    reduced_motion: bool | None = None,
    locale: str | None = None,
    timezone: str | None = None,
    geolocation: str | None = None,
    offline: bool | None = None,
    permissions: list[str] | None = None,
    network: str | None = None,
    session: SessionName = "default",
) -> Emulation:
    """Set for the session; "default" resets one. geolocation: "lat,lon". network: 3g, slow-4g, 4g.
    permissions: name or name=denied. For a phone, use open_page's viewport."""
    values = {
        "color_scheme": color_scheme,
        "reduced_motion": reduced_motion,
        "locale": locale,
        "timezone": timezone,
        "geolocation": geolocation,
        "offline": offline,
        "permissions": permissions,
        "network": network,
    }
    owner = call.sessions.find(call.caller, session)
    old = owner.shared.overrides.environment if owner else Environment()
    new = old.changed({name: value for name, value in values.items() if value is not None})
    text = f"Emulating: {new.describe()}." if new else "Nothing is emulated."
    if new != old:
        slot = await _slot_that_can(call, session, Capability.EMULATION)
        overrides = slot.session.shared.overrides
        await overrides.until_applied(overrides.set_environment(new), _CONFIRMATION_S)
        slot.recording.gaps.add("what emulate had set: call it before a replay that needs it")
        if slot.session.tabs and (new.locale, new.timezone) != (old.locale, old.timezone):
            text += " Reload for text that the page has already formatted."
    return Emulation(text=text, **asdict(new))


@tool("debug", Effect.WRITES, needs=Needs.SESSION)
async def mock(
    call: ToolCall,
    url: str = "",
    status: int | None = None,
    body: Any = "",
    method: str = "",
    headers: dict[str, str] | None = None,
    delay_ms: int = 0,
    fail: bool | None = None,
    remove: bool | None = None,
    session: SessionName = "default",
) -> MockList:
    """Answer the session's requests that match the glob url (/api/*, *.png) with status (200) and body (text or
    JSON), or fail them. CORS is handled. delay_ms alone delays the real request. With no url: list, or remove all."""
    owner = call.sessions.find(call.caller, session)
    mocks = owner.shared.overrides.mocks.rules if owner else []
    has_response = status is not None or body != "" or bool(headers)
    if (remove or not url) and (has_response or delay_ms or fail):
        raise InvalidArgument("give url and what to do with its requests, or remove, or nothing for the list.")
    if remove:
        return await _remove(call, session, mocks, url.strip(), method.upper())
    if not url:
        return _result("\n".join(each.describe() for each in mocks) or "No mocks are set.", mocks)
    if status is None and (has_response or not (fail or delay_ms)):
        status = 200
    text = body if isinstance(body, str) else _as_json(body)
    new = Mock(url.strip(), method.upper(), status, text, headers or {}, delay_ms, bool(fail))
    new.check()
    return await _add(call, session, with_mock(mocks, new))


async def _add(call: ToolCall, session: str, mocks: list[Mock]) -> MockList:
    """Sets the mocks, of which the last is new.

    It counts as a script. Its body can run in the site's origin, its redirect can send a form elsewhere, and whether
    its glob matches tells what is in an address.
    """
    new = mocks[-1]
    slot = await _slot_that_can(call, session, Capability.MOCKS)
    shared = slot.session.shared
    shared.vault.refuse_if_given("a mock could carry it past the masking, as a script could")
    # Which pages will load it is not known yet, so it may act on any host whose writes need approval.
    if "scripts" in call.settings.approve or call.settings.approve_writes:
        action = f"set a mock, which can run as a script in any page that loads it: {json.dumps(asdict(new))}"
        await call_context.current().approvals.require(shared.redactor.redact(action), f"mock {new.describe()}")
    shared.vault.admit_script()
    await shared.overrides.until_applied(shared.overrides.set_mocks(mocks), _CONFIRMATION_S)
    slot.recording.gaps.add("the mocks: unless they are set again, a replay sends their requests to the real site")
    text = f"Mocking {new.describe()}."
    if len(mocks) > 1:
        text += f" {count(len(mocks), 'mock')} in all; the newest that matches is used."
    return _result(text, mocks)


async def _remove(call: ToolCall, session: str, mocks: list[Mock], url: str, method: str) -> MockList:
    kept = [each for each in mocks if url not in ("", each.url) or method not in ("", each.method)]
    if url and kept == mocks:
        raise NotFound(
            f"no mock has the url {quote(url, 200)}{' and that method' if method else ''}. mock() lists them."
        )
    if kept != mocks:
        overrides = call.session(session).shared.overrides
        await overrides.until_applied(overrides.set_mocks(kept), _CONFIRMATION_S)
    return _result(f"Removed {count(len(mocks) - len(kept), 'mock')}; {len(kept)} left.", kept)


def _as_json(body: Any) -> str:
    try:
        return json.dumps(body, ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise InvalidArgument(f"body is neither text nor JSON ({error}).") from None


def _result(text: str, mocks: list[Mock]) -> MockList:
    summaries = [
        MockSummary(url=each.url, method=each.method, status=each.status, delay_ms=each.delay_ms, fail=each.fail)
        for each in mocks
    ]
    return MockList(text=text, mocks=summaries)


async def _slot_that_can(call: ToolCall, name: str, capability: Capability) -> SessionSlot:
    """The session's slot, started if need be. With the `auto` engine, it is on Chromium."""
    sessions = call.sessions
    is_new = sessions.find(call.caller, name) is None
    engine = sessions.pools.full_engine if call.settings.engine == "auto" else ""
    await sessions.get_or_start(call.caller, name, engine=engine)
    slot = sessions.slot(call.caller, name)
    assert slot
    if slot.may_leave_lite:
        await sessions.move_to_engine(call.caller, slot, sessions.pools.full_engine)
        slot.recovery.queue_notice("Moved to Chromium; the page is loaded again when it is next used.", "session")
    try:
        slot.session.context.browser.require(capability)
    except CapabilityError:
        if is_new:
            sessions.end(call.caller, name)
        raise
    return slot
