"""Turns the bytes of a user's file into text."""

from typing import Literal

import webencodings


def decode_text(content: bytes, errors: Literal["strict", "replace"] = "strict", encoding: str = "UTF-8") -> str:
    """Decodes by the byte order mark, as on the UTF-16 of Excel and PowerShell, or as `encoding`. Nothing is guessed.

    Bad bytes raise `UnicodeDecodeError`. Use "replace" only where they may stand in a part that is not used.
    """
    return webencodings.decode(content, encoding, errors)[0]


def spreadsheet_encoding(content: bytes) -> str:
    """Which of its two encodings Excel saved a CSV file in: Windows-1252 for a plain one, or else UTF-8."""
    # Imported late, since it is slow to load and few commands need it.
    from bs4 import UnicodeDammit

    found = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).original_encoding
    return "windows-1252" if found == "windows-1252" else "UTF-8"


def checked_encoding(name: str) -> str:
    """Raises `ValueError` unless `decode_text` knows an encoding of this name."""
    encoding = webencodings.lookup(name)
    # Browsers refuse some encodings, and the standard maps their names to this one.
    if encoding is None or encoding.name == "replacement":
        raise ValueError("name an encoding as a web page would, such as windows-1252, macintosh or shift_jis")
    return name
