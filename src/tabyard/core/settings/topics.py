"""Every setting, with its default and its meaning, in one class for each topic."""

import zoneinfo
from typing import Annotated, Literal

import platformdirs
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, NonNegativeFloat, SecretStr, field_validator
from pydantic_settings import NoDecode

from tabyard.core.settings import remote_endpoints, value_types
from tabyard.core.settings.value_types import AbsolutePath

TOOL_SETS = ("core", "intent", "debug", "tasks", "flows", "site")
SEMANTIC_MODEL = "Xenova/all-MiniLM-L6-v2"


def _also_bare(name: str) -> AliasChoices:
    """Reads the environment variable with or without Tabyard's prefix."""
    return AliasChoices(f"TABYARD_{name}", name)


class _Topic(BaseModel):
    """A base class of `Settings`. Its docstring is its heading in `tabyard settings`."""

    # A topic is never validated alone, and building its validator would slow the start of every command.
    model_config = ConfigDict(frozen=True, defer_build=True)


class EngineSettings(_Topic):
    """Tool sets and the browser."""

    tools: str = Field("core", description="Tool sets that MCP serves, comma-separated; +debug adds to the default.")
    engine: Literal["chromium", "lite", "auto", "remote", "user"] = Field(
        "chromium",
        description="The sessions' browser; auto reads on lite, and moves to Chromium when needed; user is your own.",
    )
    extension_port: int = Field(8767, ge=1, le=65535, description="The loopback port on which the extension calls.")
    attach: value_types.Location | None = Field(
        None,
        description="In place of the extension, a browser with remote debugging on: "
        "chrome, chromium, edge, brave, or its user data folder.",
    )
    browser: value_types.Location | None = Field(
        None, description="Path of the browser to run; found by itself if not given."
    )
    auto_install: bool = Field(True, description="Download a browser into DATA_DIR if none is found that starts.")
    browser_mirror: value_types.ServiceUrl | None = Field(
        None, description="A mirror of Chrome for Testing to download it from."
    )
    webgl: Literal["auto", "on", "off"] = Field(
        "auto", description="Let pages use WebGL. auto does, unless no sandbox would confine the process that draws it."
    )
    sandbox: Literal["auto", "chromium", "bubblewrap", "gvisor", "none"] = Field(
        "auto", description="What confines the browser; auto takes bubblewrap where it works, else Chromium's own."
    )
    site_isolation: bool = Field(
        True, description="Give each site its own process in the headless shell too, as full browsers always do."
    )
    cdp_transport: Literal["auto", "pipe", "websocket"] = Field(
        "auto", description="How to reach the browser; auto takes a pipe where the system has them."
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


class RemoteBrowserSettings(_Topic):
    """Remote browsers."""

    cdp_url: remote_endpoints.Endpoints = Field(
        (),
        description="Remote browsers, tried in order: ws(s):// or http(s):// URLs, and the names "
        + ", ".join(remote_endpoints.PROVIDERS)
        + ".",
    )
    cdp_headers: remote_endpoints.Headers = Field(
        {}, description="Headers for each of those URLs that has none of its own; `Name: value`, or a table."
    )
    remote_policy: Literal["strict", "best-effort"] = Field(
        "strict", description="strict refuses to start with network rules that a remote browser can get round."
    )
    kitesurf_worker_url: remote_endpoints.Url | None = Field(
        None, validation_alias=_also_bare("KITESURF_WORKER_URL"), description="A Kitesurf Worker of your own."
    )
    browser_mcp_token: remote_endpoints.Key | None = Field(
        None, validation_alias=_also_bare("BROWSER_MCP_TOKEN"), description="That Worker's bearer token."
    )
    cloudflare_account_id: str | None = Field(
        None, validation_alias=_also_bare("CLOUDFLARE_ACCOUNT_ID"), description="The account for Cloudflare's browsers."
    )
    cloudflare_api_token: remote_endpoints.Key | None = Field(
        None, validation_alias=_also_bare("CLOUDFLARE_API_TOKEN"), description="A token that may edit its Browser Run."
    )
    cloudflare_api: value_types.ServiceUrl = Field(
        "https://api.cloudflare.com/client/v4", description="Cloudflare's API."
    )
    browserbase_api_key: remote_endpoints.Key | None = Field(
        None, validation_alias=_also_bare("BROWSERBASE_API_KEY"), description="The key for Browserbase's browsers."
    )
    browserbase_project_id: str | None = Field(
        None, validation_alias=_also_bare("BROWSERBASE_PROJECT_ID"), description="Its project; the key's by default."
    )
    browserbase_timeout: int = Field(
        3600, ge=60, le=21600, description="Seconds after which Browserbase ends a browser, released or not."
    )
    browserbase_api: value_types.ServiceUrl = Field("https://api.browserbase.com", description="Browserbase's API.")


class FeatureSettings(_Topic):
    """Optional features."""

    headed: bool = Field(False, description="Show the browser's window.")
    block: Annotated[tuple[Literal["images", "fonts", "media"], ...], NoDecode, value_types.CommaSeparated] = Field(
        (), description="What Chromium does not load, of images, fonts and media."
    )
    console: bool = Field(False, description="Serve the console, and keep timelines; the tasks set switches it on.")
    console_port: int = Field(
        8766, ge=0, le=65535, description="Its loopback port, and the bridge's; --http uses its own."
    )
    browser_tasks: bool = Field(
        False, description="Let tools run browser tasks, and pages connect; the tasks set switches it on."
    )
    plugins: value_types.Words = Field((), description="Entry points of the group tabyard.tools to serve as tools.")
    webmcp: bool = Field(False, description="Experimental: list and call the WebMCP tools that pages register.")


class ModelSettings(_Topic):
    """Language models."""

    model: str | None = Field(
        None, description="For what the built-in resolver declines: provider:name, or a name with --model-url."
    )
    model_url: str | None = Field(
        None, pattern=r"^https?://[^/\s]+\S*$", description="The http(s):// base URL of an OpenAI-compatible server."
    )
    model_key: SecretStr | None = Field(None, description="Its key. A named provider reads its own variable.")
    model_vision: bool = Field(False, description="Show the model the marked screenshot too.")
    model_cache: bool = Field(True, description="Keep what the model chose, and reuse it where the page still fits.")
    model_timeout: float = Field(
        60, ge=1, le=3600, description="Seconds that one question to the model may take, retries included."
    )
    model_price: Annotated[tuple[NonNegativeFloat, NonNegativeFloat] | None, NoDecode, value_types.CommaSeparated] = (
        Field(None, description="US dollars for a million tokens, as IN,OUT; looked up for well-known models.")
    )
    semantic: bool = Field(True, description="Rank candidates by meaning too, if the semantic extra is installed.")
    semantic_model: value_types.Location = Field(
        SEMANTIC_MODEL, description="Its model: a name on the hub, or a folder."
    )


class BatchSettings(_Topic):
    """Flows and bulk reading."""

    flows: AbsolutePath | None = Field(None, description="Folder for saved flows; DATA_DIR/flows by default.")
    robots: bool = Field(True, description="Obey robots.txt when reading in bulk.")
    host_delay: float = Field(1, ge=0, description="Seconds between two pages of one host when reading in bulk.")
    readers: int = Field(4, ge=1, le=64, description="Pages that are read at once in bulk.")


class PageSettings(_Topic):
    """Pages and their files."""

    user_agent: value_types.HeaderValue | None = Field(None, description="User-Agent to send.")
    locale: str | None = Field(
        None, pattern=r"^[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*$", description="Language of the browser, such as de-DE."
    )
    timezone: str | None = Field(None, description="Time zone of the browser, such as Europe/Berlin.")
    timeout: float = Field(30, ge=1, le=3600, description="Seconds that one call may take.")
    script_timeout: float = Field(
        50, ge=15, le=3600, description="Seconds within which `run` answers; an unfinished script is paused."
    )
    reply_timeout: float | None = Field(
        None, ge=3, description="Seconds within which any MCP call ends: 55, or more if the other timeouts are raised."
    )
    max_reply_bytes: int = Field(
        950_000, ge=100_000, description="Size to which the pictures of an MCP reply are compressed, with its text."
    )
    data_dir: AbsolutePath = Field(
        default_factory=lambda: platformdirs.user_data_path("tabyard", appauthor=False),
        description="Folder for saved logins, downloads, uploads and an installed browser.",
    )
    downloads: AbsolutePath | None = Field(None, description="Folder for downloads; DATA_DIR/downloads by default.")
    uploads: AbsolutePath | None = Field(
        None, description="The only folder that uploads may come from; DATA_DIR/uploads by default."
    )

    @field_validator("timezone")
    @classmethod
    def _known_timezone(cls, value: str | None) -> str | None:
        if value is not None and value not in zoneinfo.available_timezones():
            raise ValueError("use an IANA name such as Europe/Berlin")
        return value


class LimitSettings(_Topic):
    """Limits on sessions, callers and pages."""

    max_sessions: int = Field(
        8, ge=1, validation_alias=_also_bare("MAX_SESSIONS"), description="Sessions that may be open at once."
    )
    caller_sessions: int = Field(0, ge=0, description="Sessions that one caller may have open; 0 is no own cap.")
    max_tabs: int = Field(30, ge=1, description="Tabs that one session may have open.")
    session_idle: float = Field(
        3600, ge=0, description="Seconds without a call after which a session is parked; 0 is never."
    )
    max_parked_sessions: int = Field(
        100, ge=0, description="Parked sessions that are kept; past it the longest parked ends."
    )
    session_lifetime: float = Field(86400, ge=0, description="Seconds after which any session ends; 0 is never.")
    queue_size: int = Field(64, ge=0, description="New sessions that may wait for a slot.")
    queue_wait: float = Field(10, ge=0, description="Seconds that a new session may wait for a slot.")
    rate_limit: float | None = Field(
        None,
        ge=0,
        validation_alias=AliasChoices("TABYARD_RATE_LIMIT", "RATE_LIMIT_RPS"),
        description="Calls a second for each caller; 0 is no limit. By default 4 on HTTP, and none elsewhere.",
    )
    rate_burst: int = Field(40, ge=1, description="Calls that a caller may send at once under the rate limit.")
    budget_calls: int = Field(0, ge=0, description="Calls for each caller in a budget window; 0 is no limit.")
    budget_seconds: float = Field(
        0, ge=0, description="Seconds of open sessions for each caller in a budget window; 0 is no limit."
    )
    budget_traffic: float = Field(
        0, ge=0, description="MiB sent and received for each caller in a budget window; 0 is no limit."
    )
    budget_tokens: int = Field(0, ge=0, description="Model tokens for each caller in a budget window; 0 is no limit.")
    budget_cost: float = Field(
        0, ge=0, description="US dollars of model use for each caller in a budget window; 0 is no limit."
    )
    budget_window: float = Field(3600, ge=1, description="Seconds after which a caller's budgets are reset.")
    page_memory: int = Field(2048, ge=0, description="MiB that a page may hold before it is ended; 0 is no limit.")
    page_cpu: float = Field(
        30, ge=0, description="CPU seconds that a page may use between calls before it is frozen; 0 is no limit."
    )
    max_download: float = Field(1024, gt=0, description="MiB that one download may have.")


class OperationSettings(_Topic):
    """The browser pool, shutdown, logs and metrics."""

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
        None, ge=0, le=65535, description="Serve Prometheus metrics on this port; 0 takes a free one."
    )
    metrics_host: str = Field("127.0.0.1", description="The address for that port, which requires no token.")


