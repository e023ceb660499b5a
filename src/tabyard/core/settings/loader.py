"""Loads the settings from flags, environment variables and the file, and explains what is wrong with them."""

import difflib
import json
import os
import re
from pathlib import Path
from typing import Any

import platformdirs
from pydantic import AliasChoices, ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import EnvSettingsSource

from tabyard.core.call_context import LOCAL_CALLER
from tabyard.core.settings.definitions import Settings
from tabyard.core.settings.settings_file import read_settings_file
from tabyard.errors import InvalidSettings

_SECRET = "TABYARD_SECRET_"
_ORIGINS = "TABYARD_ORIGINS_"
# Settings whose names start so can hold a key.
_NEVER_SHOWN = (
    "model_key",
    "store_key",
    "secrets",
    "site_oauth",
    "token",
    "proxy",
    "cdp_url",
    "cdp_headers",
    "kitesurf_",
    "browser_mcp_",
    "cloudflare_api",
    "browserbase_api",
)
# A login, or a connection URL that was given to the wrong setting.
_MAY_HOLD_A_KEY = re.compile(r"@|wss?://|://.*\?")
_RULE_WORDS = {"allow": "allow_hosts", "deny": "deny_hosts", "block": "deny_hosts", "approv": "approve"}
# The setting that each environment variable with a name of its own stands for.
_FIELD_OF = {
    str(alias): name
    for name, field in Settings.model_fields.items()
    if isinstance(field.validation_alias, AliasChoices)
    for alias in field.validation_alias.choices
}


def default_config_path() -> Path:
    return platformdirs.user_config_path("tabyard", appauthor=False) / "tabyard.toml"


def config_path(config: str | Path | None) -> Path:
    """Where the settings file is looked for, given the value of --config."""
    return Path(config or os.environ.get("TABYARD_CONFIG") or default_config_path()).expanduser()


def load_settings(config: str | Path | None = None, **flags: Any) -> Settings:
    """Merge the three sources. A flag that is None was not given."""
    named = config or os.environ.get("TABYARD_CONFIG")
    path = config_path(config)
    from_file = read_settings_file(path) if named or path.exists() else {}
    from_env = {_FIELD_OF.get(key, key): value for key, value in EnvSettingsSource(Settings)().items()}
    given = {name: value for name, value in flags.items() if value is not None}
    _refuse_mistyped_variables()
    values = from_file | from_env | given
    try:
        settings = Settings.model_validate(values | _with_secret_variables(values.get("secrets", {})))
    except ValidationError as error:
        # A mistyped key also shows as a missing one, and is the better clue.
        problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        name, *inner = map(str, problem["loc"])
        name = _FIELD_OF.get(name, name)
        key = ".".join([name, *(step for step in inner if not step.isdecimal() and step != "[key]")])
        if name == "secrets" and inner and (variable := _secret_variable(*inner[:2])) in os.environ:
            source = variable
        elif name in given:
            source = "--" + name.replace("_", "-") + key.removeprefix(name)
        else:
            source = _variable_of(name) + key.removeprefix(name) if name in from_env else f"{key} in {path}"
        raise InvalidSettings(_explain(problem, name, source)) from None
    if bool(settings.signing_key) != bool(settings.signature_agent):
        raise InvalidSettings("signing needs both --signing-key and --signature-agent. Give both or neither.")
    if settings.store and not settings.store_key:
        raise InvalidSettings("--store needs the key that all its users share. Set TABYARD_STORE_KEY.")
    if settings.model and not settings.model_url and ":" not in settings.model:
        raise InvalidSettings("--model names no provider. Write it like openai:gpt-6-luna, or give --model-url too.")
    if odd := next((name for name in settings.callers if name != LOCAL_CALLER and "#" not in name), None):
        raise InvalidSettings(f"callers.{odd} would match no one. Name a caller as ISSUER#SUBJECT, or {LOCAL_CALLER}.")
    return settings


def _explain(problem: ErrorDetails, name: str, source: str) -> str:
    is_inner = len(problem["loc"]) > 1
    if problem["type"] == "extra_forbidden":
        close = difflib.get_close_matches(name, [] if is_inner else Settings.model_fields, n=1)
        listed = "The manual lists this table's keys." if is_inner else "`tabyard settings` lists them."
        return f"{source} is not a setting. {f'Did you mean {close[0]}?' if close else listed}"
    if problem["type"] == "missing":
        return f"{source} is missing. Add it."
    reason = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "string_pattern_mismatch" and not is_inner:
        reason = f"wanted is this: {Settings.model_fields[name].description}".rstrip(".")
    is_hidden = name.startswith(_NEVER_SHOWN) or _MAY_HOLD_A_KEY.search(str(problem["input"]))
    given = str(problem["input"]) if isinstance(problem["input"], Path) else problem["input"]
    value = "that" if is_hidden else repr(given)
    return f"{source} cannot be {value}: {reason}. Correct or remove it."


def _refuse_mistyped_variables() -> None:
    """Refuses near misses of a setting's name, since an ignored rule leaves a hole. Others may share the prefix."""
    known = [*Settings.model_fields, "config"]
    for variable in os.environ:
        name = variable.lower().removeprefix("tabyard_")
        if variable.startswith("TABYARD_") and name not in known and not variable.startswith((_SECRET, _ORIGINS)):
            meant = [rule for word, rule in _RULE_WORDS.items() if word in name]
            for close in difflib.get_close_matches(name, known, n=1, cutoff=0.8) + meant:
                raise InvalidSettings(f"{variable} is not a setting. Did you mean TABYARD_{close.upper()}?")


def _variable_of(name: str) -> str:
    in_use = (alias for alias, field in _FIELD_OF.items() if field == name and os.environ.get(alias))
    return next(in_use, f"TABYARD_{name.upper()}")


def _secret_variable(name: str, key: str = "value") -> str:
    return (_ORIGINS if key == "origins" else _SECRET) + name


def _with_secret_variables(table: Any) -> dict[str, Any]:
    """Adds secrets from the environment. The file can hold a secret's origins while a variable holds its value."""
    try:
        secrets = {name: {**entry} for name, entry in (json.loads(table) if isinstance(table, str) else table).items()}
    except (ValueError, TypeError, AttributeError):
        # Validation reports it.
        return {}
    for variable, value in os.environ.items():
        for prefix, key in ((_SECRET, "value"), (_ORIGINS, "origins")):
            if variable.startswith(prefix) and value:
                secrets.setdefault(variable.removeprefix(prefix), {})[key] = value
    if name := next((name for name, entry in secrets.items() if entry.keys() == {"origins"}), None):
        raise InvalidSettings(f"the secret {name} has origins and no value. Set {_SECRET}{name}.")
    return {"secrets": secrets} if secrets else {}
