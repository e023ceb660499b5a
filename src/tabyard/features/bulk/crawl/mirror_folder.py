"""The output of `tabyard crawl`: Markdown files in the site's own folders, an index, and what resuming needs.

`.crawl/crawl.json` says which crawl the folder belongs to, and `.crawl/ID.json` holds the links of each page.
"""

import itertools
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tabyard.core.redaction.redactor import Redactor
from tabyard.core.storage.private_files import make_folder
from tabyard.errors import StorageFailed
from tabyard.features.bulk.crawl.mirror_names import mirror_stem
from tabyard.features.bulk.crawl.pages import CrawledPage, Skipped
from tabyard.features.bulk.output_folder import OutputFolder, key_of
from tabyard.site_results import Reading

_STATE_VERSION = 1
_STATE_FIELDS = ("url", "address", "canonical", "fingerprint", "links", "actions")


class MirrorFolder(OutputFolder):
    """The store of a crawl that can be resumed."""

    def __init__(self, path: Path, redactor: Redactor) -> None:
        super().__init__(path, redactor)
        self._state = path / ".crawl"
        # The index's id of each saved page, by the id of the page's address.
        self._ids_by_address: dict[str, str] = {}
        # The id of the page that has each file. Many file systems ignore case.
        self._ids_by_file: dict[str, str] = {}

    def claim(self, start: str, selector: str, login: str) -> None:
        """Makes the opened folder this crawl's. Refuses one whose pages were read in another way."""
        wanted = {"version": _STATE_VERSION, "URL": key_of(start), "--selector": selector, "--login": login}
        with self._storage_errors():
            present = self._read_state("crawl")
            saved = {key: record for key, record in self._records.items() if record.get("file")}
            if saved and present != wanted:
                differing = next(name for name in wanted if present.get(name) != wanted[name])
                source = "another command or version" if differing == "version" else f"another {differing}"
                raise StorageFailed(f"{self._path} has pages from {source}. Run that crawl again, or change --out.")
            self._write_state("crawl", wanted)
        for key, record in saved.items():
            self._ids_by_address[record.get("final_id", key)] = self._ids_by_file[record["file"].casefold()] = key

    def add_page(self, page: CrawledPage) -> None:
        """The file gets its name last, so a kill never leaves a file that a resumed crawl would load again."""
        key = key_of(page.url)
        with self._storage_errors():
            name = self._free_name(page) if page.is_saved else None
            if page.is_saved or page.skipped in (Skipped.DUPLICATE, Skipped.FILE):
                self._write_state(key, {field: getattr(page, field) for field in _STATE_FIELDS})
            record = self._record_page(page, name)
            if not name:
                self._append(record)
                return
            self._make_folder_inside((self._path / name).parent)
            temp_file = self._temp_file(page.reading.content.rstrip("\n") + "\n")
            self._append(record)
            temp_file.replace(self._path / name)
        self._ids_by_address[key_of(page.address)] = self._ids_by_file[name.casefold()] = key

    def from_earlier_run(self, url: str) -> CrawledPage | None:
        key = self._ids_by_address.get(key_of(url), key_of(url))
        record = self._records.get(key, {})
        if not self._has_file(record) and record.get("skipped") not in (Skipped.DUPLICATE, Skipped.FILE):
            return None
        with self._storage_errors():
            state = self._read_state(key)
        if tuple(state) != _STATE_FIELDS:
            return None
        if key == key_of(url):
            # A start URL is stored with its secrets masked.
            state["url"] = url
        skipped = Skipped(record["skipped"]) if record["skipped"] else None
        reading = Reading(url=record["url"], warnings=record["warnings"])
        return CrawledPage(depth=record["depth"], reading=reading, skipped=skipped, **state)

    def text_of(self, address: str) -> str:
        record = self._records[self._ids_by_address[key_of(address)]]
        with self._storage_errors():
            return (self._path / str(record["file"])).read_text("utf-8", errors="replace")

    def file_of(self, url: str) -> str | None:
        return self._records.get(key_of(url), {}).get("file")

    def finish(self, depths: Mapping[str, int], skipped: Mapping[str, Skipped]) -> None:
        """Adds the URLs that were not loaded to the index, and leaves one line for each URL, in the crawl's order."""
        for url, depth in depths.items():
            record = self._records.get(key_of(url), {})
            if record.get("file"):
                continue
            if url in skipped and record.get("skipped") != skipped[url]:
                self._record_page(CrawledPage(url=url, depth=depth, reading=Reading(url=url), skipped=skipped[url]))
            elif url not in skipped and key_of(url) in self._ids_by_address:
                # Its page was saved through a redirect from another URL.
                self._records.pop(key_of(url), None)
        self.put_in_order(depths)

    def _record_page(self, page: CrawledPage, file: str | None = None) -> dict[str, Any]:
        return self._record(
            page.url,
            page.reading,
            file,
            final_id=key_of(page.address or page.url),
            depth=page.depth,
            skipped=page.skipped,
            duplicate_of=self._redactor.redact(page.duplicate_of),
        )

    def _free_name(self, page: CrawledPage) -> str:
        """A name that neither another page nor a file of the user's has."""
        key, stem = key_of(page.url), mirror_stem(self._redactor.redact(page.address))
        endings = itertools.chain(["", f"-{key[:8]}"], (f"-{key[:8]}-{number}" for number in itertools.count(2)))

        def is_free(name: str) -> bool:
            owner = self._ids_by_file.get(name.casefold())
            return owner == key if owner else not (self._path / name).exists()

        return next(filter(is_free, (f"{stem}{ending}.md" for ending in endings)))

    def _make_folder_inside(self, folder: Path) -> None:
        if not folder.resolve().is_relative_to(self._path.resolve()):
            raise StorageFailed(f"{folder} is behind a link that leaves {self._path}. Remove it, or change --out.")
        make_folder(folder)

    def _read_state(self, name: str) -> dict[str, Any]:
        """Empty if the file is missing or damaged, as it may be after a power cut."""
        try:
            state = json.loads((self._state / f"{name}.json").read_bytes())
        except (FileNotFoundError, ValueError):
            return {}
        return state if isinstance(state, dict) else {}

    def _write_state(self, name: str, state: dict[str, Any]) -> None:
        self._make_folder_inside(self._state)
        self._replace(self._state / f"{name}.json", json.dumps(self._redactor.redact(state)))
