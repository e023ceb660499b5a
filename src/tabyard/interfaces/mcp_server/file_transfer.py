"""A remote caller's files. Uploads come to /files; downloads go out as MCP resources, or from /files."""

import asyncio
import base64
import mimetypes
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import mcp_types as types
from mcp.shared.exceptions import MCPError
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.types import Receive, Scope, Send

from tabyard.core.settings import MIB, Settings
from tabyard.core.storage.file_names import safe_name
from tabyard.core.storage.private_files import FILE_MODE, make_folder
from tabyard.errors import InvalidArgument, NotFound, StorageFailed, TabyardError, TooLarge
from tabyard.interfaces.mcp_server.elicitation import Context
from tabyard.interfaces.mcp_server.principal import principal_of
from tabyard.runtime.dispatch.remote_files import DOWNLOADS, RemoteFiles

_MAX_RESOURCE_BYTES = 32 * MIB
_MAX_LISTED = 1000
_STATUS = {InvalidArgument: 400, NotFound: 404, TooLarge: 413, StorageFailed: 507}


def link_to(path: Path) -> types.ResourceLink:
    return types.ResourceLink(name=path.name, uri=DOWNLOADS + quote(path.name), mime_type=_mime_type_of(path))


def resource_handlers(files: RemoteFiles) -> dict[str, Any]:
    async def list_resources(context: Context, _params: object) -> types.ListResourcesResult:
        principal = principal_of(context.request)
        names = await asyncio.to_thread(files.downloads, principal.caller) if principal.may_use("core") else []
        links = [link_to(Path(name)) for name in names[:_MAX_LISTED]]
        return types.ListResourcesResult(
            resources=[types.Resource(**link.model_dump(exclude={"type"})) for link in links]
        )

    async def list_templates(_context: Context, _params: object) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=[])

    async def read_resource(context: Context, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        principal = principal_of(context.request)
        name = unquote(params.uri.removeprefix(DOWNLOADS))

        def read() -> str:
            with files.download(principal.caller, name, _MAX_RESOURCE_BYTES) as path:
                return base64.b64encode(path.read_bytes()).decode()

        try:
            if not params.uri.startswith(DOWNLOADS) or not principal.may_use("core"):
                raise NotFound("there is no such resource. Use a link from a reply.")
            blob = await asyncio.to_thread(read)
        except TabyardError as error:
            raise MCPError(types.INVALID_PARAMS, str(error), {"uri": params.uri}) from None
        contents = types.BlobResourceContents(uri=params.uri, mime_type=_mime_type_of(Path(name)), blob=blob)
        return types.ReadResourceResult(contents=[contents])

    return {
        "on_list_resources": list_resources,
        "on_list_resource_templates": list_templates,
        "on_read_resource": read_resource,
    }


class _FileResponse(FileResponse):
    """A download that keeps its file from being cleaned up until it has been sent."""

    def __init__(self, path: Path, name: str, cleanup: ExitStack) -> None:
        # A site wrote it, so it must never run as a page of this server.
        inert = {"X-Content-Type-Options": "nosniff", "Content-Security-Policy": "sandbox"}
        super().__init__(path, headers=inert, media_type="application/octet-stream", filename=name)
        self._cleanup = cleanup

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._cleanup:
            await super().__call__(scope, receive, send)


async def handle_file_request(request: Request, settings: Settings, files: RemoteFiles) -> Response:
    """Handles /files/NAME: PUT makes an upload, GET fetches a download, and DELETE removes either."""
    caller = principal_of(request).caller
    name = request.path_params["name"]
    try:
        if request.method in ("PUT", "POST"):
            keep = partial(files.keep_upload, caller, name)
            limit = int(settings.max_upload * MIB)
            size = await _receive_upload(request, settings.uploads_of(caller), name, limit, keep)
            return JSONResponse({"name": name, "bytes": size}, 201)
        if request.method == "DELETE":
            await asyncio.to_thread(files.remove, caller, name)
            return Response(status_code=204)
        cleanup = ExitStack()
        path = await asyncio.to_thread(cleanup.enter_context, files.download(caller, name))
        return _FileResponse(path, name, cleanup)
    except TabyardError as error:
        return JSONResponse({"error": {"code": error.code, "message": error.message}}, _STATUS[type(error)])


async def _receive_upload(request: Request, folder: Path, name: str, limit: int, keep: Callable[[Path], None]) -> int:
    too_large = TooLarge(f"a file may have {limit / MIB:g} MiB. Send a smaller one, or raise --max-upload.")
    if name != safe_name(name):
        raise InvalidArgument(f"that is not a plain file name. Use one such as {safe_name(name)}.")
    if request.headers.get("content-type", "").startswith("multipart/form-data"):
        raise InvalidArgument("send the file itself as the body, not a form. With curl, use -T FILE.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    size = 0
    try:
        make_folder(folder)
        # An existing file of that name stays until the new one is complete.
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as temp_dir:
            (draft := Path(temp_dir, "part")).touch(FILE_MODE)
            with draft.open("wb") as file:
                async for chunk in request.stream():
                    if (size := size + len(chunk)) > limit:
                        raise too_large
                    await asyncio.to_thread(file.write, chunk)
            await asyncio.to_thread(keep, draft)
    except ClientDisconnect:
        raise InvalidArgument("the file broke off. Send it again.") from None
    except OSError as error:
        raise StorageFailed(f"the server cannot store the file: {error.strerror}. Tell the operator.") from None
    return size


def _mime_type_of(path: Path) -> str:
    return mimetypes.guess_type(path.name)[0] or "application/octet-stream"
