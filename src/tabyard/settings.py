"""Settings: flags over `TABYARD_*` variables over `tabyard.toml`."""

import difflib
import os
import tomllib
import zoneinfo
from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
from pydantic import AfterValidator, AliasChoices, Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from tabyard.errors import InvalidSettings

TOOL_SETS = ("core", "debug")
MIB = 2**20

AbsolutePath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="TABYARD_",
        env_ignore_empty=True,
        extra="forbid",
        frozen=True,
        validate_by_name=True,
        allow_inf_nan=False,
    )

    tools: str = Field("core", description="Tool sets that MCP serves, comma-separated; +debug adds to the default.")
    engine: Literal["chromium"] = Field("chromium", description="The kind of browser that sessions use.")
    browser: str | None = Field(None, description="Path of the browser to run; found by itself if not given.")
    sandbox: Literal["auto", "chromium", "bubblewrap", "gvisor", "none"] = Field(
        "auto", description="What confines the browser; auto takes bubblewrap where it works, else Chromium's own."
    )
    site_isolation: bool = Field(
        False, description="Give each site its own process in the headless shell too, as full browsers always do."
    )
    cdp_transport: Literal["auto", "pipe", "websocket"] = Field(
        "auto", description="How to reach the browser; auto takes a pipe where the system has them."
    )
    headed: bool = Field(False, description="Show the browser's window.")
    user_agent: str | None = Field(None, pattern=r"^[\x20-\x7e]+$", description="User-Agent to send.")
    locale: str | None = Field(
        None, pattern=r"^[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*$", description="Language of the browser, such as de-DE."
    )
    timezone: str | None = Field(None, description="Time zone of the browser, such as Europe/Berlin.")
    timeout: float = Field(30, ge=1, le=3600, description="Seconds that one call may take.")
    data_dir: AbsolutePath = Field(
        default_factory=lambda: platformdirs.user_data_path("tabyard", appauthor=False),
        description="Folder for saved logins, downloads, uploads and an installed browser.",
    )
    downloads: AbsolutePath | None = Field(None, description="Folder for downloads; DATA_DIR/downloads by default.")
    uploads: AbsolutePath | None = Field(
        None, description="The only folder that uploads may come from; DATA_DIR/uploads by default."
    )
    max_sessions: int = Field(
        8,
        ge=1,
        validation_alias=AliasChoices("TABYARD_MAX_SESSIONS", "MAX_SESSIONS"),
        description="Sessions that may be open at once.",
    )
    caller_sessions: int = Field(0, ge=0, description="Sessions that one caller may have open; 0 is no own cap.")
    max_tabs: int = Field(30, ge=1, description="Tabs that one session may have open.")
    session_idle: float = Field(
        3600, ge=0, description="Seconds without a call after which a session ends; 0 is never."
    )
    session_lifetime: float = Field(86400, ge=0, description="Seconds after which any session ends; 0 is never.")
    queue_size: int = Field(64, ge=0, description="New sessions that may wait for a slot.")
    queue_wait: float = Field(10, ge=0, description="Seconds that a new session may wait for a slot.")
    rate_limit: float | None = Field(
        None,
        ge=0,
        validation_alias=AliasChoices("TABYARD_RATE_LIMIT", "RATE_LIMIT_RPS"),
        description="Calls a second for each caller; 0 or not given is no limit.",
    )
    rate_burst: int = Field(40, ge=1, description="Calls that a caller may send at once under the rate limit.")
    budget_calls: int = Field(0, ge=0, description="Calls for each caller in a budget window; 0 is no limit.")
    budget_seconds: float = Field(
        0, ge=0, description="Seconds of open sessions for each caller in a budget window; 0 is no limit."
    )
    budget_traffic: float = Field(
        0, ge=0, description="MiB sent and received for each caller in a budget window; 0 is no limit."
    )
    budget_window: float = Field(3600, ge=1, description="Seconds after which a caller's budgets are whole again.")
    page_memory: int = Field(2048, ge=0, description="MiB that a page may hold before it is ended; 0 is no limit.")
    page_cpu: float = Field(
        30, ge=0, description="CPU seconds that a page may burn between calls before it is ended; 0 is no limit."
    )
    max_download: float = Field(1024, gt=0, description="MiB that one download may have.")
    warm: bool = Field(True, description="Keep a browser and a spare session ready for the next call.")
    pool_idle: float = Field(
        300, ge=0, description="Seconds without a session after which the warm browser is closed; 0 is never."
    )
    browser_sessions: int = Field(16, ge=1, description="Sessions that one browser process takes.")
    browser_memory: int = Field(2048, ge=1, description="MiB past which a browser takes no further session.")
    browser_pages: int = Field(1000, ge=1, description="Page loads after which a browser is drained and replaced.")
    drain: float = Field(25, ge=0, description="Seconds that running calls get to finish after SIGTERM.")
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="The least that the server logs, as JSON lines on standard error."
    )
    metrics_port: int | None = Field(
        None, ge=0, le=65535, description="Serve Prometheus metrics on this loopback port; 0 takes a free one."
    )
    privacy: bool = Field(
        True,
        validation_alias=AliasChoices("TABYARD_PRIVACY", "PRIVACY_MODE"),
        description="Drop requests to well-known trackers.",
    )
    background_idle: float = Field(
        900, gt=0, description="Seconds without a command after which the command line's background process exits."
    )
    background_transport: Literal["auto", "socket", "port"] = Field(
        "auto", description="How commands reach the background process; auto takes a Unix socket where there are any."
    )

    @field_validator("tools")
    @classmethod
    def _known_sets(cls, value: str) -> str:
        names = [name.strip() for name in value.split(",") if name.strip()]
        if not names or names[0].startswith("+"):
            names.insert(0, "core")
        names = [name.removeprefix("+") for name in names]
        if unknown := [name for name in names if name not in TOOL_SETS]:
            raise ValueError(f"there is no tool set {unknown[0]!r}; choose from {', '.join(TOOL_SETS)}")
        return ",".join(dict.fromkeys(names))

    @field_validator("timezone")
    @classmethod
    def _known_timezone(cls, value: str | None) -> str | None:
        if value is not None and value not in zoneinfo.available_timezones():
            raise ValueError("use an IANA name such as Europe/Berlin")
        return value

    @property
    def downloads_dir(self) -> Path:
        return self.downloads or self.data_dir / "downloads"

    @property
    def uploads_dir(self) -> Path:
        return self.uploads or self.data_dir / "uploads"


