"""The command `tweetlake`: its errors and exit status."""

import os
import sys
import warnings
from typing import Any

import click

from tweetlake.api.commands import COMMANDS
from tweetlake.api.options import LAKE

# Importing these registers their presenters.
from tweetlake.cli import demo, enriching, graphs, links, loading, maintenance, questions, serve  # noqa: F401
from tweetlake.cli.building import build, parameter
from tweetlake.cli.call import say
from tweetlake.errors import LoadWarning, RevisedWarning, TweetlakeError, UsageError, check_choice
from tweetlake.model.version import VERSION
from tweetlake.runtime.startup import tune_process

_GROUPS = {
    "links": "Find where links led, whether they live, and whether they were archived.",
    "index": "Add, list, drop and scan indexes of your own.",
}


class _Declared(click.Group):
    """The declared commands under one name. Each is built only when it is asked for."""

    def list_commands(self, context: click.Context) -> list[str]:
        if self.name in _GROUPS:
            return sorted(name.split()[1] for name in COMMANDS if name.startswith(f"{self.name} "))
        return list(dict.fromkeys(name.split()[0] for name in COMMANDS))

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        whole_name = f"{self.name} {name}" if self.name in _GROUPS else name
        if whole_name in _GROUPS:
            return _Declared(name, help=_GROUPS[name])
        return build(COMMANDS[whole_name]) if whole_name in COMMANDS else None

    def resolve_command(self, context: click.Context, arguments: list[str]) -> Any:
        if not context.resilient_parsing and not arguments[0].startswith("-"):
            check_choice("command", arguments[0], self.list_commands(context))
        return super().resolve_command(context, arguments)


class _Tweetlake(_Declared):
    def invoke(self, context: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("always", LoadWarning)
            warnings.simplefilter("once", RevisedWarning)
            warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
            try:
                return super().invoke(context)
            except TweetlakeError as error:
                say(f"Error: {error}")
                context.exit(2 if isinstance(error, UsageError) else 1)
            except BrokenPipeError:
                # The reader, such as `head`, has all that it wanted.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                context.exit(0)
            except OSError as error:
                say(f"Error: {error}.")
                context.exit(1)


@click.group(
    cls=_Tweetlake,
    params=[parameter(LAKE)],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(VERSION)
def tweetlake(lake: str | None) -> None:
    """Keep collections of tweets safe, and answer questions about them at once.

    \b
    Start with:  tweetlake demo
    """


def run() -> None:
    tune_process()
    try:
        tweetlake(prog_name="tweetlake")
    except SystemExit as done:
        # Everything is written by now, and taking the interpreter apart would add a tenth to a short command.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(done.code if isinstance(done.code, int) else 1)
