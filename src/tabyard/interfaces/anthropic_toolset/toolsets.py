"""The classes that the SDK's tool runners take: one for `Anthropic`, and one for `AsyncAnthropic`."""

from typing import Any, Generic, TypedDict, TypeVar, Unpack, cast

from anthropic.tools import ToolsetConfigError
from anthropic.tools import browser as sdk
from anthropic.types import beta

from tabyard.interfaces.anthropic_toolset.driver import SWITCHED_OFF, ToolsetDriver
from tabyard.interfaces.python_api import Tabyard
from tabyard.interfaces.sync_api import SyncTabyard, on_loop_of

_Confirm = TypeVar("_Confirm")
_UrlPolicy = TypeVar("_UrlPolicy")


class SdkOptions(TypedDict, Generic[_Confirm, _UrlPolicy], total=False):
    """The SDK's own options for a toolset, besides `configs`."""

    confirm: _Confirm | None
    url_policy: _UrlPolicy
    file_policy: sdk.BetaFilePolicy | None
    tool_configs: sdk.BetaToolConfigs | None


class BrowserToolset(sdk.BetaAbstractBrowserToolset20260801):
    """One session of a `tabyard.sync.Tabyard`, as a toolset for `Anthropic`. Closing it leaves that session open."""

    def __init__(
        self,
        yard: SyncTabyard,
        session: str = "default",
        *,
        viewport: str = "desktop",
        configs: beta.BetaBrowserToolsetConfigsParam | None = None,
        **options: Unpack[SdkOptions[sdk.BetaConfirmCallable, sdk.BetaURLPolicy]],
    ) -> None:
        if not isinstance(yard, SyncTabyard):
            raise ToolsetConfigError(
                "BrowserToolset takes a tabyard.sync.Tabyard. For the async one, use AsyncBrowserToolset."
            )
        super().__init__(configs=_with_unmapped_off(configs), **options)
        self._yard = yard
        self._driver = ToolsetDriver(on_loop_of(yard).yard, session, viewport, options.get("file_policy"))

    def execute(
        self, context: sdk.BetaToolsetCallContext, name: beta.BetaBrowserMemberName, input: beta.BetaBrowserMemberInput
    ) -> sdk.BetaBrowserMemberResult:
        return on_loop_of(self._yard).run(self._driver.execute(name, input))

    def _browser_state(self, context: sdk.BetaToolsetCallContext) -> sdk.BetaBrowserState:
        return on_loop_of(self._yard).run(self._driver.tabs.report())


class AsyncBrowserToolset(sdk.BetaAsyncAbstractBrowserToolset20260801):
    """One session of a `tabyard.Tabyard`, as a toolset for `AsyncAnthropic`. Closing it leaves that session open."""

    def __init__(
        self,
        yard: Tabyard,
        session: str = "default",
        *,
        viewport: str = "desktop",
        configs: beta.BetaBrowserToolsetConfigsParam | None = None,
        **options: Unpack[SdkOptions[sdk.BetaAsyncConfirmCallable, sdk.BetaAsyncURLPolicy]],
    ) -> None:
        if not isinstance(yard, Tabyard):
            raise ToolsetConfigError(
                "AsyncBrowserToolset takes a tabyard.Tabyard. For the blocking one, use BrowserToolset."
            )
        super().__init__(configs=_with_unmapped_off(configs), **options)
        self._driver = ToolsetDriver(yard, session, viewport, options.get("file_policy"))

    async def execute(
        self, context: sdk.BetaToolsetCallContext, name: beta.BetaBrowserMemberName, input: beta.BetaBrowserMemberInput
    ) -> sdk.BetaBrowserMemberResult:
        return await self._driver.execute(name, input)

    async def _browser_state(self, context: sdk.BetaToolsetCallContext) -> sdk.BetaBrowserState:
        return await self._driver.tabs.report()


def _with_unmapped_off(configs: beta.BetaBrowserToolsetConfigsParam | None) -> beta.BetaBrowserToolsetConfigsParam:
    """The SDK offers the model every tool of a class that overrides `execute`, unless `configs` says otherwise."""
    merged: dict[str, Any] = dict(configs or {})
    for name in SWITCHED_OFF:
        if (merged.get(name) or {}).get("enabled"):
            raise ToolsetConfigError(f"Tabyard has no counterpart of {name}. Take it out of configs.")
        merged[name] = {"enabled": False}
    return cast(beta.BetaBrowserToolsetConfigsParam, merged)
