"""The path of a page's file in a folder that mirrors its site. Every name is valid on Linux, macOS and Windows."""

import re
import unicodedata
from urllib.parse import unquote, urlsplit

from tabyard.core.storage.file_names import safe_name
from tabyard.core.untrusted_text import readable

_MAX_NAME_BYTES = 70
# With a file's name, this leaves some of Windows's 260 characters for the folder that the user chose.
_MAX_FOLDERS_BYTES = 110
_PAGE_ENDING = re.compile(r"\.(x?html?|md)$", re.IGNORECASE)


def mirror_stem(url: str) -> str:
    """The relative path without `.md`, such as `example.com/docs/intro`. Several URLs may have the same one."""
    parts = urlsplit(url)
    *folders, last = f"{parts.netloc}{parts.path}".split("/")
    kept: list[str] = []
    for folder in map(_name, filter(None, folders)):
        # Only files end in .md, so no folder takes the name of one.
        name = f"{folder}_" if folder.lower().endswith(".md") else folder
        if len("/".join([*kept, name]).encode()) > _MAX_FOLDERS_BYTES:
            break
        kept.append(name)
    stem = "_".join(filter(None, [_PAGE_ENDING.sub("", last) or "index", parts.query, parts.fragment.strip("!/")]))
    return "/".join([*kept, _name(stem)])


def _name(segment: str) -> str:
    text = unicodedata.normalize("NFKC", readable(unquote(segment)))
    # Windows also takes "con .txt" and "conin$" for devices, and a name with a tilde for another's short form.
    text = re.sub(r"[\s$~]", "_", text).encode(errors="replace")[:_MAX_NAME_BYTES].decode(errors="ignore")
    return safe_name(text) if text.strip(".") else "_"
