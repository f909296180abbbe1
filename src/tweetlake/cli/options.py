"""Options that many commands share, and what they lead to: a lake, a selection, and a place for the result."""

import functools
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tweetlake.cli.completion import Suggesting
from tweetlake.errors import QueryError, UsageError

if TYPE_CHECKING:
    import pyarrow as pa

    from tweetlake.api.lake import Lake
    from tweetlake.api.selection import Selection

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
SHOWN_ROWS = 20

lake_option = click.option(
    "--lake",
    metavar="PATH",
    type=click.Path(),
    help="The lake's folder, or s3://bucket/prefix. Default: $TWEETLAKE_LAKE, else ./lake.",
)


ENGINE: list[Decorator] = [
    click.option("--engine", metavar="NAME", help="local (the default) or spark."),
    click.option("--master", metavar="URL", help="Spark's master, such as spark://host:7077."),
]


def say(message: str) -> None:
    """Writes to standard error. A message may quote a post or a file name, so controls are spelled out."""
    click.echo("".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in message), err=True)


def confirm(question: str) -> None:
    try:
        click.confirm(question, abort=True, err=True)
    except click.Abort:
        if sys.stdin.isatty():
            raise
        raise UsageError("Nothing was changed. To go on without being asked, add --yes.") from None


def lake_named(path: str | None) -> "Lake":
    from tweetlake.api.lake import Lake

    return Lake(path or click.get_current_context().find_root().params.get("lake"))


class Call:
    """The shared options of one command."""

    def __init__(self, options: dict[str, Any]) -> None:
        self.lake = lake_named(options.pop("lake"))
        output = options.pop("output")
        self.output: Path | None = None if output in (None, "-") else Path(output)
        self.requested_format: str | None = options.pop("format_name")
        self.exact: bool = options.pop("exact")
        self.limit: int | None = options.pop("limit", None)
        self.as_of: int | None = options.pop("as_of", None)
        self.tz: str | None = options.pop("tz", None)
        self.query = " ".join(options.pop("query", ()))
        self._caption: Callable[[], str] = str

    @functools.cached_property
    def format(self) -> str:
        return self.check_format()

    def check_format(self) -> str:
        from tweetlake.output.formats import TABLE_FORMATS, format_for

        return format_for(self.output, self.requested_format, TABLE_FORMATS, default="table")

    @property
    def is_preview(self) -> bool:
        """Whether only the first rows of a long result are shown."""
        return self.format == "table" and self.limit is None and self.output is None

    def select(self, title: str = "Posts") -> "Selection":
        try:
            selection = self.lake.select(self.query, as_of=self.as_of, tz=self.tz)
        except QueryError as error:
            if error.position is not None and len(self.query) < 200:
                raise QueryError(f"{error}\n  {self.query}\n  {' ' * error.position}^") from None
            raise
        understood = str(selection) or "all posts"
        if sys.stderr.isatty():
            say(f"{understood[:500]}: {len(selection):,} post{'' if len(selection) == 1 else 's'}")
        self._caption = lambda: (
            f"{title}: {understood}\n{len(selection):,} posts as of load {selection.last_load}. "
            f"Times in {self.tz or 'UTC'}."
        )
        return selection

    def show(self, rows: "pa.Table | pa.RecordBatchReader", total: int | None = None) -> None:
        """`total` is the length of the whole result, if `rows` is only its start."""
        from tweetlake.output.formats import CHART_FORMATS, write
        from tweetlake.runtime.streams import start_of

        if self.is_preview:
            rows, length = start_of(rows, SHOWN_ROWS)
            total = total or length
        to_terminal = self.output is None and sys.stdout.isatty()
        width = (os.get_terminal_size(sys.stdout.fileno()).columns or 80) if to_terminal else None
        caption = self._caption() if self.format in CHART_FORMATS else ""
        write(rows, self.output, self.format, exact=self.exact, caption=caption, width=width)
        if self.is_preview and total and total > SHOWN_ROWS:
            click.echo(f"The first {SHOWN_ROWS} of {total:,} rows. For more, add --limit N or choose a --format.")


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


_OUTPUT: list[Decorator] = [
    lake_option,
    click.option(
        "--format",
        "format_name",
        type=Suggesting("table json jsonl csv parquet xlsx"),
        metavar="NAME",
        help="table, json, jsonl, csv, parquet or xlsx; for counts also png, svg or pdf.",
    ),
    click.option(
        "-o", "--output", type=click.Path(), metavar="FILE", help="Write to FILE; its suffix tells the format."
    ),
    click.option("--exact", is_flag=True, help="In CSV, put no ' before text that a spreadsheet would run."),
]
_limit = click.option("--limit", type=click.IntRange(min=0), metavar="N", help="Give at most N rows.")
_as_of = click.option("--as-of", type=int, metavar="N", help="Answer from the lake as it was after load N.")
_QUERY: list[Decorator] = [
    click.argument("query", nargs=-1),
    click.option("--tz", metavar="ZONE", help="The time zone of dates and periods, such as Europe/Amsterdam."),
]


def command(
    *own: Decorator, asks: bool = True, query: bool = False, cuts: bool = True, own_formats: bool = False
) -> Callable[[Callable[..., None]], click.Command]:
    """Makes a command of a function that takes a `Call` and then its own options.

    Without `cuts` it has no `--limit`, which could be taken to limit its work.
    """
    shared = [*(_QUERY if query else []), *([_limit] if asks and cuts else []), *([_as_of] if asks else []), *_OUTPUT]

    def decorate(function: Callable[..., None]) -> click.Command:
        @functools.wraps(function)
        def invoke(**options: Any) -> None:
            call = Call(options)
            # A wrong format is found before anything changes.
            if not own_formats:
                call.check_format()
            function(call, **options)

        decorated: Callable[..., Any] = invoke
        for decorator in reversed([*own, *shared]):
            decorated = decorator(decorated)
        return click.command(cls=_QueryCommand if query else click.Command)(decorated)

    return decorate
