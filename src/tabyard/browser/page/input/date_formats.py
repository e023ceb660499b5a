"""Writes a date as a text field wants it."""

import re


def as_placeholder_asks(text: str, placeholder: str) -> str:
    """Rewrites an ISO date in the order that the field's placeholder spells out, such as dd/mm/yyyy."""
    iso = re.fullmatch(r"(?P<y>\d{4})-(?P<m>\d\d)-(?P<d>\d\d)", text)
    wanted = re.fullmatch(r"(dd|mm|yyyy)([./ -])(dd|mm)\2(dd|mm|yyyy)", placeholder.strip().lower())
    if not iso or not wanted or len({wanted[1], wanted[3], wanted[4]}) != 3:
        return text
    return wanted[2].join(iso[wanted[part][0]] for part in (1, 3, 4))