class NetworkSettings(_Topic):
    """Network rules."""

    privacy: bool = Field(
        True,
        validation_alias=AliasChoices("TABYARD_PRIVACY", "PRIVACY_MODE"),
        description="Drop requests to well-known trackers.",
    )
    privacy_locked: bool = Field(False, description="Forbid agents to turn privacy mode off.")
    blocklists: value_types.Locations = Field((), description="Paths and URLs that `tabyard blocklist update` reads.")
    allow_hosts: value_types.Hosts = Field(
        (), description="The only hosts that pages may reach; * stands for all public ones."
    )
    deny_hosts: value_types.Hosts = Field((), description="Hosts that pages may not reach.")
    callers: Annotated[dict[str, value_types.CallerRules], NoDecode, value_types.FromJson] = Field(
        {}, description="Narrower host lists for single callers; a table."
    )
    proxy: value_types.ProxyUrl | None = Field(None, description="An upstream HTTP proxy, in place of https_proxy.")
    ca_certificates: AbsolutePath | None = Field(
        None, description="A PEM file of further certificate authorities to trust."
    )
    check_loopback_certificates: bool = Field(
        False, description="Refuse an untrusted certificate on localhost too, as --http always does."
    )
    local_files: AbsolutePath | None = Field(
        None, description="A folder whose HTML files may be opened by their paths; not with --http."
    )


