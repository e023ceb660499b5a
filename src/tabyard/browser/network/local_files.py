"""The folder that `--local-files` names: which of its files may be read, and the address that each has."""

import hmac
import re
import secrets
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit
from urllib.request import url2pathname

from tabyard.browser.network.url_parsing import is_local_file
from tabyard.core.call_context import LOCAL_CALLER
from tabyard.core.settings import Settings
from tabyard.core.storage.encrypted_store import EncryptedStore
from tabyard.errors import Blocked, InvalidArgument, InvalidSettings, NotFound

_HOST = re.compile(r"files-[0-9a-f]{16}\.localhost")
# A relative path to an HTML file. With a dot or a colon in its first part, it is taken for a host and a path.
_RELATIVE_PAGE = re.compile(r"[^./\\:]+[/\\].*\.html?", re.IGNORECASE)
_SETTINGS_FILE = "tabyard.toml"


class LocalFiles:
    """A folder that a session's pages see as a site, so that ES modules and `fetch` work as they do on a server.

    The site's host is a secret: outside a sandbox, any user of the machine can connect to a session's proxy port.
    """

    def __init__(self, folder: Path, settings: Settings) -> None:
        self.folder = folder.resolve()
        self._settings = settings

    @cached_property
    def host(self) -> str:
        """The same in every process, so that parked sessions and saved logins find their pages and storage again."""
        store = EncryptedStore(self._settings)
        if not (key := store.get(LOCAL_CALLER, "keys", "local-files")):
            key = secrets.token_hex()
            store.put(LOCAL_CALLER, "keys", "local-files", key)
        digest = hmac.digest(key.encode(), bytes(self.folder), "sha256")
        return f"files-{digest.hex()[:16]}.localhost"

    def serves(self, host: str, port: int) -> bool:
        return port == 80 and _HOST.fullmatch(host) is not None and hmac.compare_digest(host, self.host)

    def has_page(self, typed: str) -> bool:
        """Whether a text such as `dist/index.html`, which could also be a host and a path, names an HTML file here."""
        path = _split_suffix(typed.strip())[0]
        if not _RELATIVE_PAGE.fullmatch(path):
            return False
        try:
            return self.checked(self._absolute(path)).is_file()
        except (Blocked, InvalidArgument, NotFound):
            return False

    def url_for(self, typed: str) -> str:
        """The address of a path or a `file:` URL. It raises if the file may not be read, or is not there."""
        if not self.folder.is_dir():
            raise InvalidSettings(f"{self.folder} is not a folder. Correct --local-files.")
        path, suffix = self._split(typed.strip())
        file = self.checked(path)
        if file.is_dir():
            file = self.checked(file / "index.html")
        return f"http://{self.host}/{quote(file.relative_to(self.folder).as_posix(), errors='surrogateescape')}{suffix}"

    def path_for(self, url_path: str) -> Path:
        """The file or folder that a request's path names. It raises as `checked` does."""
        return self.checked(self.folder.joinpath(*unquote(url_path, errors="surrogateescape").split("/")))

    def checked(self, path: Path) -> Path:
        """The real path, with links followed. It raises unless that is a file or a folder that pages may read."""
        try:
            real = path.resolve()
            # Before the next check, so that the error does not tell which other files exist.
            self._refuse_private(path, real)
            if real.is_file() or real.is_dir():
                return real
        except (OSError, RuntimeError, ValueError):
            raise InvalidArgument(f"{str(path)[:200]!r} cannot be read as a path. Check it, and its links.") from None
        raise NotFound(f"there is no file {str(path)[:200]!r}. A relative path starts at {self.folder}.")

    def _refuse_private(self, path: Path, real: Path) -> None:
        shown = repr(str(path)[:200])
        if not real.is_relative_to(self.folder):
            raise Blocked(f"{shown} leads outside {self.folder}, the folder of --local-files. Tell the user.")
        parts = real.relative_to(self.folder).parts
        if any(part.startswith(".") for part in parts):
            raise Blocked(f"{shown} is a dot file or is in a dot folder, and those are never opened.")
        # Compared as files, since a file system may ignore letter case.
        data_dir = self._settings.data_dir
        inner_folders = [folder for folder in real.parents[: max(len(parts) - 1, 0)] if folder.is_dir()]
        is_data = data_dir.is_dir() and any(map(data_dir.samefile, [self.folder, *inner_folders]))
        is_key = self._settings.signing_key and real == self._settings.signing_key.resolve()
        if is_data or is_key or real.name.lower() == _SETTINGS_FILE:
            raise Blocked(f"{shown} is among Tabyard's own settings and data, which are never opened.")

    def _split(self, typed: str) -> tuple[Path, str]:
        """The path, and the query and fragment that follow it."""
        if typed.lower().startswith("file:"):
            place, suffix = _split_suffix(typed)
            try:
                parts = urlsplit(place)
            except ValueError as error:
                raise InvalidArgument(f"{typed[:80]!r} is not a URL ({error}). Give the file's path.") from None
            if parts.netloc.lower() not in ("", "localhost"):
                raise InvalidArgument(f"{typed[:80]!r} names a host. Write file:///PATH, or give the path alone.")
            return self._absolute(url2pathname(parts.path)), suffix
        # A file's own name may have a ? or a #.
        if _exists(whole := self._absolute(typed)):
            return whole, ""
        place, suffix = _split_suffix(typed)
        return self._absolute(place), suffix

    def _absolute(self, text: str) -> Path:
        """A relative path starts at the folder. One that fits only the working directory starts there."""
        try:
            path = Path(text).expanduser()
        except (RuntimeError, ValueError):
            raise InvalidArgument(f"{text[:200]!r} cannot be read as a path. Give the whole path.") from None
        if not _exists(self.folder / path) and _exists(path) and path.resolve().is_relative_to(self.folder):
            return path.absolute()
        return self.folder / path


def from_working_directory(typed: str) -> str:
    """Makes a command's relative path absolute if the file is in its working directory. Other text stays as it is."""
    path, suffix = _split_suffix(typed)
    is_path = is_local_file(typed) or _RELATIVE_PAGE.fullmatch(path)
    return f"{Path(path).absolute()}{suffix}" if is_path and _exists(Path(path)) else typed


def _split_suffix(text: str) -> tuple[str, str]:
    place = re.split("[?#]", text)[0]
    return place, text.removeprefix(place)


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:
        return False
