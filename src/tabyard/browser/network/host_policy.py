"""The rules for which hosts and addresses one caller's pages may reach. It makes no network request."""

from tabyard.browser.network.address_ranges import (
    AddressKind,
    classify_address,
    effective_address,
    is_fake_ip,
    is_own_port,
)
from tabyard.core.host_patterns import Address, HostPattern
from tabyard.core.settings import Settings

_NOT_NAMED = "is a loopback or private address, which --allow-hosts must name"
_FROM_PUBLIC_PAGE = "is a loopback or private address, and this session shows a public page"
# These refuse one address, and say nothing against the host's others.
PRIVATE_ADDRESS_REFUSALS = (_NOT_NAMED, _FROM_PUBLIC_PAGE)


class HostPolicy:
    """One caller's allow and deny lists. A check returns None, or the reason to refuse, phrased to follow the host."""

    def __init__(self, settings: Settings, caller: str, is_remote: bool) -> None:
        caller_settings = settings.callers.get(caller)
        caller_allows = caller_settings.allow_hosts if caller_settings else ()
        caller_denies = caller_settings.deny_hosts if caller_settings else ()
        self.is_remote = is_remote
        self._allowed = list(map(HostPattern.parse, settings.allow_hosts))
        self._allowed_to_caller = list(map(HostPattern.parse, caller_allows))
        self._denied = list(map(HostPattern.parse, (*settings.deny_hosts, *caller_denies)))

    def name_refusal(self, host: str, port: int) -> str | None:
        """Check a name before it is resolved, since the DNS query itself could leak data."""
        if _any_match(self._denied, host, port):
            return "is on the deny list"
        if any(rules and not _any_match(rules, host, port) for rules in (self._allowed, self._allowed_to_caller)):
            return "is not on the allow list"
        return None

    def address_refusal(
        self, host: str, port: int, address: Address, has_public_page: bool, has_fake_dns: bool = False
    ) -> str | None:
        """Check an address of the host. `has_fake_dns`: the name server answers public names with fake addresses."""
        kind = classify_address(address)
        if kind is AddressKind.FORBIDDEN:
            return "is a link-local, multicast or cloud metadata address"
        if is_own_port(address, port):
            return "is one of Tabyard's own ports"
        if any(_any_match(self._denied, str(form), port) for form in (address, effective_address(address)) if form):
            return "has an address on the deny list"
        if (
            kind is AddressKind.PUBLIC
            or self._is_explicitly_allowed(host, port)
            or self._is_explicitly_allowed(str(address), port)
        ):
            return None
        # Some real networks use these ranges too, and remote callers must be kept out of those.
        if is_fake_ip(host, address) and (has_fake_dns or not self.is_remote):
            return None
        if self.is_remote:
            return _NOT_NAMED
        if has_public_page:
            return _FROM_PUBLIC_PAGE
        return None

    def _is_explicitly_allowed(self, host: str, port: int) -> bool:
        """Whether the server's allow list names the host, which opens a private address. A caller's list cannot."""
        return _any_match([rule for rule in self._allowed if rule.host != "*"], host, port)


def _any_match(rules: list[HostPattern], host: str, port: int) -> bool:
    return any(rule.matches(host, port) for rule in rules)