class CredentialSettings(_Topic):
    """Secrets and logins."""

    secrets: Annotated[dict[value_types.Name, value_types.Secret], NoDecode, value_types.FromJson] = Field(
        {}, description="Values that agents can type without seeing them; a table."
    )
    scripts_with_secrets: bool = Field(False, description="Allow agents' scripts in a session that is given a secret.")
    login_days: float = Field(30, ge=0, description="Days for which a saved login can be loaded; 0 is for ever.")
    profile: value_types.StoredName | None = Field(
        None, description="Keep the default session's whole browser profile under this name, in lower case."
    )
    site_oauth: Annotated[dict[value_types.StoredName, value_types.SiteOauth], NoDecode, value_types.FromJson] = Field(
        {}, description="OAuth clients whose tokens are added to requests for their origins; a table."
    )
    signing_key: AbsolutePath | None = Field(None, description="Sign requests for Web Bot Auth with this Ed25519 key.")
    signature_agent: value_types.Origin | None = Field(None, description="The origin that serves the key directory.")
    signature_form: Literal["dictionary", "legacy"] = Field(
        "dictionary", description="How Signature-Agent is written; Cloudflare documents legacy."
    )


class OversightSettings(_Topic):
    """Approvals and the audit log."""

    approve: Annotated[tuple[Literal["uploads", "downloads", "scripts"], ...], NoDecode, value_types.CommaSeparated] = (
        Field((), description="What needs a person's approval, of uploads, downloads and scripts.")
    )
    approve_writes: value_types.Hosts = Field(
        (), description="Hosts on whose pages each action needs a person's approval."
    )
    audit: Literal["on", "required", "off"] = Field(
        "on", description="Log each call; required refuses calls while the log cannot be written."
    )
    audit_size: float = Field(16, gt=0, description="MiB at which the audit log is rotated.")
    audit_files: int = Field(10, ge=1, description="Rotated audit files that are kept.")
    audit_stdout: bool = Field(False, description="With --http, write the audit log to standard output instead.")


