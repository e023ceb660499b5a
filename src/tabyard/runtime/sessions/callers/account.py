"""One caller: its rules and credentials, and what it may spend in calls, time and traffic."""

import math
import time
from collections.abc import Callable, Container, Iterable, Mapping
from typing import NamedTuple

from tabyard.browser.network.host_policy import HostPolicy
from tabyard.browser.page.input.secret_vault import configured_secrets
from tabyard.core import telemetry
from tabyard.core.settings import MIB, Settings
from tabyard.errors import InvalidSettings, OverBudget, RateLimited
from tabyard.runtime.sessions.callers.auth_headers import signer_for
from tabyard.runtime.sessions.callers.caller_resources import CallerResources
from tabyard.runtime.sessions.recording import with_values

_REMOTE_RATE = 4


class ModelUsage(NamedTuple):
    tokens: int = 0
    # In US dollars.
    cost: float = 0.0
    is_priced: bool = True


class Accounts:
    def __init__(self, settings: Settings, is_remote: bool) -> None:
        self.signer, self.configured = signer_for(settings), configured_secrets(settings)
        self.belongings_of: Callable[[str], CallerResources] = lambda caller: CallerResources(
            settings, caller, self.configured, self.signer
        )
        self._settings, self._is_remote = settings, is_remote
        self._accounts: dict[str, Account] = {}

    def of(self, caller: str) -> "Account":
        if caller not in self._accounts:
            self._accounts[caller] = Account(self._settings, caller, self._is_remote, self.belongings_of(caller))
        return self._accounts[caller]

    def forget_dormant(self, active: Container[str]) -> None:
        self._accounts = {name: kept for name, kept in self._accounts.items() if name in active or not kept.is_dormant}


class Account:
    def __init__(self, settings: Settings, caller: str, is_remote: bool, belongings: CallerResources) -> None:
        self.caller = caller
        self.belongings, self.redactor = belongings, belongings.redactor
        self.policy = HostPolicy(settings, caller, is_remote)
        self._rate = _REMOTE_RATE * is_remote if settings.rate_limit is None else settings.rate_limit
        self._settings = settings
        self._tokens = float(settings.rate_burst)
        self._last_call = self._window_began = time.monotonic()
        self._calls = self._bytes = 0
        self._seconds = 0.0
        # Bytes and seconds, over all windows.
        self.spent_in_all = 0, 0.0
        # The value of each variable that `act` was given, with its name. No model may see these.
        self.variables: dict[str, str] = {}
        self.usage = self._usage_before = ModelUsage()

    @property
    def is_dormant(self) -> bool:
        """A new account would be no more generous."""
        refill = self._settings.rate_burst / self._rate if self._rate else 0
        return time.monotonic() - self._last_call > max(self._settings.budget_window, refill)

    def admit_call(self) -> None:
        """A refused call costs nothing."""
        settings, now = self._settings, time.monotonic()
        self._refuse(self._spent())
        rate, since, self._last_call = self._rate, now - self._last_call, now
        if rate:
            self._tokens = min(self._tokens + since * rate, settings.rate_burst)
            if self._tokens < 1:
                wait = math.ceil((1 - self._tokens) / rate * 10) / 10
                raise RateLimited(f"you sent more than {rate:g} calls a second. Retry in {wait:g} s.", wait)
            self._tokens -= 1
        self._calls += 1

    def admit_step(self) -> None:
        """A further step of one call counts against the budget, but not against the rate."""
        self._refuse(self._spent())
        self._calls += 1

    def admit_model_request(self) -> None:
        self._renew()
        if self._settings.budget_cost and not self.usage.is_priced:
            raise InvalidSettings("--budget-cost cannot hold, since the model's price is unknown. Give --model-price.")
        budgets = (
            (self._settings.budget_tokens, self.usage.tokens - self._usage_before.tokens, "model tokens"),
            (self._settings.budget_cost, self.usage.cost - self._usage_before.cost, "US dollars on the model"),
        )
        self._refuse(_first_spent(budgets))

    def keep_from_model(self, variables: Mapping[str, str]) -> None:
        self.variables = with_values(self.variables, variables)

    def add_model_usage(self, tokens: int, cost: float | None) -> None:
        self._renew()
        self.usage = ModelUsage(self.usage.tokens + tokens, self.usage.cost + (cost or 0), cost is not None)
        telemetry.MODEL_TOKENS.inc(tokens)

    def add_seconds(self, seconds: float) -> None:
        self._renew()
        self._seconds += seconds
        self.spent_in_all = self.spent_in_all[0], self.spent_in_all[1] + seconds

    def add_bytes(self, count: int) -> bool:
        """Returns whether the traffic may go on."""
        self._renew()
        self._bytes += count
        self.spent_in_all = self.spent_in_all[0] + count, self.spent_in_all[1]
        telemetry.TRAFFIC.inc(count)
        return not 0 < self._settings.budget_traffic * MIB <= self._bytes

    def _spent(self) -> str:
        self._renew()
        budgets = (
            (self._settings.budget_calls, self._calls, "calls"),
            (self._settings.budget_seconds, self._seconds, "browser seconds"),
            (self._settings.budget_traffic, self._bytes / MIB, "MiB of traffic"),
        )
        return _first_spent(budgets)

    def _refuse(self, spent: str) -> None:
        if spent:
            window = self._settings.budget_window
            seconds = math.ceil(self._window_began + window - time.monotonic())
            raise OverBudget(f"you have spent {spent} that each {window:g} s allow. Retry in {seconds} s.", seconds)

    def _renew(self) -> None:
        if (now := time.monotonic()) >= self._window_began + self._settings.budget_window:
            self._window_began, self._calls, self._bytes, self._seconds = now, 0, 0, 0
            self._usage_before = self.usage


def _first_spent(budgets: Iterable[tuple[float, float, str]]) -> str:
    return next((f"the {most:g} {unit}" for most, used, unit in budgets if 0 < most <= used), "")
