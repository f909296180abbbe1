"""The command `tweetlake`: its errors and exit status."""

import os
import sys
import warnings
from typing import Any

import click

from tweetlake.cli import changes, demo, enriching, graphs, indexes, keeping, links, questions, serve
from tweetlake.cli.options import lake_option, say
from tweetlake.errors import LoadWarning, TweetlakeError, UsageError
from tweetlake.runtime.startup import tune_process


class _Tweetlake(click.Group):
    def invoke(self, context: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("always", LoadWarning)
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

    def list_commands(self, context: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_Tweetlake, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@lake_option
@click.version_option(package_name="tweetlake")
def tweetlake(lake: str | None) -> None:
    """Keep collections of tweets safe, and answer questions about them at once.

    \b
    Start with:  tweetlake demo
    """


for _command in (
    demo.demo,
    *changes.COMMANDS,
    *questions.COMMANDS,
    *graphs.COMMANDS,
    *enriching.COMMANDS,
    *keeping.COMMANDS,
    links.links,
    indexes.index,
    serve.serve,
):
    tweetlake.add_command(_command)


def run() -> None:
    tune_process()
    try:
        tweetlake(prog_name="tweetlake")
    except SystemExit as done:
        # Everything is written by now, and taking the interpreter apart would add a tenth to a short command.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(done.code if isinstance(done.code, int) else 1)
