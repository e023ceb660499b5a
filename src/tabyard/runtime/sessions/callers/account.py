"""A caller's account: its host rules and resources, its rate limit, and its budgets of calls, time and traffic."""

import math
import time
from collections.abc import Callable, Container, Iterable, Mapping
from typing import NamedTuple

from tabyard.browser.network.host_policy import HostPolicy
from tabyard.browser.network.local_files import LocalFiles
from tabyard.browser.page.input.secret_origins import build_secret_redactor
from tabyard.core import telemetry
from tabyard.core.call_context import LOCAL_CALLER
from tabyard.core.settings import MIB, Settings
from tabyard.errors import InvalidSettings, OverBudget, RateLimited
from tabyard.runtime.sessions.callers.auth_headers import signer_for
from tabyard.runtime.sessions.callers.caller_resources import CallerResources
from tabyard.runtime.sessions.recording import with_variables

# Calls a second, for a remote caller when no rate limit is set.
_DEFAULT_REMOTE_RATE = 4


class ModelUsage(NamedTuple):
    tokens: int = 0
    # In US dollars.
    cost: float = 0.0
    is_priced: bool = True


class Accounts:
    """Every caller's account, each created on first use."""

    def __init__(self, settings: Settings, is_remote: bool) -> None:
        self.signer = signer_for(settings)
        self.secret_redactor = build_secret_redactor(settings)
        self.resources_of: Callable[[str], CallerResources] = lambda caller: CallerResources(
            settings, caller, self.secret_redactor, self.signer
        )
        self._settings = settings
        self._is_remote = is_remote
        self._accounts: dict[str, Account] = {}

    def of(self, caller: str) -> "Account":
        if caller not in self._accounts:
            self._accounts[caller] = Account(self._settings, caller, self._is_remote, self.resources_of(caller))
        return self._accounts[caller]

    def forget_dormant(self, active: Container[str]) -> None:
        self._accounts = {
            name: account for name, account in self._accounts.items() if name in active or not account.is_dormant
        }


class Account:
    """One caller's rate limit (a token bucket) and budgets. The budgets start afresh with each window."""

    def __init__(self, settings: Settings, caller: str, is_remote: bool, resources: CallerResources) -> None:
        self.caller = caller
        self.resources = resources
        self.redactor = resources.redactor
        self.policy = HostPolicy(settings, caller, is_remote)
        folder = settings.local_files if caller == LOCAL_CALLER else None
        self.local_files = LocalFiles(folder, settings) if folder else None
        default_rate = _DEFAULT_REMOTE_RATE if is_remote else 0
        self._rate = default_rate if settings.rate_limit is None else settings.rate_limit
        self._settings = settings
        self._tokens = float(settings.rate_burst)
        self._last_call = self._window_began = time.monotonic()
        self._calls = self._bytes = 0
        self._seconds = 0.0
        # Bytes and seconds, over all windows.
        self.total_spent = 0, 0.0
        # Maps the value of each variable that `act` was given to its name. No model may see these values.
        self.variables: dict[str, str] = {}
        self.usage = self._usage_before_window = ModelUsage()

    @property
    def is_dormant(self) -> bool:
        """Whether the account can be forgotten, because a new one would allow no more than this one does."""
        refill = self._settings.rate_burst / self._rate if self._rate else 0
        return time.monotonic() - self._last_call > max(self._settings.budget_window, refill)

    def admit_call(self) -> None:
        """Counts a call, or raises if it passes the rate limit or a budget. A refused call costs nothing."""
        now = time.monotonic()
        self._raise_if_spent(self._spent_budget())
        rate = self._rate
        elapsed = now - self._last_call
        self._last_call = now
        if rate:
            self._tokens = min(self._tokens + elapsed * rate, self._settings.rate_burst)
            if self._tokens < 1:
                wait = math.ceil((1 - self._tokens) / rate * 10) / 10
                raise RateLimited(f"you sent more than {rate:g} calls a second. Retry in {wait:g} s.", wait)
            self._tokens -= 1
        self._calls += 1

    def admit_step(self) -> None:
        """Counts a further step of one call, against the budget but not against the rate limit."""
        self._raise_if_spent(self._spent_budget())
        self._calls += 1

    def admit_model_request(self) -> None:
        self._start_window_if_due()
        if self._settings.budget_cost and not self.usage.is_priced:
            raise InvalidSettings("--budget-cost cannot hold, since the model's price is unknown. Give --model-price.")
        budgets = (
            (self._settings.budget_tokens, self.usage.tokens - self._usage_before_window.tokens, "model tokens"),
            (self._settings.budget_cost, self.usage.cost - self._usage_before_window.cost, "US dollars on the model"),
        )
        self._raise_if_spent(_first_spent(budgets))

    def hide_from_model(self, variables: Mapping[str, str]) -> None:
        self.variables = with_variables(self.variables, variables)

    def add_model_usage(self, tokens: int, cost: float | None) -> None:
        self._start_window_if_due()
        self.usage = ModelUsage(self.usage.tokens + tokens, self.usage.cost + (cost or 0), cost is not None)
        telemetry.MODEL_TOKENS.inc(tokens)

    def add_seconds(self, seconds: float) -> None:
        self._start_window_if_due()
        self._seconds += seconds
        self.total_spent = self.total_spent[0], self.total_spent[1] + seconds

    def add_bytes(self, count: int) -> bool:
        """Counts network traffic. Returns whether the traffic budget allows more."""
        self._start_window_if_due()
        self._bytes += count
        self.total_spent = self.total_spent[0] + count, self.total_spent[1]
        telemetry.TRAFFIC.inc(count)
        return not 0 < self._settings.budget_traffic * MIB <= self._bytes

    def check_time_and_traffic(self) -> None:
        """Raises if one of the budgets that a browser spends without any call is used up."""
        self._raise_if_spent(self._spent_time_or_traffic())

    def _spent_budget(self) -> str:
        self._start_window_if_due()
        return _first_spent([(self._settings.budget_calls, self._calls, "calls")]) or self._spent_time_or_traffic()

    def _spent_time_or_traffic(self) -> str:
        self._start_window_if_due()
        budgets = (
            (self._settings.budget_seconds, self._seconds, "browser seconds"),
            (self._settings.budget_traffic, self._bytes / MIB, "MiB of traffic"),
        )
        return _first_spent(budgets)

    def _raise_if_spent(self, spent: str) -> None:
        if spent:
            window = self._settings.budget_window
            seconds = math.ceil(self._window_began + window - time.monotonic())
            raise OverBudget(f"you have spent {spent} that each {window:g} s allow. Retry in {seconds} s.", seconds)

    def _start_window_if_due(self) -> None:
        if (now := time.monotonic()) >= self._window_began + self._settings.budget_window:
            self._window_began = now
            self._calls = self._bytes = 0
            self._seconds = 0
            self._usage_before_window = self.usage


def _first_spent(budgets: Iterable[tuple[float, float, str]]) -> str:
    """Describes the first of these (limit, used, unit) budgets that is used up, or returns "" if none is."""
    return next((f"the {limit:g} {unit}" for limit, used, unit in budgets if 0 < limit <= used), "")
