"""The check that each connection of a session must pass: its caller's host policy, and tracker blocking."""

import asyncio
from collections.abc import Awaitable, Collection
from typing import Protocol

from tabyard.browser.network.address_ranges import AddressKind, classify_address, is_fake_ip
from tabyard.browser.network.dialer import Unreachable
from tabyard.browser.network.host_policy import PRIVATE_ADDRESS_REFUSALS, HostPolicy
from tabyard.browser.network.tracker_blocking import Trackers
from tabyard.core.host_patterns import address_in, is_localhost, join_host_port

BLOCKED_AS_TRACKER = "blocked as a tracker"
BLOCKED_BY_POLICY = "blocked by policy: "
_MAX_RECORDED_REFUSALS = 50
_MAX_KNOWN_HOSTS = 5000
# All sessions share the resolver's threads, and one page's slow names must not take them all.
_MAX_CONCURRENT_LOOKUPS = 6
# A name whose real addresses are public, and which no page's author can change. It reveals fake-IP DNS.
_PUBLIC_NAME = "example.com"


class DnsResolver(Protocol):
    async def resolve(self, host: str, port: int) -> list[str]:
        """The host's IP addresses; empty if an upstream proxy will resolve the name."""


class SessionPages(Protocol):
    def top_hosts(self) -> Collection[str]:
        """The hosts of the pages that the session's tabs show, or are navigating to."""

    def catch_up(self) -> Awaitable[object]:
        """Wait until the events that the browser has already sent have been handled."""


class Refused(Unreachable):
    """The gate refused a connection. The message is the cause, as the request log shows it."""


class ConnectionGate:
    """Admits or refuses the connections of one session, and remembers the refusals so that they can be reported."""

    def __init__(self, policy: HostPolicy, trackers: Trackers, resolver: DnsResolver, pages: SessionPages) -> None:
        # Whether trackers are blocked.
        self.blocks_trackers = True
        # The reason for each refusal by "host:port", until a reply has reported it and until the audit log has.
        self.unreported_refusals: dict[str, str] = {}
        self.unlogged_refusals: dict[str, str] = {}
        self._policy, self._trackers, self._resolver, self._pages = policy, trackers, resolver, pages
        self.top_hosts = pages.top_hosts
        self._is_local: dict[str, bool] = {}
        self._has_fake_dns = False
        self._lookup_slots = asyncio.Semaphore(_MAX_CONCURRENT_LOOKUPS)

    async def admit(self, host: str, port: int, asked_by: Collection[str] | None = None) -> list[str]:
        """Check a connection, and return the only addresses that it may dial. Raises `Refused`.

        `asked_by` is the host of the tab that asks, where that is known. Otherwise any tab might be the one.
        """
        if reason := self._policy.name_refusal(host, port):
            raise self.record_refusal(host, port, reason)
        if self._is_tracker(host):
            # The connection can arrive before the event that says a tab is navigating there.
            await self._pages.catch_up()
            if self._is_tracker(host):
                raise Refused(BLOCKED_AS_TRACKER)
        found = await self._look_up(host, port)
        has_public_page = self.has_public_page if asked_by is None else not all(map(self.is_local, asked_by))
        public = [text for text in found if _kind_of(text) is AddressKind.PUBLIC]
        admitted = []
        for text in found:
            reason = None
            if address := address_in(text):
                reason = self._policy.address_refusal(host, port, address, has_public_page, self._has_fake_dns)
            if not reason:
                admitted.append(text)
            # A machine at home has a global IPv6 address beside its private ones, and is reached by that alone.
            elif not public or reason not in PRIVATE_ADDRESS_REFUSALS:
                raise self.record_refusal(host, port, reason)
        return admitted

    def forbids_page(self, host: str, port: int) -> bool:
        """Whether the policy forbids a page that loaded without passing the gate. If so, the refusal is recorded."""
        address = address_in("127.0.0.1" if is_localhost(host) else host)
        reason = self._policy.name_refusal(host, port)
        if address and not reason:
            reason = self._policy.address_refusal(host, port, address, False)
        if reason:
            self.record_refusal(host, port, reason)
        return bool(reason)

    @property
    def has_public_page(self) -> bool:
        return not all(map(self.is_local, self.top_hosts()))

    def is_local(self, host: str) -> bool:
        """Whether the host is known to be loopback or private, without a DNS lookup."""
        address = address_in(host)
        if address:
            return classify_address(address) is AddressKind.LOCAL
        return is_localhost(host) or self._is_local.get(host, False)

    async def resolves_to_local(self, host: str, port: int) -> bool:
        """Whether the host is loopback or private. Its name is resolved, if it has not been seen yet."""
        if host not in self._is_local and not self._policy.name_refusal(host, port):
            try:
                await self._look_up(host, port)
            except Unreachable:
                return False
        return self.is_local(host)

    def would_now_refuse(self, host: str, port: int, addresses: list[str], has_public_page: bool) -> bool:
        """Whether a connection that was admitted would be refused now."""
        checked = filter(None, map(address_in, addresses)) if has_public_page else ()
        refusals = (self._policy.address_refusal(host, port, each, True, self._has_fake_dns) for each in checked)
        return self._is_tracker(host) or any(refusals)

    async def _look_up(self, host: str, port: int) -> list[str]:
        async with self._lookup_slots:
            found = await self._resolver.resolve(host, port)
        # A .local name announces a link-local IPv6 address beside its usable ones.
        found = [text for text in found if not _is_ipv6_link_local(text)] or found
        is_local = bool(found) and all(_kind_of(text) is AddressKind.LOCAL for text in found)
        if _any_fake_ip(host, found):
            is_local = False
            if self._policy.is_remote:
                self._has_fake_dns = await self._detect_fake_dns(port)
        # A name that was ever public stays so, or its page could rebind it to this machine.
        # With no room to remember that, no further name counts as local.
        if host in self._is_local or len(self._is_local) < _MAX_KNOWN_HOSTS:
            self._is_local[host] = is_local and self._is_local.get(host, True)
        return found

    async def _detect_fake_dns(self, port: int) -> bool:
        try:
            return _any_fake_ip(_PUBLIC_NAME, await self._resolver.resolve(_PUBLIC_NAME, port))
        except Unreachable:
            return False

    def _is_tracker(self, host: str) -> bool:
        return self.blocks_trackers and self._trackers.is_third_party(host, self.top_hosts())

    def record_refusal(self, host: str, port: int, reason: str) -> Refused:
        for refusals in (self.unreported_refusals, self.unlogged_refusals):
            if len(refusals) < _MAX_RECORDED_REFUSALS:
                refusals[join_host_port(host, port)] = reason
        return Refused(BLOCKED_BY_POLICY + reason)


def _kind_of(text: str) -> AddressKind | None:
    return classify_address(address) if (address := address_in(text)) else None


def _is_ipv6_link_local(text: str) -> bool:
    return bool((address := address_in(text)) and address.version == 6 and address.is_link_local)


def _any_fake_ip(host: str, addresses: list[str]) -> bool:
    return any(is_fake_ip(host, address) for address in filter(None, map(address_in, addresses)))
