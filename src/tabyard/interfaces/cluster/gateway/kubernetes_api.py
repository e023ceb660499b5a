"""Leases and pods of one namespace, through the Kubernetes API. Only the fields that a gateway needs are kept."""

import asyncio
import json
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Generic, Self, TypeVar

import aiohttp
import yaml
from kubernetes_asyncio import client, config

from tabyard.core.background_tasks import start_background_task
from tabyard.core.json_types import Json
from tabyard.core.settings import Settings
from tabyard.errors import InvalidSettings

INSTANCE, COMPONENT = "app.kubernetes.io/instance", "app.kubernetes.io/component"
STATE, POOL, CALLER, OWNER = (f"tabyard.dev/{name}" for name in ("state", "pool", "caller", "owner"))
WAS_PARKED = "tabyard.dev/was-parked"
_LIST_TIMEOUT_S = 60
_WATCH_S = 300
_MIN_RENEWAL_INTERVAL_S = 5
_CONFIG_ERRORS = (config.ConfigException, OSError, yaml.YAMLError, TypeError, AttributeError, ValueError)

logger = logging.getLogger(__name__)


class ApiUnavailable(Exception):
    """The API server did not answer, or refused. A write may have happened all the same."""


class Conflict(Exception):
    """Someone else changed the object first."""


@dataclass(frozen=True)
class Pod:
    """A worker's or a proxy's pod."""

    name: str
    uid: str
    version: int
    component: str
    pool: str
    is_warm: bool
    # The uid of the Lease that it is claimed by.
    lease: str
    node: str
    address: str
    port: int
    is_ready: bool
    is_ending: bool
    started: float

    @classmethod
    def of(cls, raw: Json) -> Self:
        meta, status, labels = raw["metadata"], raw.get("status", {}), raw["metadata"].get("labels", {})
        # A service mesh may put its own container first.
        variables = (each for container in raw["spec"]["containers"] for each in container.get("env", ()))
        ports = {each.get("name"): each.get("value") for each in variables}
        return cls(
            meta["name"],
            meta["uid"],
            int(meta["resourceVersion"]),
            labels.get(COMPONENT, ""),
            labels.get(POOL, ""),
            labels.get(STATE) == "warm",
            next((owner["uid"] for owner in meta.get("ownerReferences", ()) if owner["kind"] == "Lease"), ""),
            raw["spec"].get("nodeName", ""),
            status.get("podIP", ""),
            int(ports.get("TABYARD_PORT") or 0),
            any((each["type"], each["status"]) == ("Ready", "True") for each in status.get("conditions", ())),
            "deletionTimestamp" in meta or status.get("phase") in ("Succeeded", "Failed"),
            _unix_time(status.get("startTime") or meta["creationTimestamp"]),
        )

    @property
    def is_serving(self) -> bool:
        """Whether the pod can take connections. One without our port belongs to another chart of the same release."""
        return self.is_ready and not self.is_ending and bool(self.address and self.port)


@dataclass(frozen=True)
class Lease:
    """A Kubernetes Lease, which stands for one session and names its pod."""

    name: str
    uid: str
    version: int
    # A keyed hash of the caller, and the encrypted caller and session name.
    caller: str
    owner: str
    pool: str
    pod: str
    # How many pods the session has had before.
    moves: int
    opened: float
    renewed: float
    # For how many seconds it lasts after a renewal; 0 for no end.
    duration: int
    # The session is older than this Lease, and begins from what was kept when it was parked.
    was_parked: bool = False

    @classmethod
    def of(cls, raw: Json) -> Self:
        meta, spec = raw["metadata"], raw.get("spec", {})
        return cls(
            meta["name"],
            meta["uid"],
            int(meta["resourceVersion"]),
            meta.get("labels", {}).get(CALLER, ""),
            meta.get("annotations", {}).get(OWNER, ""),
            meta.get("labels", {}).get(POOL, ""),
            spec.get("holderIdentity", ""),
            spec.get("leaseTransitions", 0),
            _unix_time(spec.get("acquireTime") or meta["creationTimestamp"]),
            _unix_time(spec.get("renewTime") or meta["creationTimestamp"]),
            spec.get("leaseDurationSeconds", 0),
            WAS_PARKED in meta.get("annotations", {}),
        )


