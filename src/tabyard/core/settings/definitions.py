"""The `Settings` class, which joins all topics, and the values that follow from several settings."""

import hashlib
from pathlib import Path
from typing import Self

from pydantic import BaseModel, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from tabyard.core.call_context import LOCAL_CALLER
from tabyard.core.settings import topics

MIB = 2**20


class Settings(
    # Pydantic lists the fields of the last base first.
    topics.CommandLineSettings,
    topics.ClusterSettings,
    topics.HttpSettings,
    topics.OversightSettings,
    topics.CredentialSettings,
    topics.NetworkSettings,
    topics.OperationSettings,
    topics.LimitSettings,
    topics.PageSettings,
    topics.BatchSettings,
    topics.ModelSettings,
    topics.FeatureSettings,
    topics.RemoteBrowserSettings,
    topics.EngineSettings,
    BaseSettings,
):
    """All of Tabyard's settings, under flat names. `load_settings` makes one from flags, variables and the file."""

    model_config = SettingsConfigDict(
        env_prefix="TABYARD_",
        env_ignore_empty=True,
        extra="forbid",
        frozen=True,
        defer_build=False,
        validate_by_name=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
    )

    @model_validator(mode="after")
    def _endpoints_mean_remote(self) -> Self:
        """An endpoint selects the remote engine. A provider's key does not: it may be set for another program."""
        if "engine" not in self.model_fields_set and (self.cdp_url or self.kitesurf_worker_url):
            object.__setattr__(self, "engine", "remote")
            # It counts as chosen by the user, so that bulk reading does not take its own default.
            self.model_fields_set.add("engine")
        return self

    @model_validator(mode="after")
    def _imply_switches(self) -> Self:
        has_tasks = "tasks" in self.tools.split(",")
        implied = {"console": has_tasks, "browser_tasks": has_tasks, "engine": "user" if self.attach else None}
        for name, value in implied.items():
            if value and name not in self.model_fields_set:
                object.__setattr__(self, name, value)
        return self

    @property
    def downloads_dir(self) -> Path:
        return self.downloads or self.data_dir / "downloads"

    @property
    def uploads_dir(self) -> Path:
        return self.uploads or self.data_dir / "uploads"

    def downloads_of(self, caller: str) -> Path:
        return self.downloads_dir / _own_folder(caller)

    def flows_of(self, caller: str) -> Path:
        return (self.flows or self.data_dir / "flows") / _own_folder(caller)

    def uploads_of(self, caller: str) -> Path:
        """The caller's uploads folder. Another's is never inside the local caller's, who could upload from it."""
        return self.uploads_dir if caller == LOCAL_CALLER else self.data_dir / "sent" / _own_folder(caller)


TOPICS = [base for base in reversed(Settings.__bases__) if issubclass(base, BaseModel) and base.model_fields]


def _own_folder(caller: str) -> str:
    return "" if caller == LOCAL_CALLER else hashlib.sha256(caller.encode()).hexdigest()[:32]
