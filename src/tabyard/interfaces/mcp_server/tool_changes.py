"""The `tools/list_changed` notification, which is sent when a caller saves a flow."""

from contextlib import suppress
from typing import Any

import mcp_types as types
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged
from mcp.shared.exceptions import MCPError, NoBackChannelError

from tabyard.interfaces.mcp_server.elicitation import Context
from tabyard.interfaces.mcp_server.principal import principal_of

_LISTENS_SINCE = "2026-07-28"
_MAX_STREAMS_PER_CALLER = 32


class ToolChanges:
    """Each caller's subscriptions to changes of its tool list."""

    def __init__(self) -> None:
        self._callers: dict[str, tuple[InMemorySubscriptionBus, ListenHandler]] = {}

    async def listen(self, context: Context, params: types.SubscriptionsListenRequestParams) -> Any:
        bus = InMemorySubscriptionBus()
        fresh = bus, ListenHandler(bus, max_subscriptions=_MAX_STREAMS_PER_CALLER)
        _, handler = self._callers.setdefault(principal_of(context.request).caller, fresh)
        return await handler(context, params)

    async def announce(self, context: Context, caller: str) -> None:
        if caller in self._callers:
            await self._callers[caller][0].publish(ToolsListChanged())
        if context.protocol_version < _LISTENS_SINCE:
            with suppress(MCPError, NoBackChannelError):
                await context.session.send_tool_list_changed()
