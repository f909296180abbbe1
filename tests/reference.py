"""Writes docs/reference.md from the commands' declarations. `python -m tests.reference`"""

from pathlib import Path

import click

from tweetlake.api.commands import COMMANDS
from tweetlake.api.options import CLI, HTTP
from tweetlake.cli.building import build

PATH = Path(__file__).parent.parent / "docs/reference.md"
SHARED = {"--lake", "--format", "-o", "--exact", "--limit", "--as-of", "--tz"}


def section(command):
    built = build(command)
    context = click.Context(built)
    usage = " ".join(["tweetlake", command.name, *built.collect_usage_pieces(context)[1:]])
    lines = [f"## {command.name}", "", f"`{usage}`", "", " ".join(command.about.split()), ""]
    options = [option for option in built.params if isinstance(option, click.Option)]
    for option in (option for option in options if option.opts[0] not in SHARED):
        flag, text = option.get_help_record(context)
        declared = command.offered(CLI)[option.name]
        if (declared.least, declared.above, declared.most) != (None, None, None):
            text += f" Takes {declared.wanted}."
        if command.served and option.name not in command.offered(HTTP):
            text += " Not over HTTP."
        lines.append(f"- `{flag}`: {text}")
    shared = ", ".join(f"`{option.opts[0]}`" for option in options if option.opts[0] in SHARED)
    doors = [f"`{owner.capitalize()}.{command.method}`" for owner in command.on]
    doors += [f"`/api/{command.name.replace(' ', '/')}`"] if command.served else []
    return "\n".join([*lines, f"- Shared: {shared}", *([f"- Also: {', '.join(doors)}"] if doors else []), ""])


def reference():
    head = (
        "# Command reference\n\n`make reference` writes this page from the commands' declarations. "
        "[Commands](commands.md) explains the shared options, and gives each result's columns.\n"
    )
    return "\n".join([head, *map(section, COMMANDS.values())])


if __name__ == "__main__":
    PATH.write_text(reference())
