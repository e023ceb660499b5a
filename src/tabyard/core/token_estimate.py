"""Estimates a text's LLM tokens (o200k). The real vocabulary would cost a download and a second of start-up."""

import re

# Tokens for each match. The weights are a least-squares fit, leaning high, on web pages, code, numbers,
# random strings and interface text in about ninety languages; those for capitals and long words are raised.
_ASCII_WEIGHTS = (
    (re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])"), 0.89),
    (re.compile(r"(?<=[A-Z])[A-Z]"), 0.52),
    # Letter groups that are rare in English, where the vocabulary has few whole words.
    (re.compile(r"[jqxz]|k[a-dfghj-rt-z]|v[b-df-hj-np-z]|aa|ii|uu|[bcdfgkmpvw]{2}|[a-z]{2}[aiou]\b"), 1.1),
    (re.compile(r"[b-df-hj-np-tv-z]{3}"), 0.65),
    (re.compile(r"[0-9]{1,3}"), 1.35),
    (re.compile(r" (?=[0-9])| {2,16}|\t+|\n"), 0.9),
    (re.compile(r"[!-/:-@\[-`{-~]"), 0.62),
)
_OTHER_WEIGHTS = (
    (re.compile("[\xa0-\u024f\u1e00-\u1eff]"), 0.6),
    (re.compile("[\u0370-\u06ff\u10a0-\u10ff]"), 0.42),
    (re.compile("[\u0900-\u0e7f\u1000-\u109f\u1780-\u17ff]"), 0.5),
    (re.compile("[\u3000-\u30ff\uff00-\uffef\u2000-\u206f]"), 0.8),
    (re.compile("[\u4e00-\u9fff]"), 0.95),
    (re.compile("[\uac00-\ud7af]"), 0.7),
)
_TOKENS_FOR_A_RARE_CHARACTER = 2.6
# A long word is several tokens, unless it ends as common English words do.
_LONG_WORD = re.compile(r"[^\W\d_\u0250-\uffff]{9,}")
_ENGLISH_ENDING = re.compile(r"(ion|ment|ing|ed|ly|ity|ive|al|ble|nce|nt|er|ies|ous|ure|ness)s?$")


def estimate(text: str) -> float:
    tokens = sum(weight * len(pattern.findall(text)) for pattern, weight in _ASCII_WEIGHTS)
    for word in _LONG_WORD.findall(text):
        tokens += 0.45 * max(len(word) - (14 if _ENGLISH_ENDING.search(word) else 7), 0)
    if text.isascii():
        return tokens
    rare = len(text) - len(text.encode("ascii", "ignore"))
    for pattern, weight in _OTHER_WEIGHTS:
        matches = len(pattern.findall(text))
        tokens += weight * matches
        rare -= matches
    return tokens + _TOKENS_FOR_A_RARE_CHARACTER * rare
