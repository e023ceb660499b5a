"""Decides each connection of one session, from its caller's policy and the pages that it shows."""

import asyncio
from collections.abc import Awaitable, Collection
from typing import Protocol

from tabyard.browser.network.address_ranges import AddressKind, is_fake_ip, reach_of
from tabyard.browser.network.dialer import Unreachable
from tabyard.browser.network.host_policy import HostPolicy
from tabyard.browser.network.trackers import Trackers
from tabyard.browser.network.upstream_proxy import authority
from tabyard.core.host_patterns import address_in, is_localhost

TRACKER = "blocked as a tracker"
BY_POLICY = "blocked by policy: "
_MOST_NAMED = 50
_MOST_HOSTS_KNOWN = 5000
# All sessions share the resolver's threads, and one page's slow names must not take them all.
_LOOK_UPS_AT_ONCE = 6
# Its real addresses are public, and no page's author can change them.
_PUBLIC_NAME = "example.com"


class DnsResolver(Protocol):
    async def resolve(self, host: str, port: int) -> list[str]:
        """Empty if an upstream proxy will resolve the name."""


class Pages(Protocol):
    def top_hosts(self) -> Collection[str]:
        """Of the pages that the tabs show, and of those that they are on their way to."""

    def catch_up(self) -> Awaitable[object]:
        """Done once the browser's earlier events have been heard."""


class Refused(Unreachable):
    """The message is the cause, as a request's log shows it."""


class ConnectionGate:
    def __init__(self, policy: HostPolicy, trackers: Trackers, resolver: DnsResolver, pages: Pages) -> None:
        self.is_private = True
        # Refusals by place, until a reply has named them and until the audit log has.
        self.untold: dict[str, str] = {}
        self.unlogged: dict[str, str] = {}
        self._policy, self._trackers, self._resolver, self._pages = policy, trackers, resolver, pages
        self.top_hosts = pages.top_hosts
        self._is_local: dict[str, bool] = {}
        self._has_fake_dns = False
        self._looking_up = asyncio.Semaphore(_LOOK_UPS_AT_ONCE)

    async def admit(self, host: str, port: int, asked_by: Collection[str] | None = None) -> list[str]:
        """The checked addresses, which are the only ones that may be dialled.

        `asked_by` is the host of the tab that asks, where that is known. Otherwise any tab might be the one.
        """
        if reason := self._policy.refuse_name(host, port):
            raise self.refusal(host, port, reason)
        if self._is_tracker(host):
            # The connection can overtake the news that a tab is going there.
            await self._pages.catch_up()
            if self._is_tracker(host):
                raise Refused(TRACKER)
        found = await self._look_up(host, port)
        has_public_page = self.has_public_page if asked_by is None else not all(map(self.is_local, asked_by))
        for address in filter(None, map(address_in, found)):
            if reason := self._policy.refuse_address(host, port, address, has_public_page, self._has_fake_dns):
                raise self.refusal(host, port, reason)
        return found

    def forbids_page(self, host: str, port: int) -> bool:
        """For one that loaded without passing the gate."""
        address = address_in("127.0.0.1" if is_localhost(host) else host)
        reason = self._policy.refuse_name(host, port)
        if address and not reason:
            reason = self._policy.refuse_address(host, port, address, False)
        if reason:
            self.refusal(host, port, reason)
        return bool(reason)

    @property
    def has_public_page(self) -> bool:
        return not all(map(self.is_local, self.top_hosts()))

    def is_local(self, host: str) -> bool:
        """As far as is known without asking."""
        address = address_in(host)
        return (
            reach_of(address) is AddressKind.LOCAL if address else is_localhost(host) or self._is_local.get(host, False)
        )

    async def turns_out_local(self, host: str, port: int) -> bool:
        if host not in self._is_local and not self._policy.refuse_name(host, port):
            try:
                await self._look_up(host, port)
            except Unreachable:
                return False
        return self.is_local(host)

    def must_cut(self, host: str, port: int, addresses: list[str], has_public_page: bool) -> bool:
        """Whether a connection that was admitted would be refused now."""
        checked = filter(None, map(address_in, addresses)) if has_public_page else ()
        refusals = (self._policy.refuse_address(host, port, each, True, self._has_fake_dns) for each in checked)
        return self._is_tracker(host) or any(refusals)

    async def _look_up(self, host: str, port: int) -> list[str]:
        async with self._looking_up:
            found = await self._resolver.resolve(host, port)
        addresses = [address_in(text) for text in found]
        is_local = bool(found) and all(address and reach_of(address) is AddressKind.LOCAL for address in addresses)
        if _any_fake_ip(host, found):
            is_local = False
            if self._policy.is_remote:
                self._has_fake_dns = await self._detect_fake_dns(port)
        # A name that was ever public stays so, or its page could rebind it to this machine.
        # With no room to remember that, no further name counts as local.
        if host in self._is_local or len(self._is_local) < _MOST_HOSTS_KNOWN:
            self._is_local[host] = is_local and self._is_local.get(host, True)
        return found

    async def _detect_fake_dns(self, port: int) -> bool:
        try:
            return _any_fake_ip(_PUBLIC_NAME, await self._resolver.resolve(_PUBLIC_NAME, port))
        except Unreachable:
            return False

    def _is_tracker(self, host: str) -> bool:
        return self.is_private and self._trackers.is_third_party(host, self.top_hosts())

    def refusal(self, host: str, port: int, reason: str) -> Refused:
        for refusals in (self.untold, self.unlogged):
            if len(refusals) < _MOST_NAMED:
                refusals[authority(host, port)] = reason
        return Refused(BY_POLICY + reason)


def _any_fake_ip(host: str, addresses: list[str]) -> bool:
    return any(is_fake_ip(host, address) for address in filter(None, map(address_in, addresses)))
