"""Tells a caller's clients that it has a new tool."""

from contextlib import suppress
from typing import Any

import mcp_types as types
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged
from mcp.shared.exceptions import MCPError, NoBackChannelError

from tabyard.interfaces.mcp_server.elicitation import Context
from tabyard.interfaces.mcp_server.principal import principal_of

_LISTENS_SINCE = "2026-07-28"
_STREAMS_FOR_A_CALLER = 32


class ToolChanges:
    def __init__(self) -> None:
        self._callers: dict[str, tuple[InMemorySubscriptionBus, ListenHandler]] = {}

    async def listen(self, context: Context, params: types.SubscriptionsListenRequestParams) -> Any:
        bus = InMemorySubscriptionBus()
        own = bus, ListenHandler(bus, max_subscriptions=_STREAMS_FOR_A_CALLER)
        return await self._callers.setdefault(principal_of(context.request).caller, own)[1](context, params)

    async def announce(self, context: Context, caller: str) -> None:
        if caller in self._callers:
            await self._callers[caller][0].publish(ToolsListChanged())
        if context.protocol_version < _LISTENS_SINCE:
            with suppress(MCPError, NoBackChannelError):
                await context.session.send_tool_list_changed()
