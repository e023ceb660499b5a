"""Makes Chromium trust extra certificate authorities, through the NSS database in the browser's home folder."""

import asyncio
import subprocess
import sys

from tabyard.browser.engines.local.find_program import find_program
from tabyard.browser.engines.local.temp_dir import BrowserTempDir
from tabyard.errors import InvalidSettings


async def trust_certificates(temp_dir: BrowserTempDir, certificates: list[bytes]) -> None:
    if sys.platform != "linux":
        raise InvalidSettings("--ca-certificates works on Linux. Here, add the authority to the system's own store.")
    if not (certutil := find_program("certutil")):
        raise InvalidSettings("--ca-certificates needs certutil. Install libnss3-tools, or nss-tools.")
    database = temp_dir.home / ".pki/nssdb"
    database.mkdir(parents=True)
    steps = [(["-N", "--empty-password"], b"")]
    steps += [(["-A", "-t", "C,,", "-n", f"authority {n}"], content) for n, content in enumerate(certificates)]
    for arguments, content in steps:
        process = await asyncio.create_subprocess_exec(
            certutil,
            "-d",
            f"sql:{database}",
            *arguments,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        output, _ = await process.communicate(content)
        if process.returncode:
            raise InvalidSettings(f"certutil refused --ca-certificates: {output.decode(errors='replace')[:200]}")
    for path in (database.parent, database, *database.iterdir()):
        temp_dir.give_to_browser(path)
    temp_dir.overrides_home = True
