"""The YAML file of eval tasks. Each task has a check, so that the agent's own report counts for nothing."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from tabyard.features.flows.yaml_files import YamlDocument

VERSION = 1


class _TaskModel(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    def _needs_one(self, *keys: str) -> None:
        if sum(bool(getattr(self, key)) for key in keys) != 1:
            raise ValueError(f"give exactly one of {', '.join(keys)}")


class Check(_TaskModel):
    """A program that must exit with 0, an address that must answer, or a script that must be true in the page."""

    command: list[str] = []
    url: str = ""
    script: str = ""
    # What the program must print, or the address answer.
    contains: str = ""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        self._needs_one("command", "url", "script")
        if self.url and not self.url.startswith(("http://", "https://")):
            raise ValueError("url must begin with http:// or https://")
        return self


class EvalTask(_TaskModel):
    name: str
    url: str = ""
    # A program to run first, such as one that resets a database.
    setup: list[str] = []
    # Runs in the page once it is open, and gives the sentence for `act`.
    instruction_script: str = ""
    act: list[str] | str = []
    goal: str = ""
    flow: str = ""
    variables: dict[str, str] = {}
    max_steps: Annotated[int, Field(ge=1, le=200)] = 20
    check: Check

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        self._needs_one("act", "goal", "flow", "instruction_script")
        if not self.url and not self.flow:
            raise ValueError("`url` is missing")
        return self


class _File(_TaskModel):
    version: int
    tasks: Annotated[list[EvalTask], Field(min_length=1)]


def load_tasks(path: Path) -> list[EvalTask]:
    document = YamlDocument(path, VERSION)
    tasks, seen = document.read(_File).tasks, set[str]()
    for number, task in enumerate(tasks):
        if task.name in seen:
            raise document.fault(("tasks", number), "an earlier task has this name. Rename one")
        seen.add(task.name)
    return tasks
