"""What the site and the visitors record, and the broken promises that they find."""

import re
from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum

# Whatever belongs to a user is marked with the user's name and a serial number: tokens, pages and writes.
MARK = re.compile(r"\b(?P<user>u\d{3})n(?P<serial>\d{5})")


class Check(StrEnum):
    LATE = "calls that outlived their deadline"
    TWICE = "writes that reached the site twice"
    UNASKED = "writes that no call asked for"
    MISREPORTED = "writes whose reply was untrue"
    LOGIN = "confirmed logins lost"
    FOREIGN = "sightings of another session's data"
    INTERNAL = "internal errors"
    STUCK = "sessions that never came back"
    STRAY = "stopped or stray processes and profiles while running"
    LEFT = "processes and profiles left after exit"


@dataclass
class Ledger:
    # Appending to a list is safe from the site's threads.
    arrived: list[str] = field(default_factory=list)
    breaches: dict[Check, list[str]] = field(default_factory=lambda: {check: [] for check in Check})
    # For each user, the serial of the newest token that a reply has confirmed.
    confirmed: dict[str, int] = field(default_factory=dict)
    # For each write that was asked for, the reply's code and whether it showed the site's answer.
    asked: dict[str, tuple[str, bool]] = field(default_factory=dict)
    # Seconds for which the site holds its answer to each slow write.
    delays: dict[str, float] = field(default_factory=dict)
    # The writes that an agent asked for again, with the replies that led to that.
    repeated: dict[str, str] = field(default_factory=dict)

    def breach(self, check: Check, evidence: str) -> None:
        self.breaches[check].append(evidence)

    def holds_login(self, user: str, token: str) -> bool:
        """A newer token counts too: a login may have gone through without a reply that said so."""
        mark = MARK.fullmatch(token)
        return bool(mark and mark["user"] == user and int(mark["serial"]) >= self.confirmed.get(user, 0))

    def check_for_strangers(self, user: str, text: str, where: str) -> None:
        if any(mark["user"] != user for mark in MARK.finditer(text)):
            self.breach(Check.FOREIGN, f"{user}, {where}: {text}")

    def check_writes(self) -> None:
        arrivals = Counter(self.arrived)
        for write, times in arrivals.items():
            if times > 1:
                evidence = f"{write} arrived {times} times; asked: {self.asked.get(write)}"
                self.breach(Check.TWICE, f"{evidence}\n{self.repeated.get(write, '')}")
            if write not in self.asked:
                self.breach(Check.UNASKED, write)
        for write, (code, was_shown) in self.asked.items():
            if was_shown and not arrivals[write]:
                self.breach(Check.MISREPORTED, f"{write} was shown as saved, and never arrived")
            # After these an agent would send it again.
            if code in ("timeout", "crashed", "not_found", "stale_ref", "browser_unavailable") and arrivals[write]:
                self.breach(Check.MISREPORTED, f"{write} arrived, though the reply was {code}")