def default_config_path() -> Path:
    return platformdirs.user_config_path("tabyard", appauthor=False) / "tabyard.toml"


def load_settings(config: str | Path | None = None, **flags: Any) -> Settings:
    """Merge the three sources. A flag that is None was not given."""
    named = config or os.environ.get("TABYARD_CONFIG")
    path = Path(named).expanduser() if named else default_config_path()
    from_file = _read_file(path) if named or path.exists() else {}
    from_env = {_FIELD_OF.get(key, key): value for key, value in EnvSettingsSource(Settings)().items()}
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        return Settings.model_validate(from_file | from_env | given)
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        name = _FIELD_OF.get(name, name)
        if name in given:
            source = "--" + name.replace("_", "-")
        else:
            source = f"TABYARD_{name.upper()}" if name in from_env else f"{name} in {path}"
        if problem["type"] == "extra_forbidden":
            close = difflib.get_close_matches(name, Settings.model_fields, n=1)
            advice = f"Did you mean {close[0]}?" if close else "`tabyard serve --help` lists them."
            raise InvalidSettings(f"{source} is not a setting. {advice}") from None
        reason = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "string_pattern_mismatch":
            reason = f"wanted is this: {Settings.model_fields[name].description}".rstrip(".")
        raise InvalidSettings(f"{source} cannot be {problem['input']!r}: {reason}. Correct or remove it.") from None


_FIELD_OF = {
    str(alias): name
    for name, field in Settings.model_fields.items()
    if isinstance(field.validation_alias, AliasChoices)
    for alias in field.validation_alias.choices
}


def _read_file(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InvalidSettings(f"cannot read {path}: {error.strerror}. Check the path given to --config.") from None
    except UnicodeDecodeError:
        raise InvalidSettings(f"{path} is not UTF-8. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InvalidSettings(
            f"{path} is not valid TOML: {error}. Quote text values, and put Windows paths in 'single quotes'."
        ) from None
    if (version := table.pop("version", 1)) != 1:
        raise InvalidSettings(f"{path} has format version {version!r}, and this Tabyard reads 1. Upgrade Tabyard.")
    values = {key.replace("-", "_").lower(): value for key, value in table.items()}
    if isinstance(values.get("tools"), list):
        values["tools"] = ",".join(map(str, values["tools"]))
    # The working directory must not decide what a stored path means.
    for name in ("data_dir", "downloads", "uploads"):
        if isinstance(values.get(name), str):
            values[name] = path.absolute().parent / Path(values[name]).expanduser()
    return values
