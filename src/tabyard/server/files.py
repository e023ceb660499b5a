"""A remote caller's files. Uploads come to /files; downloads go out as MCP resources, or from /files."""

import asyncio
import base64
import mimetypes
import os
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import mcp_types as types
from mcp.shared.exceptions import MCPError
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, Response

from tabyard.errors import InvalidArgument, NotFound, StorageFailed, TabyardError, TooLarge
from tabyard.server.asking import Context
from tabyard.server.principal import principal_of
from tabyard.sessions.downloads import safe_name
from tabyard.settings import MIB, Settings

_DOWNLOADS = "tabyard://downloads/"
_LARGEST_RESOURCE = 32 * MIB
_MOST_LISTED = 1000
_STATUS = {InvalidArgument: 400, NotFound: 404, TooLarge: 413, StorageFailed: 507}


def for_remote(text: str, settings: Settings, caller: str) -> str:
    """This machine's paths mean nothing to a remote caller."""
    text = text.replace(f"{settings.downloads_of(caller)}{os.sep}", _DOWNLOADS)
    return text.replace(str(settings.uploads_of(caller)), "/files (by PUT /files/NAME)")


def link_to(path: Path) -> types.ResourceLink:
    return types.ResourceLink(name=path.name, uri=_DOWNLOADS + quote(path.name), mime_type=_type_of(path))


def resource_handlers(settings: Settings) -> dict[str, Any]:
    async def list_resources(context: Context, _params: object) -> types.ListResourcesResult:
        principal = principal_of(context.request)
        paths = sorted(settings.downloads_of(principal.caller).glob("*")) if principal.may_use("core") else []
        links = [link_to(path) for path in paths[:_MOST_LISTED] if path.is_file()]
        return types.ListResourcesResult(
            resources=[types.Resource(**link.model_dump(exclude={"type"})) for link in links]
        )

    async def list_templates(_context: Context, _params: object) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=[])

    async def read_resource(context: Context, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        principal, name = principal_of(context.request), unquote(params.uri.removeprefix(_DOWNLOADS))
        try:
            if not params.uri.startswith(_DOWNLOADS) or not principal.may_use("core"):
                raise NotFound("there is no such resource. Use a link from a reply.")
            path = _existing(settings.downloads_of(principal.caller), name)
            if path.stat().st_size > _LARGEST_RESOURCE:
                raise TooLarge(f"a resource may have {_LARGEST_RESOURCE // MIB} MiB. GET /files/{quote(name)} instead.")
        except TabyardError as error:
            raise MCPError(types.INVALID_PARAMS, str(error), {"uri": params.uri}) from None
        blob = base64.b64encode(await asyncio.to_thread(path.read_bytes)).decode()
        contents = types.BlobResourceContents(uri=params.uri, mime_type=_type_of(path), blob=blob)
        return types.ReadResourceResult(contents=[contents])

    return {
        "on_list_resources": list_resources,
        "on_list_resource_templates": list_templates,
        "on_read_resource": read_resource,
    }


async def answer(request: Request, settings: Settings) -> Response:
    """PUT makes an upload, GET fetches a download, and DELETE removes either."""
    caller, name = principal_of(request).caller, request.path_params["name"]
    uploads, downloads = settings.uploads_of(caller), settings.downloads_of(caller)
    try:
        if request.method in ("PUT", "POST"):
            size = await _receive(request, uploads, name, int(settings.max_upload * MIB))
            return JSONResponse({"name": name, "bytes": size}, 201)
        if request.method == "DELETE":
            for path in [path for path in (_plain(uploads, name), _plain(downloads, name)) if path] or [
                _existing(uploads, name)
            ]:
                path.unlink(missing_ok=True)
            return Response(status_code=204)
        # A site wrote it, so it must never run as a page of this server.
        inert = {"X-Content-Type-Options": "nosniff", "Content-Security-Policy": "sandbox"}
        return FileResponse(
            _existing(downloads, name), headers=inert, media_type="application/octet-stream", filename=name
        )
    except TabyardError as error:
        return JSONResponse({"error": {"code": error.code, "message": error.message}}, _STATUS[type(error)])


async def _receive(request: Request, folder: Path, name: str, most: int) -> int:
    too_large = TooLarge(f"a file may have {most / MIB:g} MiB. Send a smaller one, or raise --max-upload.")
    if name != safe_name(name):
        raise InvalidArgument(f"that is not a plain file name. Use one such as {safe_name(name)}.")
    if request.headers.get("content-type", "").startswith("multipart/form-data"):
        raise InvalidArgument("send the file itself as the body, not a form. With curl, use -T FILE.")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    size = 0
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        # A file of that name stays until its successor is whole.
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as receiving:
            with (draft := Path(receiving, "part")).open("wb") as file:
                async for chunk in request.stream():
                    if (size := size + len(chunk)) > most:
                        raise too_large
                    file.write(chunk)
            draft.replace(folder / name)
    except ClientDisconnect:
        raise InvalidArgument("the file broke off. Send it again.") from None
    except OSError as error:
        raise StorageFailed(f"the server cannot store the file: {error.strerror}. Tell the operator.") from None
    return size


def _plain(folder: Path, name: str) -> Path | None:
    is_a_name = name == Path(name).name and "\0" not in name and len(name.encode(errors="replace")) < 256
    return folder / name if is_a_name and (folder / name).is_file() and not (folder / name).is_symlink() else None


def _existing(folder: Path, name: str) -> Path:
    if path := _plain(folder, name):
        return path
    raise NotFound("you have no such file. Use a name from a reply.")


def _type_of(path: Path) -> str:
    return mimetypes.guess_type(path.name)[0] or "application/octet-stream"
