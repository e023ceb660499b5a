"""Every setting as a flag."""

import functools
import sys
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import click

from tabyard.core.call_context import LOCAL_CALLER
from tabyard.core.settings import Settings, default_config_path, load_settings
from tabyard.core.storage.data_folder import restrict_data_folder

_T = TypeVar("_T")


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
        default = ",".join(field.default) if isinstance(field.default, tuple) else field.default
        shown = (
            "" if default in (None, "", {}) or field.default_factory or default is False else f"  [default: {default}]"
        )
        options: dict[str, Any] = {"default": None, "hidden": hidden, "help": f"{field.description}{shown}"}
        if kind is bool:
            flags.append(click.Option([f"{flag}/--no-{flag[2:]}"], **options))
        else:
            metavar = "|".join(get_args(kind)) if get_origin(kind) is Literal else name.rpartition("_")[2].upper()
            flags.append(click.Option([flag], metavar=metavar, **options))
    return flags


def with_settings(function: Callable[..., _T], hidden: bool = False) -> Callable[..., _T]:
    """Adds the flags to a command, which gets them as its first argument."""
    flags = setting_flags(hidden=hidden)

    @functools.wraps(function)
    def command(**values: Any) -> _T:
        given = {flag.name: values.pop(flag.name) for flag in flags if flag.name}
        settings = load_settings(**given)
        restrict_data_folder(settings.data_dir)
        return function(settings, **values)

    command.__dict__["__click_params__"] = [*reversed(flags), *function.__dict__.get("__click_params__", [])]
    return command


def with_hidden_settings(function: Callable[..., _T]) -> Callable[..., _T]:
    """For a command whose own options would be lost among the flags."""
    return with_settings(function, hidden=True)


def pairs_of(words: Iterable[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for name, equals, value in (word.partition("=") for word in words):
        if not equals or name in pairs:
            raise click.UsageError(f"give each variable once, as --var NAME=VALUE; {name[:40]!r} is not.")
        pairs[name] = value
    return pairs


variable_option = click.option(
    "--var",
    "variables",
    multiple=True,
    metavar="NAME=VALUE",
    callback=lambda _context, _option, words: pairs_of(words),
    help="A variable's value; repeat it for each.",
)
caller_option = click.option("--caller", default=LOCAL_CALLER, help="For this OAuth caller, as ISSUER#SUBJECT.")


def absolute_browser(browser: str) -> str:
    """A bare name is left for the search of PATH."""
    return browser if Path(browser).name == browser else str(Path(browser).expanduser().absolute())


def server_command(settings: Settings) -> list[str]:
    """Starts `tabyard serve` from any directory, with the setting flags that the running command was given."""
    given = click.get_current_context().params
    # With -P, a file in the client's working directory cannot pass for a module.
    command = [sys.executable, "-P", "-m", "tabyard", "serve"]
    if given["config"]:
        command += ["--config", str(Path(given["config"]).expanduser().absolute())]
    command += ["--no-http"] * settings.http
    for name in Settings.model_fields:
        if name == "http":
            continue
        flag, value, checked = name.replace("_", "-"), given[name], getattr(settings, name)
        if isinstance(value, bool):
            command.append(f"--{flag}" if value else f"--no-{flag}")
        elif isinstance(checked, Path) and value is not None:
            command += [f"--{flag}", str(checked)]
        elif value is not None:
            command += [f"--{flag}", absolute_browser(value) if name == "browser" else value]
    return command
