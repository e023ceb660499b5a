"""Loads and saves flows: one YAML file each, in the caller's folder."""

import itertools
import re
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from tabyard.core.storage.private_files import remedy, write_atomically
from tabyard.errors import NotFound, StorageFailed
from tabyard.features.flows.flow_format import FLOW_NAME, VERSION, Flow
from tabyard.features.flows.yaml_files import YamlDocument

MAX_FLOWS = 200
_INLINE_KEYS = ("element", "to", "expect")


@dataclass(frozen=True)
class FlowFile:
    flow: Flow
    path: Path
    # The line on which each step begins.
    step_lines: list[int]
    # The line of the key `code`. The script's first line is the next.
    code_line: int = 0


class _Inline(dict[str, Any]):
    """A mapping that is written on one line."""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def represent_str(self, data: str) -> yaml.ScalarNode:
        """Puts unprintable text in double quotes, the only style that carries every character."""
        return self.represent_scalar("tag:yaml.org,2002:str", data, None if data.isprintable() else '"')


_Dumper.add_representer(str, _Dumper.represent_str)
_Dumper.add_representer(_Inline, lambda dumper, data: dumper.represent_mapping("tag:yaml.org,2002:map", data, True))


def _to_yaml(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=1000)


def one_line(mapping: dict[str, Any]) -> str:
    return _to_yaml(_Inline(mapping)).strip()


def path_for_name(folder: Path, name: str) -> Path | None:
    return folder / f"{name}.yaml" if re.fullmatch(FLOW_NAME, name) else None


def saved_names(folder: Path) -> list[str]:
    return sorted(path.stem for path in folder.glob("*.yaml") if path_for_name(folder, path.stem))


def find_file(folder: Path, given: str) -> Path:
    """The file that `given` means: a saved flow's name, or else a path."""
    saved = path_for_name(folder, given)
    path = Path(given).expanduser()
    if saved and saved.is_file():
        return saved
    if not path.is_file():
        known = ", ".join(saved_names(folder)[:30]) or "none yet; save_flow makes them"
        raise NotFound(f"there is no flow or file {given[:200]!r}. The saved flows are: {known}.")
    return path


def load(path: Path) -> FlowFile:
    document = YamlDocument(path, VERSION)
    flow = document.read(Flow)
    for number, step in enumerate(flow.steps):
        if unknown := step.variables() - flow.variables.keys():
            raise document.fault(("steps", number), f"{{{{{min(unknown)}}}}} is not under `variables`. Add it there")
    step_lines = [document.line(("steps", number)) for number in range(len(flow.steps))]
    return FlowFile(flow, path, step_lines, document.line(("code",)))


def save(flow: Flow, path: Path) -> None:
    """Writes a flow. The file that it replaces is kept as a backup, since a person may have edited it."""
    data: dict[str, Any] = {"version": VERSION} | flow.model_dump(exclude_defaults=True, by_alias=True)
    if "variables" in data:
        data["variables"] = {name: _Inline(fields) for name, fields in data["variables"].items()}
    for step, written in zip(flow.steps, data.get("steps", []), strict=True):
        if step.do in ("type", "fill"):
            written["value"] = step.value
        written.update({key: _Inline(value) for key, value in written.items() if key in _INLINE_KEYS})
    code = data.pop("code", "")
    text = _to_yaml(data) + (_code_entry(code) if code else "")
    try:
        if path.exists():
            _back_up(path)
        write_atomically(path, text.encode(errors="replace"))
    except OSError as error:
        raise StorageFailed(f"cannot write {path}: {error.strerror}. {remedy(error)}, or change --flows.") from None


def _code_entry(code: str) -> str:
    """The script as a block, if that reads back the same. PyYAML writes no block with a tab or a trailing space."""
    block = "code: |\n" + textwrap.indent(code, "  ", lambda line: line != "\n")
    with suppress(yaml.YAMLError):
        if yaml.safe_load(block) == {"code": code}:
            return block
    return _to_yaml({"code": code})


def backup_names(file_name: str, taken: Iterable[str]) -> Iterator[str]:
    """Unused names for a flow's older backups. The latest backup is `.old`; before it came `.old.1`, `.old.2`, ..."""
    start = f"{file_name}.old."
    endings = (name.removeprefix(start) for name in taken if name.startswith(start))
    highest = max((int(ending) for ending in endings if ending.isdecimal()), default=0)
    return (f"{start}{number}" for number in itertools.count(highest + 1))


def _back_up(path: Path) -> None:
    latest = path.with_name(f"{path.name}.old")
    content = path.read_bytes()
    if latest.exists() and latest.read_bytes() != content:
        taken = (each.name for each in path.parent.iterdir())
        latest.rename(path.with_name(next(backup_names(path.name, taken))))
    write_atomically(latest, content)
