"""Turns the bytes of a user's file into text."""

from typing import Literal

import webencodings


def decode_text(content: bytes, errors: Literal["strict", "replace"] = "strict") -> str:
    """Decodes UTF-8, or the UTF-16 that Excel and PowerShell save, which has a byte order mark. Nothing is guessed.

    Bad bytes raise `UnicodeDecodeError`. Use "replace" only where they may stand in a part that is not used.
    """
    return webencodings.decode(content, "utf-8", errors)[0]