class HttpSettings(_Topic):
    """The HTTP server."""

    http: bool = Field(False, description="Serve MCP over Streamable HTTP, not on standard input and output.")
    cdp: bool = Field(False, description="With --http, serve browsers to Playwright and Puppeteer at /cdp.")
    host: str = Field("127.0.0.1", description="The address that HTTP listens on.")
    port: int = Field(8765, ge=0, le=65535, description="The port that HTTP listens on; 0 takes a free one.")
    public_url: value_types.Origin | None = Field(None, description="The origin at which clients reach the server.")
    allow_origins: value_types.Origins = Field(
        (), description="Web origins, besides its own, that may call the server."
    )
    auth: bool = Field(True, description="Require a bearer token on HTTP. It can be off only on loopback.")
    token: SecretStr | None = Field(None, description="The token; else one is made and kept in DATA_DIR/token.")
    oauth_issuer: value_types.ServiceUrl | None = Field(
        None, description="Take this issuer's JWTs, in place of the token."
    )
    oauth_audience: str | None = Field(
        None, description="The audience that they must have; the URL of /mcp by default."
    )
    max_upload: float = Field(100, gt=0, description="MiB that one file sent to /files or a remote browser may have.")


class ClusterSettings(_Topic):
    """Shared storage and Kubernetes."""

    store: value_types.StoreUrl | None = Field(
        None,
        description="Keep logins and other records in s3:// or gs://BUCKET/PREFIX or file:///FOLDER, not in DATA_DIR.",
    )
    store_key: value_types.FernetKey | None = Field(
        None, description="The key that encrypts them; else DATA_DIR/store.key."
    )
    clusters: value_types.Words = Field(
        ("local",),
        min_length=1,
        description="A gateway's clusters in order: kubeconfig contexts, or local for its own.",
    )
    namespace: value_types.LabelValue = Field(
        "tabyard", description="The namespace of the worker pods, in each cluster."
    )
    release: value_types.LabelValue = Field("tabyard", description="Their Helm release.")
    pools: Annotated[tuple[Literal["chromium", "lite", "media"], ...], NoDecode, value_types.CommaSeparated] = Field(
        ("chromium",), description="The pools of worker pods that exist, of chromium, lite and media."
    )
    media_hosts: value_types.Hosts = Field(
        (), description="A session that starts on one of these hosts gets a media pod."
    )
    cluster_patience: float = Field(
        3, gt=0, description="Seconds of silence after which a gateway gives up a pod or an API server."
    )
    link_certs: AbsolutePath | None = Field(None, description="The folder of a gateway's or worker's certificates.")
    proxy_key: value_types.LongKey | None = Field(None, description="Signs sessions' credentials for `tabyard proxy`.")
    pod_uid: str | None = Field(None, description="A worker's own pod.")
    health_port: int = Field(8771, ge=0, le=65535, description="Where a worker or proxy answers health checks.")


class CommandLineSettings(_Topic):
    """The command line's background process."""

    background_idle: float = Field(
        900, gt=0, description="Seconds without a command after which the command line's background process exits."
    )
    background_transport: Literal["auto", "socket", "port"] = Field(
        "auto", description="How commands reach the background process; auto takes a Unix socket where there are any."
    )
