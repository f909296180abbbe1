"""Writes docs/reference.md from the commands' own help. `python -m tests.reference`"""

from pathlib import Path

import click

from tweetlake.cli.main import tweetlake

PATH = Path(__file__).parent.parent / "docs/reference.md"
SHARED = {"--lake", "--format", "-o", "--exact", "--limit", "--as-of", "--tz", "-h"}


def commands(group=tweetlake, parent=None):
    context = click.Context(group, parent, group.name if parent else "tweetlake", **group.context_settings)
    for name, command in group.commands.items():
        yield from (
            commands(command, context) if isinstance(command, click.Group) else [click.Context(command, context, name)]
        )


def reference():
    parts = [
        "# Command reference\n\n`make reference` writes this page from `--help`. "
        "[Commands](commands.md) explains the shared options, and gives each result's columns.\n"
    ]
    for context in commands():
        command = context.command
        usage = " ".join([context.command_path, *command.collect_usage_pieces(context)[1:]])
        about = " ".join(command.help.partition("\b")[0].split())
        options = [option for option in command.params if isinstance(option, click.Option)]
        own = [option.get_help_record(context) for option in options if option.opts[0] not in SHARED]
        shared = ", ".join(f"`{option.opts[0]}`" for option in options if option.opts[0] in SHARED)
        parts.append(f"## {context.command_path.removeprefix('tweetlake ')}\n\n`{usage}`\n\n{about}\n")
        parts.append("".join(f"- `{flag}`: {text}\n" for flag, text in own) + f"- Shared: {shared}\n")
    return "\n".join(parts)


if __name__ == "__main__":
    PATH.write_text(reference())
