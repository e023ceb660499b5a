"""Answers a tunnel's HTTP request from the folder of local files. No socket listens for it."""

import asyncio
import codecs
import mimetypes
import os
import re
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from typing import BinaryIO

import h11

from tabyard.browser.network.local_files import LocalFiles
from tabyard.errors import Blocked, InvalidArgument, NotFound

_CHUNK_BYTES = 2**18
_RANGE = re.compile(r"bytes=(\d{0,18})-(\d{0,18})")
# Browsers insist on these types, and a system's own table may lack them or have others.
_MEDIA_TYPES = {
    ".css": "text/css",
    ".js": "text/javascript",
    ".json": "application/json",
    ".mjs": "text/javascript",
    ".svg": "image/svg+xml",
    ".wasm": "application/wasm",
}
_HEADERS = {
    # An edited file shows at the next load.
    "Cache-Control": "no-store",
    "Connection": "close",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Other sites need not learn the host.
    "Referrer-Policy": "same-origin",
}


async def answer_request(files: LocalFiles, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Reads one request, and writes the file or the reason why not."""
    # The browser may hang up at any point.
    with suppress(OSError, h11.RemoteProtocolError):
        if request := await _read_request(reader):
            await _LocalFileResponse(request, writer).send(files)


async def _read_request(reader: asyncio.StreamReader) -> h11.Request | None:
    """Reads the body too, since closing a socket with unread bytes would reset it."""
    connection = h11.Connection(h11.SERVER)
    request = None
    while not isinstance(event := connection.next_event(), h11.EndOfMessage | h11.ConnectionClosed):
        if event is h11.NEED_DATA:
            connection.receive_data(await reader.read(_CHUNK_BYTES))
        elif isinstance(event, h11.Request):
            request = event
    return request


class _LocalFileResponse:
    """The response to one request."""

    def __init__(self, request: h11.Request, writer: asyncio.StreamWriter) -> None:
        self._method, self._writer = request.method, writer
        self._path, mark, query = request.target.decode().partition("?")
        self._query = mark + query
        self._headers = {name.decode(): value.decode("latin-1") for name, value in request.headers}

    async def send(self, files: LocalFiles) -> None:
        # The browser sets this header, and no page can. `none` is a navigation that no page started.
        if self._headers.get("sec-fetch-site") not in ("same-origin", "none"):
            self._send_text(HTTPStatus.FORBIDDEN, "Another site may not load local files.")
        elif self._method not in (b"GET", b"HEAD"):
            self._send_text(HTTPStatus.METHOD_NOT_ALLOWED, "Local files can only be read.", {"Allow": "GET, HEAD"})
        else:
            try:
                await self._send_path(files)
            except (Blocked, PermissionError):
                reason = "Dot files, Tabyard's own files, unreadable ones and links out of the folder are not served."
                self._send_text(HTTPStatus.FORBIDDEN, reason)
            except (NotFound, InvalidArgument, FileNotFoundError, IsADirectoryError):
                self._send_text(HTTPStatus.NOT_FOUND, "The folder of --local-files has no such file.")

    async def _send_path(self, files: LocalFiles) -> None:
        path = await asyncio.to_thread(files.path_for, self._path)
        if path.is_dir() and not self._path.endswith("/"):
            # Relative addresses in the folder's page need the slash.
            location = f"/{self._path.lstrip('/')}/{self._query}"
            self._send_text(HTTPStatus.TEMPORARY_REDIRECT, "", {"Location": location})
            return
        if path.is_dir():
            path = files.checked(path / "index.html")
        with await asyncio.to_thread(path.open, "rb") as file:
            media_type = await asyncio.to_thread(_media_type, path, file)
            await self._send_file(file, media_type)

    async def _send_file(self, file: BinaryIO, media_type: str) -> None:
        size = os.fstat(file.fileno()).st_size
        status, headers = HTTPStatus.OK, {"Content-Type": media_type, "Accept-Ranges": "bytes"}
        part = _asked_range(self._headers.get("range", ""), size)
        if part is None:
            part = range(size)
        elif part:
            status = HTTPStatus.PARTIAL_CONTENT
            headers["Content-Range"] = f"bytes {part[0]}-{part[-1]}/{size}"
        else:
            self._send_text(HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE, "", {"Content-Range": f"bytes */{size}"})
            return
        self._send_head(status, len(part), headers)
        left = 0 if self._method == b"HEAD" else len(part)
        file.seek(part.start)
        while left and (chunk := await asyncio.to_thread(file.read, min(left, _CHUNK_BYTES))):
            left -= len(chunk)
            self._writer.write(chunk)
            await self._writer.drain()

    def _send_text(self, status: HTTPStatus, text: str, headers: dict[str, str] | None = None) -> None:
        self._send_head(status, len(text), {"Content-Type": "text/plain"} | (headers or {}))
        if text and self._method != b"HEAD":
            self._writer.write(text.encode())

    def _send_head(self, status: HTTPStatus, length: int, headers: dict[str, str]) -> None:
        fields = _HEADERS | headers | {"Content-Length": str(length)}
        lines = [f"HTTP/1.1 {status.value} {status.phrase}", *(f"{name}: {value}" for name, value in fields.items())]
        self._writer.write("\r\n".join([*lines, "", ""]).encode())


def _asked_range(header: str, size: int) -> range | None:
    """The bytes that a Range header asks for, as a video's seek does. None stands for the whole file."""
    if not (found := _RANGE.fullmatch(header)) or not any(found.groups()):
        return None
    first, last = found.groups()
    if not first:
        return range(max(size - int(last), 0), size)
    return range(int(first), min(int(last) + 1, size) if last else size)


def _media_type(path: Path, file: BinaryIO) -> str:
    """Names UTF-8 for text that is in it, which a browser guesses for a file but not for a site."""
    media_type = _MEDIA_TYPES.get(path.suffix.lower()) or mimetypes.guess_type(path.name)[0]
    if not media_type or not media_type.startswith("text/"):
        return media_type or "application/octet-stream"
    try:
        codecs.getincrementaldecoder("utf-8")().decode(file.read(_CHUNK_BYTES))
    except UnicodeDecodeError:
        return media_type
    return f"{media_type}; charset=utf-8"
