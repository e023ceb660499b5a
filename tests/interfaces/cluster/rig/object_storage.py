"""S3-compatible storage, served by SeaweedFS."""

import json
import secrets
from contextlib import suppress
from pathlib import Path

import httpx2

from tests.interfaces.cluster.rig.programs import Servers, require_isolation

_BUCKET = "tabyard"
_PREFIX = "store"


class ObjectStorage:
    """`url` is for the chart's store.url, and `env` opens it. Two at once need different numbers."""

    def __init__(self, folder, number=1):
        self.folder = Path(folder).resolve()
        self._address = f"127.200.0.{number}"
        self.url = f"s3://{_BUCKET}/{_PREFIX}"
        self.env = {
            "AWS_ENDPOINT": f"http://{self._address}:8333",
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": secrets.token_hex(10),
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(20),
        }
        self._servers = Servers(self.folder)

    def __enter__(self):
        require_isolation()
        self.folder.mkdir(parents=True, exist_ok=True)
        keys = {"accessKey": self.env["AWS_ACCESS_KEY_ID"], "secretKey": self.env["AWS_SECRET_ACCESS_KEY"]}
        identity = {"name": "tabyard", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        # The filer shows buckets as folders, and wants no signature. It cancels requests on an old connection.
        self._filer = httpx2.Client(
            base_url=f"http://{self._address}:8888/buckets/{_BUCKET}",
            headers={"Connection": "close"},
            trust_env=False,
            timeout=30,
        )
        try:
            self._servers.start(
                "weed",
                "-logtostderr",
                "server",
                "-dir=.",
                f"-ip={self._address}",
                f"-ip.bind={self._address}",
                "-master.telemetry=false",
                "-master.electionTimeout=200ms",
                "-master.heartbeatInterval=50ms",
                "-master.volumeSizeLimitMB=256",
                "-volume.max=32",
                "-volume.minFreeSpace=0",
                "-s3",
                "-s3.config=s3.json",
                "-s3.port.iceberg=0",
                # Its parts talk over sockets with fixed names in /tmp, which two servers would share.
                own_tmp=True,
            )
            self._servers.wait_for(self._takes_writes, "SeaweedFS")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._servers.kill()
        self._filer.close()

    def names(self):
        """Of all objects under `url`, relative to it."""
        return sorted(self._walk(""))

    def read(self, name):
        return self._filer.get(f"{_PREFIX}/{name}").raise_for_status().content

    def _walk(self, folder):
        reply = self._filer.get(f"{_PREFIX}/{folder}", params={"limit": 100000}, headers={"Accept": "application/json"})
        if reply.status_code == 404:
            return
        for entry in reply.raise_for_status().json()["Entries"] or []:
            name = folder + entry["FullPath"].rpartition("/")[2]
            # Go marks a folder in the mode's top bit.
            yield from self._walk(f"{name}/") if entry["Mode"] >> 31 else [name]

    def _takes_writes(self):
        """A new master assigns no space for its first 15 s. The write makes the bucket."""
        with suppress(httpx2.TransportError):
            self._filer.get(f"{self.env['AWS_ENDPOINT']}/status")
            space = self._filer.get(f"http://{self._address}:9333/dir/assign", params={"collection": _BUCKET})
            return space.is_success and "fid" in space.json() and self._filer.put("ready", content=b"ready").is_success
        return False
