"""Reads `tabyard.toml`, and names the mistakes that editors and people make in it."""

import re
import tomllib
from pathlib import Path
from typing import Any, get_args

from tabyard.core.decoding import decode_text
from tabyard.core.settings.definitions import Settings
from tabyard.errors import InvalidSettings

_PATHS = ("data_dir", "downloads", "uploads", "flows", "local_files", "ca_certificates", "signing_key", "link_certs")
# What a line that is not TOML may have, with the advice for it. The line is never shown, since it may hold a secret.
_SYNTAX_ADVICE = {
    r"^\s*```": "Remove the ``` lines around the settings.",
    r"(?:^|[=\[,])\s*[“”„‘’]|[“”‘’]\s*(?:$|[\],])": 'Replace its curly quotes with straight ones (").',
    r"[\xa0\u200b\u202f\ufeff]": "It has a no-break or invisible space. Type the line again.",
    r"^\s*(?://|;)": "Begin a comment with #.",
    r"^\s*[\w-]+\s*:": "Write a setting as name = value.",
    r"=\s*(?:True|False|TRUE|FALSE|(?i:yes|no|on|off))\s*(?:#|$)": "Write true or false, in lower case.",
    r"=\s*-?\d+,\d+\s*(?:#|$)": "Write a number with a decimal point, and with nothing between thousands.",
}


def read_settings_file(path: Path) -> dict[str, Any]:
    """The file's values, under the names of the settings."""
    table = _parse(path)
    if (version := table.pop("version", 1)) not in (1, "1"):
        raise InvalidSettings(f"{path} has format version {version!r}, and this Tabyard reads 1. Upgrade Tabyard.")
    values = {key.replace("-", "_").lower(): value for key, value in table.items()}
    if len(values) < len(table):
        raise InvalidSettings(f"{path} has one setting twice, in two spellings. Remove one.")
    for name, value in values.items():
        # Validation would take true for 1.
        if isinstance(value, bool) and _is_number(name):
            raise InvalidSettings(
                f"{name} in {path} cannot be {str(value).lower()}: it takes a number. Correct or remove it."
            )
    if isinstance(values.get("tools"), list):
        values["tools"] = ",".join(map(str, values["tools"]))
    for name in _PATHS:
        if values.get(name) == "":
            # As for an empty environment variable. It would otherwise mean the folder of this file and its secrets.
            del values[name]
        elif isinstance(values.get(name), str) and not values[name].startswith("~"):
            # The working directory must not decide what a stored path means.
            values[name] = path.absolute().parent / values[name]
    return values


def _is_number(name: str) -> bool:
    annotation = Settings.model_fields[name].annotation if name in Settings.model_fields else None
    return any(each in (int, float) for each in (annotation, *get_args(annotation)))


def _parse(path: Path) -> dict[str, Any]:
    try:
        text = re.sub(r"\r\n?", "\n", decode_text(path.read_bytes()))
    except OSError as error:
        raise InvalidSettings(f"cannot read {path}: {error.strerror}. Check the path given to --config.") from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InvalidSettings(f"line {line} of {path} is not UTF-8. Save it as UTF-8.") from None
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InvalidSettings(f"{path} is not valid TOML: {error}. {_advice(text, error)}") from None


def _advice(text: str, error: tomllib.TOMLDecodeError) -> str:
    # The error has its line as an attribute only from Python 3.14 on. One with no line is at the end.
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1 if place else -1]
    fitting = (advice for pattern, advice in _SYNTAX_ADVICE.items() if re.search(pattern, line))
    return next(fitting, "Quote text values, and put Windows paths in 'single quotes'.")