def _unix_time(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def micro_time(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%S.%f}Z"


class KubernetesApi:
    """A thin client of one cluster's API server."""

    def __init__(self, connection: client.ApiClient, timeout: float, context: str | None = None) -> None:
        """`context` is the kubeconfig's, if the credentials come from one."""
        self.connection, self.timeout = connection, timeout
        self._context = context
        self._renewal: asyncio.Task[None] | None = None
        self._renewed_at = float("-inf")

    @classmethod
    async def connect(cls, name: str, settings: Settings) -> Self:
        configuration = client.Configuration()
        try:
            if name == "local":
                config.load_incluster_config(client_configuration=configuration)
            else:
                await config.load_kube_config(context=name, client_configuration=configuration, persist_config=False)
        except _CONFIG_ERRORS as error:
            # A parser's message quotes the file, which holds credentials.
            is_safe_to_show = isinstance(error, config.ConfigException | OSError)
            cause = str(error)[:200].rstrip(".") if is_safe_to_show else "its kubeconfig is malformed"
            next_step = "Name kubeconfig contexts in --clusters" if name == "local" else "Check KUBECONFIG"
            raise InvalidSettings(f"the cluster {name} cannot be used: {cause}. {next_step}.") from None
        return cls(client.ApiClient(configuration), settings.cluster_patience, None if name == "local" else name)

    async def open(self, method: str, path: str, query: Json, body: Json | None = None) -> aiohttp.ClientResponse:
        response = await self._send(method, path, query, body)
        if response.status != 401 or not self._context:
            return response
        # Tokens of EKS and GKE last an hour or less, and the library does not renew them by itself.
        response.release()
        if not self._renewal or (
            self._renewal.done() and time.monotonic() > self._renewed_at + _MIN_RENEWAL_INTERVAL_S
        ):
            self._renewal = start_background_task(self._renew_credentials())
        await asyncio.shield(self._renewal)
        return await self._send(method, path, query, body)

    async def _renew_credentials(self) -> None:
        try:
            async with asyncio.timeout(_LIST_TIMEOUT_S):
                await config.load_kube_config(
                    context=self._context, client_configuration=self.connection.configuration, persist_config=False
                )
        except _CONFIG_ERRORS as error:
            logger.error("a cluster's credentials could not be renewed", extra={"reason": type(error).__name__})
        finally:
            self._renewed_at = time.monotonic()

    async def _send(self, method: str, path: str, query: Json, body: Json | None) -> aiohttp.ClientResponse:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        response: aiohttp.ClientResponse = await self.connection.call_api(
            path,
            method,
            query_params=list(query.items()),
            header_params={"Accept": "application/json", "Content-Type": kind},
            body=body,
            auth_settings=["BearerToken"],
            _preload_content=False,
        )
        return response

    async def ask(self, method: str, path: str, body: Json | None = None, seconds: float = 0, **query: Any) -> Any:
        """Makes a request and returns its JSON, or None if there is no such object."""
        try:
            async with asyncio.timeout(seconds or self.timeout), await self.open(method, path, query, body) as response:
                text = await response.read()
        except (aiohttp.ClientError, OSError) as error:
            raise ApiUnavailable(str(error) or "it did not answer") from None
        if response.status == 409:
            raise Conflict
        if response.status >= 400 and (response.status != 404 or method == "POST"):
            raise ApiUnavailable(f"{response.status} {text[:400].decode(errors='replace')}")
        try:
            return json.loads(text) if response.ok else None
        except ValueError:
            raise ApiUnavailable("its answer is not JSON") from None


ApiObject = TypeVar("ApiObject", Lease, Pod)


class Informer(Generic[ApiObject]):
    """A local copy of some Kubernetes objects that a watch keeps current, so that reading them costs no request."""

    def __init__(
        self,
        api: KubernetesApi,
        path: str,
        selector: str,
        parse: Callable[[Json], ApiObject],
        changed: Callable[[str], None],
    ) -> None:
        self.path = path
        # The objects that the watch has reported, in the order in which they were made.
        self.watched: dict[str, ApiObject] = {}
        self.version = 0
        self._api, self._selector, self._changed = api, selector, changed
        self._parse: Callable[[Json], ApiObject] = parse
        # The results of our own requests, until the watch has caught up with them.
        self._ahead: dict[str, ApiObject] = {}

    def get(self, name: str) -> ApiObject | None:
        return self._ahead.get(name) or self.watched.get(name)

    async def ask(self, method: str, name: str, body: Json | None = None) -> ApiObject | None:
        raw = await self._api.ask(method, self.path if method == "POST" else f"{self.path}/{name}", body)
        if not raw or raw["kind"] == "Status":
            return None
        found = self._parse(raw)
        known = self.get(name)
        if found.version > max(self.version, known.version if known else 0):
            self._ahead[name] = found
            self._changed(name)
        return found

    async def list(self) -> None:
        listed = await self._api.ask("GET", self.path, seconds=_LIST_TIMEOUT_S, labelSelector=self._selector)
        if not listed:
            raise ApiUnavailable(f"it has no {self.path}")
        names = {*self.watched, *self._ahead}
        self.watched, self._ahead = {each.name: each for each in map(self._parse, listed["items"])}, {}
        self.version = int(listed["metadata"]["resourceVersion"])
        for name in names | set(self.watched):
            self._changed(name)

    async def follow(self) -> None:
        """Applies the watch's events for ever, or until it raises `ApiUnavailable`."""
        while True:
            query = {"watch": "1", "labelSelector": self._selector, "resourceVersion": self.version}
            query |= {"allowWatchBookmarks": "true", "timeoutSeconds": _WATCH_S}
            began = time.monotonic()
            try:
                async with (
                    asyncio.timeout(_WATCH_S + _LIST_TIMEOUT_S),
                    await self._api.open("GET", self.path, query) as feed,
                ):
                    is_current = feed.ok and await self._apply_events(feed)
            except (aiohttp.ClientError, OSError, ValueError) as error:
                raise ApiUnavailable(str(error) or "its watch went silent") from None
            if not is_current:
                await self.list()
            # A server that ends each watch at once must not be asked in a tight loop.
            await asyncio.sleep(began + 1 - time.monotonic())

    async def _apply_events(self, feed: aiohttp.ClientResponse) -> bool:
        async for line in feed.content:
            if (event := json.loads(line))["type"] == "ERROR":
                return False
            meta = event["object"]["metadata"]
            self.version = int(meta["resourceVersion"])
            if event["type"] == "BOOKMARK":
                continue
            if (ahead := self._ahead.get(meta["name"])) and ahead.version <= self.version:
                del self._ahead[meta["name"]]
            if event["type"] == "DELETED":
                self.watched.pop(meta["name"], None)
            else:
                self.watched[meta["name"]] = self._parse(event["object"])
            self._changed(meta["name"])
        return True
