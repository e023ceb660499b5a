"""`tabyard settings`: the list of all settings."""

import click

from tabyard.core.settings import default_config_path
from tabyard.core.settings.definitions import TOPICS
from tabyard.interfaces.cli.output import CommandOutput
from tabyard.interfaces.cli.setting_flags import setting_flag


@click.command()
@click.pass_context
def settings(context: click.Context) -> CommandOutput:
    """List every setting, with its flag and its default."""
    formatter = context.make_formatter()
    formatter.write_text(
        "Give a setting as a flag (--max-tabs 5), as a variable (TABYARD_MAX_TABS=5), or in the settings file "
        f"(max_tabs = 5). That file is {default_config_path()}, or the one that --config FILE names."
    )
    for topic in TOPICS:
        with formatter.section(str(topic.__doc__).removesuffix(".")):
            records = [setting_flag(name).get_help_record(context) for name in topic.model_fields]
            formatter.write_dl(list(filter(None, records)))
    return CommandOutput(formatter.getvalue())
