"""The process's limit on open files, which sockets count against. It is often 1,024, and 256 on macOS."""

import sys
from contextlib import suppress

_WANTED = 10240


def open_files_limit() -> int:
    if sys.platform == "win32":
        return _WANTED
    import resource

    soft_limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return _WANTED if soft_limit == resource.RLIM_INFINITY else soft_limit


def allow_many_connections() -> None:
    """Raises the limit, as far as the system lets it. Each connection of each page takes two open files here."""
    if sys.platform != "win32":
        import resource

        soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            wanted = _WANTED if hard_limit == resource.RLIM_INFINITY else min(hard_limit, _WANTED)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft_limit, wanted), hard_limit))
