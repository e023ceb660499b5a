"""Settings as command-line flags, and other options that several commands share."""

import sys
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click

from tabyard.core.call_context import LOCAL_CALLER
from tabyard.core.settings import Settings, default_config_path, load_settings
from tabyard.core.storage.data_folder import restrict_data_folder

SETTINGS_HINT = "Every setting is a flag here too; `tabyard settings` lists them."


def setting_flag(name: str, hidden: bool = False) -> click.Option:
    """The flag of one setting. Its value stays text, so that flags, variables and the file are checked in one place."""
    field = Settings.model_fields[name]
    flag = name.replace("_", "-")
    default = ",".join(field.default) if isinstance(field.default, tuple) else field.default
    description = field.description
    if default not in (None, "", {}) and default is not False and not field.default_factory:
        description = f"{description}  [default: {default}]"
    if field.annotation is bool:
        return click.Option([f"--{flag}/--no-{flag}"], default=None, hidden=hidden, help=description)
    is_choice = get_origin(field.annotation) is Literal
    metavar = "|".join(get_args(field.annotation)) if is_choice else name.rpartition("_")[2].upper()
    return click.Option([f"--{flag}"], metavar=metavar, default=None, hidden=hidden, help=description)


def setting_flags(without: Collection[str] = (), shown: Collection[str] = ()) -> list[click.Option]:
    """`--config` and the flags of all settings. A command's help lists only those that are `shown`."""
    description = f"Settings file, in place of {default_config_path()}."
    config = click.Option(["--config"], metavar="FILE", hidden="config" not in shown, help=description)
    return [config, *(setting_flag(name, name not in shown) for name in Settings.model_fields if name not in without)]


class SettingsCommand(click.Command):
    """A command that takes every setting as a flag. Its function gets the loaded `Settings` as its first argument."""

    def __init__(self, *args: Any, shown_settings: Collection[str] = (), **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.epilog = SETTINGS_HINT
        self._flags = setting_flags(shown=shown_settings)
        self.params += self._flags

    def invoke(self, ctx: click.Context) -> Any:
        assert self.callback
        values = dict(ctx.params)
        settings = load_settings(**{flag.name: values.pop(flag.name) for flag in self._flags if flag.name})
        restrict_data_folder(settings.data_dir)
        return ctx.invoke(self.callback, settings, **values)


def parse_variables(words: Iterable[str]) -> dict[str, str]:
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
    callback=lambda _context, _option, words: parse_variables(words),
    help="A variable's value; repeat it for each.",
)
caller_option = click.option("--caller", default=LOCAL_CALLER, help="For this OAuth caller, as ISSUER#SUBJECT.")


def absolute_browser(browser: str) -> str:
    """Makes a browser's path absolute. A bare name is left for the search of PATH."""
    return browser if Path(browser).name == browser else str(Path(browser).expanduser().absolute())


def server_command(settings: Settings) -> list[str]:
    """The command that starts `tabyard serve` from any directory, with the running command's setting flags."""
    given = click.get_current_context().params
    # With -P, a file in the client's working directory cannot pass for a module.
    command = [sys.executable, "-P", "-m", "tabyard", "serve"]
    if given["config"]:
        command += ["--config", str(Path(given["config"]).expanduser().absolute())]
    if settings.http:
        command.append("--no-http")
    for name in Settings.model_fields:
        if name == "http":
            continue
        flag = name.replace("_", "-")
        value, checked = given[name], getattr(settings, name)
        if isinstance(value, bool):
            command.append(f"--{flag}" if value else f"--no-{flag}")
        elif isinstance(checked, Path) and value is not None:
            command += [f"--{flag}", str(checked)]
        elif value is not None:
            command += [f"--{flag}", absolute_browser(value) if name == "browser" else value]
    return command
