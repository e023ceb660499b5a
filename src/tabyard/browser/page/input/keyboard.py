"""Key events as a US keyboard sends them."""

import re
import string
import sys
from dataclasses import dataclass
from typing import Literal

from tabyard.core import hints
from tabyard.core.json_types import Json
from tabyard.errors import InvalidArgument

Event = tuple[str, Json]
ClipboardCommand = Literal["copy", "cut", "paste", "paste_text"]

_MODIFIER_BITS = {"Alt": 1, "Control": 2, "Meta": 4, "Shift": 8}
_SHORTCUT_KEY = "Meta" if sys.platform == "darwin" else "Control"
# On macOS the system, not the browser, turns shortcuts into editing commands, so they are sent along.
_MAC_COMMANDS = {"a": "selectAll", "z": "undo", "Z": "redo"}
# The editing shortcuts of other systems. Blink does not bind them on macOS.
_EDITING_SHORTCUT = re.compile(r"(?i)\s*(shift\+)?(?:control|ctrl)\+(shift\+)?([acvxyz])\s*")
# A command that is sent with a key replaces the key's own. This one always succeeds, and without a value does nothing,
# so the page gets the key and the browser's clipboard is not touched.
_NO_COMMAND = "defaultParagraphSeparator"


@dataclass(frozen=True)
class KeyDefinition:
    key: str
    code: str
    virtual: int
    text: str = ""
    shifted: bool = False


