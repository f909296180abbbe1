"""From a command's declaration to a click command."""

import os
import re
from typing import Any

import click

from tweetlake.api.options import CLI, EXACT, LAKE, TABLE_FORMATS, Command, Option, path
from tweetlake.cli.call import PRESENTERS, Call
from tweetlake.cli.completion import Completed

_OUTPUT = (
    Option(
        "format",
        str,
        "table, json, jsonl, csv, parquet or xlsx; for counts also png, svg or pdf.",
        "NAME",
        choices=("table", *TABLE_FORMATS),
    ),
    path("output", "Write to FILE; its suffix tells the format."),
    EXACT,
)
_WITHOUT_A_TABLE = ("demo", "serve")


def build(command: Command) -> click.Command:
    declared = command.offered(CLI)
    shared = (LAKE,) if command.name in _WITHOUT_A_TABLE else (LAKE, *_OUTPUT)

    def run(**given: Any) -> None:
        if "query" in given:
            given["query"] = " ".join(given["query"])
        command.check(given)
        call = Call(command, given)
        # A wrong format is found before anything changes. A command that writes its file itself has other formats.
        if command.name not in _WITHOUT_A_TABLE and not any(option.name == "output" for option in command.options):
            call.check_format()
        if presenter := PRESENTERS.get(command.name):
            presenter(call)
        else:
            call.show(call.ask(streaming=True))

    examples = "\n          ".join(f"tweetlake {line}" for line in command.example.splitlines())
    return (_QueryCommand if "query" in declared else click.Command)(
        command.name.split()[-1],
        callback=run,
        params=[parameter(option, len(command.on) > 1) for option in (*declared.values(), *shared)],
        help=f"{command.about}\n\n\b\nExample:  {examples}" if examples else command.about,
    )


def parameter(option: Option, has_two_methods: bool = False) -> click.Parameter:
    is_required = option.required and not (has_two_methods and option.only)
    if option.positional:
        takes_many = option.name == "query" or option.type is list
        return click.Argument(
            [option.name], is_required, type=_click_type(option), nargs=-1 if takes_many else 1, metavar=option.metavar
        )
    flags = ["-o", option.flag] if option.name == "output" else [option.flag]
    if option.type is bool:
        flags = flags if option.default is False else [f"{option.flag}/--no-{option.flag[2:]}"]
        return click.Option([*flags, option.name], is_flag=True, default=option.default, help=option.help)
    has_default = option.default not in (None, "", ())
    return click.Option(
        [*flags, option.name],
        type=_click_type(option),
        multiple=option.type is list,
        default=option.default,
        metavar=option.metavar,
        help=f"{option.help} Default: {option.default}." if has_default else option.help,
    )


def _click_type(option: Option) -> Any:
    """Bounds and choices are left to `Command.check`, so that every door gives the same message."""
    if option.type in (int, float):
        return option.type
    return click.Path(readable=False) if option.type is os.PathLike or option.name == "sources" else Completed(option)


class _QueryCommand(click.Command):
    """Lets a query start with `-`: anything with one dash that is not exactly an option is part of the query."""

    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        if context.resilient_parsing:
            # A shell is asking what could come next.
            return super().parse_args(context, arguments)
        options = {name: option for option in self.get_params(context) for name in option.opts if name[0] == "-"}
        flags: list[str] = []
        words: list[str] = []
        remaining = iter(arguments)
        for argument in remaining:
            if argument == "--":
                words += remaining
            elif argument in options or re.match(r"--[a-z]", argument):
                flags.append(argument)
                if argument in options and not getattr(options[argument], "is_flag", False):
                    if (value := next(remaining, None)) is None:
                        raise click.BadOptionUsage(argument, f"Option '{argument}' requires an argument.", context)
                    flags.append(value)
            else:
                words.append(argument)
        return super().parse_args(context, [*flags, "--", *words])
