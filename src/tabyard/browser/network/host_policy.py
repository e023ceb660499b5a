"""Which hosts and addresses one caller's pages may reach. It decides, and touches no network."""

from collections.abc import Iterable

from tabyard.browser.network.address_ranges import AddressKind, delivered_to, is_fake_ip, is_own_port, reach_of
from tabyard.core.host_patterns import Address, HostPattern
from tabyard.core.settings import Settings


class HostPolicy:
    """Each method that refuses returns the reason, worded to follow the host's name."""

    def __init__(self, settings: Settings, caller: str, is_remote: bool) -> None:
        own = settings.callers.get(caller)
        self.is_remote = is_remote
        self._allowed = _parsed(settings.allow_hosts)
        self._allowed_to_caller = _parsed(own.allow_hosts if own else ())
        self._denied = _parsed((*settings.deny_hosts, *(own.deny_hosts if own else ())))

    def refuse_name(self, host: str, port: int) -> str | None:
        """Comes before the name is resolved, since even that tells someone the name."""
        if _any_match(self._denied, host, port):
            return "is on the deny list"
        if any(rules and not _any_match(rules, host, port) for rules in (self._allowed, self._allowed_to_caller)):
            return "is not on the allow list"
        return None

    def refuse_address(
        self, host: str, port: int, address: Address, has_public_page: bool, has_fake_dns: bool = False
    ) -> str | None:
        """`has_fake_dns` says that the name server is known to answer public names with fake addresses."""
        reach = reach_of(address)
        if reach is AddressKind.FORBIDDEN:
            return "is a link-local, multicast or cloud metadata address"
        if is_own_port(address, port):
            return "is one of Tabyard's own ports"
        if any(_any_match(self._denied, str(form), port) for form in (address, delivered_to(address)) if form):
            return "has an address on the deny list"
        if reach is AddressKind.PUBLIC or self._names(host, port) or self._names(str(address), port):
            return None
        # Some real networks use these ranges too, and remote callers must be kept out of those.
        if is_fake_ip(host, address) and (has_fake_dns or not self.is_remote):
            return None
        if self.is_remote:
            return "is a loopback or private address, which --allow-hosts must name"
        if has_public_page:
            return "is a loopback or private address, and this session shows a public page"
        return None

    def _names(self, host: str, port: int) -> bool:
        """Only the server's list opens a private address. A caller's can only narrow."""
        return _any_match([rule for rule in self._allowed if rule.host != "*"], host, port)


def _parsed(patterns: Iterable[str]) -> list[HostPattern]:
    return [HostPattern.parse(pattern) for pattern in patterns]


def _any_match(rules: list[HostPattern], host: str, port: int) -> bool:
    return any(rule.matches(host, port) for rule in rules)