def _layout() -> dict[str, KeyDefinition]:
    named = {"Backspace": 8, "Tab": 9, "Escape": 27, "PageUp": 33, "PageDown": 34, "End": 35, "Home": 36}
    named |= {"ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40, "Insert": 45, "Delete": 46}
    named |= {"ContextMenu": 93} | {f"F{number}": 111 + number for number in range(1, 13)}
    keys = {name: KeyDefinition(name, name, virtual) for name, virtual in named.items()}
    keys |= {
        name: KeyDefinition(name, name + "Left", virtual)
        for name, virtual in zip(_MODIFIER_BITS, (18, 17, 91, 16), strict=True)
    }
    keys |= {"Enter": KeyDefinition("Enter", "Enter", 13, "\r"), " ": KeyDefinition(" ", "Space", 32, " ")}
    printing = [
        (letter + letter.upper(), f"Key{letter.upper()}", ord(letter.upper())) for letter in string.ascii_lowercase
    ]
    printing += [
        (digit + sign, f"Digit{digit}", ord(digit)) for digit, sign in zip(string.digits, ")!@#$%^&*(", strict=True)
    ]
    printing += [(";:", "Semicolon", 186), ("=+", "Equal", 187), (",<", "Comma", 188), ("-_", "Minus", 189)]
    printing += [(".>", "Period", 190), ("/?", "Slash", 191), ("`~", "Backquote", 192), ("[{", "BracketLeft", 219)]
    printing += [("\\|", "Backslash", 220), ("]}", "BracketRight", 221), ("'\"", "Quote", 222)]
    for pair, code, virtual in printing:
        keys |= {char: KeyDefinition(char, code, virtual, char, shifted=bool(shift)) for shift, char in enumerate(pair)}
    return keys


_KEYS = _layout()
_SHIFTED = {key.code: key for key in _KEYS.values() if key.shifted}
_KEY_ALIASES = {name.lower(): name for name in _KEYS if len(name) > 1} | {
    "space": " ",
    "esc": "Escape",
    "return": "Enter",
    "del": "Delete",
    "ctrl": "Control",
    "cmd": "Meta",
    "command": "Meta",
    "option": "Alt",
    "controlormeta": _SHORTCUT_KEY,
    **{side: f"Arrow{side.title()}" for side in ("up", "down", "left", "right")},
}


@dataclass(frozen=True)
class Modifiers:
    """The keys that are held during a click: their names, their bits, and the events that press and release them."""

    names: tuple[str, ...] = ()
    bits: int = 0
    downs: tuple[Event, ...] = ()
    ups: tuple[Event, ...] = ()


NO_MODIFIERS = Modifiers()


def modifiers(spec: str) -> Modifiers:
    """Parses names such as `Shift` or `Control+Shift`."""
    names = [_KEY_ALIASES.get(name.lower(), name) for name in re.findall(r"[^\s+,]+", spec)]
    if any(name not in _MODIFIER_BITS for name in names):
        raise InvalidArgument(f"{spec[:40]!r} is not a modifier. Use Control, Shift, Alt or Meta, joined by +.")
    return _holding([_KEYS[name] for name in dict.fromkeys(names)])


def _holding(keys: list[KeyDefinition]) -> Modifiers:
    bits = 0
    downs, ups = [], []
    for key in keys:
        ups.append(_event("keyUp", key, bits))
        bits |= _MODIFIER_BITS[key.key]
        downs.append(_event("rawKeyDown", key, bits))
    return Modifiers(tuple(key.key for key in keys), bits, tuple(downs), tuple(reversed(ups)))


def split_keys(value: str) -> list[str]:
    """The keys of `Control+a Delete` and the like. A lone space is the space bar, and `Shift + Tab` is one key."""
    joined = re.sub(r"(?i)\b(control|ctrl|shift|alt|option|meta|cmd|command)\s+\+\s*(?=\S)", r"\1+", value)
    return joined.split() or [value]


def for_macos(spec: str) -> str:
    """The key that does on macOS what this one does elsewhere, so that `Control+a` selects all there too."""
    if not (shortcut := _EDITING_SHORTCUT.fullmatch(spec)):
        return spec
    has_shift, letter = bool(shortcut[1] or shortcut[2]), shortcut[3].lower()
    if has_shift:
        return f"Meta+Shift+{letter}" if letter in "vz" else spec
    return "Meta+Shift+z" if letter == "y" else f"Meta+{letter}"


def chord(spec: str) -> list[Event]:
    """The events that press a key such as `Enter`, `Control+a` or `Shift++`, and then release everything."""
    *names, last = re.split(r"(?<=.)\+(?=.)", spec if spec == " " else spec.strip(), flags=re.DOTALL) if spec else [""]
    held = [_key(name, spec) for name in names]
    if any(key.key not in _MODIFIER_BITS for key in held):
        raise InvalidArgument(f"{spec[:40]!r} holds down a key that is no modifier. Use Control, Shift, Alt or Meta.")
    key = _key(last, spec)
    holding = _holding(held)
    if holding.bits & _MODIFIER_BITS["Shift"]:
        key = _SHIFTED.get(key.code, key)
    elif holding.bits and key.key.isupper() and len(key.key.lower()) == 1:
        key = _key(key.key.lower(), spec)
    return [*holding.downs, *_stroke(key, holding.bits), *holding.ups]


def clipboard_command(events: list[Event]) -> ClipboardCommand | None:
    """What a chord's events would do with the clipboard."""
    return next(filter(None, (_clipboard_command(params) for _, params in events)), None)


def _clipboard_command(params: Json) -> ClipboardCommand | None:
    held = {name for name, bit in _MODIFIER_BITS.items() if params.get("modifiers", 0) & bit}
    # The browser may run on another system than Tabyard does, so either key counts.
    is_shortcut = held - {"Shift"} in ({"Control"}, {"Meta"})
    match params.get("code"), "Shift" in held:
        case "KeyC" | "Insert", False if is_shortcut:
            return "copy"
        case "KeyX", False if is_shortcut:
            return "cut"
        case "KeyV", has_shift if is_shortcut:
            return "paste_text" if has_shift else "paste"
        case "Insert", True if held == {"Shift"}:
            return "paste"
        case "Delete", True if held == {"Shift"}:
            return "cut"
    return None


def select_all() -> list[Event]:
    return chord(f"{_SHORTCUT_KEY}+a")


def keystrokes(text: str) -> list[Event]:
    """The events that type text key by key. Tabs and line breaks are inserted: their keys would leave or submit."""
    events: list[Event] = []
    for char in text:
        if char.isprintable() and char <= "\uffff":
            events += _stroke(_KEYS.get(char) or KeyDefinition(char, "", 0, char), 0)
        else:
            events += insertion(char)
    return events


def insertion(text: str) -> list[Event]:
    return [("Input.insertText", {"text": text})]


def _key(name: str, spec: str) -> KeyDefinition:
    if key := _KEYS.get(name) or _KEYS.get(_KEY_ALIASES.get(name.strip().lower(), "")):
        return key
    if len(name) == 1:
        return KeyDefinition(name, "", 0, name)
    raise InvalidArgument(
        f"{spec[:40]!r} is not a key. Use a name such as Enter, Escape, ArrowDown or Control+a; "
        f"{hints.TYPE_TEXT} types words."
    )


def _stroke(key: KeyDefinition, modifiers: int) -> list[Event]:
    types_text = bool(key.text) and not modifiers & ~_MODIFIER_BITS["Shift"]
    if key.shifted:
        modifiers |= _MODIFIER_BITS["Shift"]
    method, down = _event("keyDown" if types_text else "rawKeyDown", key, modifiers | _MODIFIER_BITS.get(key.key, 0))
    if types_text:
        down["text"] = down["unmodifiedText"] = key.text
    is_meta = modifiers & ~_MODIFIER_BITS["Shift"] == _MODIFIER_BITS["Meta"]
    if sys.platform == "darwin" and is_meta and key.key in _MAC_COMMANDS:
        down["commands"] = [_MAC_COMMANDS[key.key]]
    if _clipboard_command(down):
        down["commands"] = [_NO_COMMAND]
    return [(method, down), _event("keyUp", key, modifiers)]


def _event(kind: str, key: KeyDefinition, modifiers: int) -> Event:
    location = 1 if key.key in _MODIFIER_BITS else 0
    params = {"type": kind, "key": key.key, "code": key.code, "windowsVirtualKeyCode": key.virtual}
    return "Input.dispatchKeyEvent", params | {"modifiers": modifiers, "location": location}
