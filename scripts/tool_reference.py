"""Writes docs/reference/tools.md from the tools, settings and errors themselves. With --check, fails if it is stale."""

import inspect
import json
import re
import sys
from pathlib import Path

import tabyard.tools  # noqa: F401 (registers them)
from tabyard import errors
from tabyard.core.settings import TOOL_SETS
from tabyard.core.settings.definitions import TOPICS
from tabyard.runtime.dispatch.tool_registry import TOOLS, Effect

PAGE = Path(__file__).parents[1] / "docs/reference/tools.md"
OPENING = """# Tools, errors and settings

`make docs` generates this page from the source. Every tool also takes `session` (default `"default"`).
A tool has the same arguments in each interface:

| Interface | Example |
| --- | --- |
| MCP | `snapshot {"find": "Password", "max_tokens": 500}` |
| Command line | `tabyard snapshot --find Password --max-tokens 500` |
| Python | `await yard.snapshot(find="Password", max_tokens=500)` |

The MCP server offers the `core` set, and `--tools` chooses others. After the tools come [errors](#errors) and
[settings](#settings)."""
EFFECTS = {
    Effect.READS: "Read-only.",
    Effect.LOCAL: "Changes the session, and nothing on a site.",
    Effect.WRITES: "May change things on a site.",
}
LIMITS = {"maxLength": "up to {:,} characters", "minimum": "from {:,}", "maximum": "up to {:,}", "pattern": "`{}`"}


def table(headers, rows):
    lines = [headers, ["---"] * len(headers), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def tool_section(tool):
    rows = []
    for parameter in (each for each in tool.parameters if each.name != "session"):
        schema = tool.schema["properties"][parameter.name]
        kind = ", ".join(f"`{choice}`" for choice in schema.get("enum", ())) or schema.get("type", "any JSON")
        notes = [
            schema.get("description"),
            *(text.format(schema[key]) for key, text in LIMITS.items() if key in schema),
        ]
        default = "required" if parameter.default is parameter.empty else f"`{json.dumps(parameter.default)}`"
        rows.append([f"`{parameter.name}`", kind, default, "; ".join(filter(None, notes))])
    returns = inspect.signature(tool.run).return_annotation.__name__.replace("Found", "list[FoundElement]")
    # The notation for a page's link would be drawn as a link.
    description = re.sub(r"\[\w+\]\(e\d+\)", r"`\g<0>`", tool.description)
    description, _, example = description.partition(" Example:")
    effect = "It only reads, unless it is asked for all pages." if tool.acts_if else EFFECTS[tool.effect]
    about = f"{description} {effect} In Python it returns `{returns}`."
    if not tool.is_listed:
        about += " It is for scripts and programs, and is not in the list that MCP sends."
    if example:
        about += f"\n\n```python{example}\n```"
    return f"### `{tool.name}`\n\n{about}\n\n{table(['Argument', 'Type', 'Default', 'Notes'], rows)}"


def error_row(kind):
    # A line break would end the table.
    return [f"`{kind.code}`", f"`{kind.__name__}`", " ".join(kind.__doc__.split())]


def setting_row(name, field):
    default = "" if field.default in (None, (), {}) or field.default_factory else f"`{json.dumps(field.default)}`"
    return [f"`{name}`", default, field.description]


def settings_section(topic):
    rows = [setting_row(name, field) for name, field in topic.model_fields.items()]
    return f"### {topic.__doc__.rstrip('.')}\n\n{table(['Setting', 'Default', 'Meaning'], rows)}"


def render():
    parts = [OPENING]
    for tool_set in TOOL_SETS:
        parts += [f"## The `{tool_set}` set", *(tool_section(t) for t in TOOLS.values() if t.tool_set == tool_set)]
    kinds = [kind for kind in vars(errors).values() if inspect.isclass(kind) and issubclass(kind, Exception)]
    parts += [
        "## Errors",
        table(["Code", "In `tabyard.errors`", "Meaning"], [error_row(kind) for kind in kinds]),
        "## Settings",
        "[Settings](../operating/settings.md) says how to give these as flags, as variables or in a file.",
        *(settings_section(topic) for topic in TOPICS),
    ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    if "--check" not in sys.argv:
        PAGE.write_text(render(), encoding="utf-8")
    elif not PAGE.exists() or PAGE.read_text(encoding="utf-8") != render():
        sys.exit(f"{PAGE} is stale. Run `make docs`.")
