"""Every setting as a flag."""

import functools
from collections.abc import Callable, Collection
from typing import Any, Literal, get_args, get_origin

import click

from tabyard.settings import Settings, default_config_path, load_settings


def setting_flags(without: Collection[str] = (), hidden: bool = False) -> list[click.Option]:
    """Values stay text here, so that flags, variables and the file are all checked in one place."""
    flags = [
        click.Option(
            ["--config"], metavar="FILE", hidden=hidden, help=f"Settings file, in place of {default_config_path()}."
        )
    ]
    for name, field in Settings.model_fields.items():
        if name in without:
            continue
        flag, kind = "--" + name.replace("_", "-"), field.annotation
        shown = (
            ""
            if field.default is None or field.default_factory or field.default is False
            else f"  [default: {field.default}]"
        )
        options: dict[str, Any] = {"default": None, "hidden": hidden, "help": f"{field.description}{shown}"}
        if kind is bool:
            flags.append(click.Option([f"{flag}/--no-{flag[2:]}"], **options))
        else:
            metavar = "|".join(get_args(kind)) if get_origin(kind) is Literal else name.rpartition("_")[2].upper()
            flags.append(click.Option([flag], metavar=metavar, **options))
    return flags


def with_settings(function: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags to a command, which gets them as its first argument."""
    flags = setting_flags()

    @functools.wraps(function)
    def command(**values: Any) -> None:
        given = {flag.name: values.pop(flag.name) for flag in flags if flag.name}
        function(load_settings(**given), **values)

    command.__dict__["__click_params__"] = [*reversed(flags), *function.__dict__.get("__click_params__", [])]
    return command
