"""Writes a log's requests as an HTTP Archive (HAR 1.2). All its text comes from the masked entries."""

import json
from datetime import datetime
from importlib.metadata import version
from urllib.parse import parse_qsl, urlsplit

from tabyard.browser.page.log.traffic import Exchange
from tabyard.core.json_types import Json
from tabyard.features.page_log.entries import LogItem
from tabyard.results import LogEntry

_HTTP_VERSIONS = {"h2": "HTTP/2", "h3": "HTTP/3"}


def to_har(items: list[LogItem]) -> bytes:
    pages: list[Json] = []
    entries: list[Json] = []
    for item in items:
        entry = item.entry
        if isinstance(item.record, Exchange):
            entries.append(_entry(entry, item.record))
            if pages:
                entries[-1]["pageref"] = pages[-1]["id"]
                # A page starts with its own request, which is sent before the navigation.
                pages[-1]["startedDateTime"] = min(pages[-1]["startedDateTime"], entry.time)
        elif entry.kind == "navigation" and entry.text == "loaded":
            page = {"id": f"page_{len(pages) + 1}", "title": entry.url, "startedDateTime": entry.time}
            pages.append(page | {"pageTimings": {}})
    entries += _sockets([item.entry for item in items if item.entry.kind == "socket"])
    entries.sort(key=lambda each: each["startedDateTime"])
    creator = {"name": "Tabyard", "version": version("tabyard")}
    return json.dumps({"log": {"version": "1.2", "creator": creator, "pages": pages, "entries": entries}}).encode()


def _entry(entry: LogEntry, exchange: Exchange) -> Json:
    protocol = exchange.response.get("protocol", "")
    http_version = _HTTP_VERSIONS.get(protocol, protocol.upper())
    timings = _timings(entry.duration_ms or 0, exchange)
    return {
        "startedDateTime": entry.time,
        # The time for TLS is a part of that for the connection.
        "time": round(sum(each for name, each in timings.items() if each > 0 and name != "ssl"), 3),
        "request": _request(entry, http_version),
        "response": _response(entry, http_version),
        "cache": {},
        "timings": timings,
        "_resourceType": entry.resource_type,
        **({"_mocked": True} if entry.is_mocked else {}),
    }


def _request(entry: LogEntry, http_version: str) -> Json:
    headers, body = entry.request_headers, entry.request_body
    query = parse_qsl(urlsplit(entry.url).query, keep_blank_values=True)
    return {
        "method": entry.method,
        "url": entry.url,
        "httpVersion": http_version,
        "cookies": _cookies(_header(headers, "cookie").split(";")),
        "headers": _pairs(headers),
        "queryString": [{"name": name, "value": value} for name, value in query],
        **({"postData": {"mimeType": _header(headers, "content-type"), "text": body}} if body else {}),
        "headersSize": -1,
        "bodySize": int(length) if (length := _header(headers, "content-length")).isdecimal() else -1,
    }


def _response(entry: LogEntry, http_version: str) -> Json:
    headers = entry.response_headers
    content = {"size": entry.size or 0, "mimeType": _header(headers, "content-type") or "x-unknown"}
    return {
        "status": entry.status or 0,
        "statusText": "",
        "httpVersion": http_version,
        "cookies": _cookies([line.partition(";")[0] for line in _header(headers, "set-cookie").split("\n")]),
        "headers": _pairs(headers),
        "content": content if entry.response_body is None else content | {"text": entry.response_body},
        "redirectURL": _header(headers, "location"),
        "headersSize": -1,
        "bodySize": -1,
        **({"_error": entry.failure} if entry.failure else {}),
    }


def _timings(total_ms: float, exchange: Exchange) -> dict[str, float]:
    """The browser gives the moments of a request in milliseconds after its `requestTime`, or -1."""
    timing = exchange.response.get("timing") or {}
    if timing.get("sendStart", -1) < 0 or "requestTime" not in timing:
        return {"send": 0, "wait": total_ms, "receive": 0}

    def phase(name: str) -> float:
        start = timing.get(f"{name}Start", -1)
        return -1 if start < 0 else max(float(timing[f"{name}End"] - start), 0)

    queued = max((timing["requestTime"] - exchange.began) * 1000, 0)
    dns, connect = phase("dns"), phase("connect")
    phases = {
        "blocked": max(queued + timing["sendStart"] - max(dns, 0) - max(connect, 0), 0),
        "dns": dns,
        "connect": connect,
        "ssl": phase("ssl"),
        "send": phase("send"),
        "wait": max(timing["receiveHeadersEnd"] - timing["sendEnd"], 0),
        "receive": max(total_ms - queued - timing["receiveHeadersEnd"], 0),
    }
    return {name: round(duration, 3) for name, duration in phases.items()}


def _sockets(events: list[LogEntry]) -> list[Json]:
    """An entry for each WebSocket's address, with its messages in the field that Chromium's own archives use."""
    sockets: dict[str, Json] = {}
    for event in (each for each in events if each.url.startswith("ws")):
        if event.url not in sockets and event.text != "closed":
            handshake = LogEntry(kind="request", time=event.time, method="GET", url=event.url, status=101)
            sockets[event.url] = {
                "startedDateTime": event.time,
                "time": 0,
                "request": _request(handshake, "HTTP/1.1"),
                "response": _response(handshake, "HTTP/1.1"),
                "cache": {},
                "timings": {"send": 0, "wait": 0, "receive": 0},
                "_resourceType": "websocket",
                "_webSocketMessages": [],
            }
        if event.text in ("sent", "received"):
            message = {
                "type": "send" if event.text == "sent" else "receive",
                "time": datetime.fromisoformat(event.time).timestamp(),
                "opcode": 1,
                "data": event.request_body or event.response_body or "",
            }
            sockets[event.url]["_webSocketMessages"].append(message)
    return list(sockets.values())


def _header(headers: dict[str, str], name: str) -> str:
    return next((value for each, value in headers.items() if each.lower() == name), "")


def _pairs(headers: dict[str, str]) -> list[Json]:
    return [{"name": name, "value": value} for name, values in headers.items() for value in values.split("\n")]


def _cookies(pairs: list[str]) -> list[Json]:
    parted = (pair.strip().partition("=") for pair in pairs if pair.strip())
    return [{"name": name, "value": value} for name, _, value in parted]
