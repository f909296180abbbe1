"""One run of a command: its lake and selection, its messages, and the place for its result."""

import functools
import os
import sys
from collections.abc import Callable
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tweetlake.api.options import PYTHON, Command
from tweetlake.errors import QueryError, UsageError

if TYPE_CHECKING:
    import pyarrow as pa

    from tweetlake.api.lake import Lake
    from tweetlake.api.selection import Selection

SHOWN_ROWS = 20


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
    def __init__(self, command: Command, given: dict[str, Any]) -> None:
        self.command, self.lake_name = command, given.pop("lake")
        output = given.pop("output", None)
        self.output: Path | None = None if output in (None, "-") else Path(output)
        self.requested_format: str | None = given.pop("format", None)
        self.exact: bool = given.pop("exact", False)
        # The command's declared options, under their Python names.
        self.options = given
        self.title = "Posts"
        self._selection: Selection | None = None
        self._caption: Callable[[], str] = str

    @functools.cached_property
    def lake(self) -> "Lake":
        return lake_named(self.lake_name)

    def ask(self, streaming: bool = False, on: str | None = None, **changed: Any) -> Any:
        """Calls the command's method with the user's options, or the `changed` ones in their place."""
        on = on or self.command.on[0]
        names = [name for name, option in self.command.offered(PYTHON).items() if option.only in (None, on)]
        options = {name: value for name, value in (self.options | changed).items() if name in names}
        if on == "selection":
            options = {name: value for name, value in options.items() if name not in ("query", "as_of", "tz")}
        method = attrgetter((streaming and self.command.stream) or self.command.method)
        return method(self.select() if on == "selection" else self.lake)(**options)

    @functools.cached_property
    def format(self) -> str:
        return self.check_format()

    def check_format(self) -> str:
        from tweetlake.output.formats import TABLE_FORMATS, format_for

        return format_for(self.output, self.requested_format, TABLE_FORMATS, default="table")

    @property
    def is_preview(self) -> bool:
        """Whether only the first rows of a long result are shown."""
        return self.format == "table" and self.options.get("limit") is None and self.output is None

    def select(self) -> "Selection":
        """The query's posts. A terminal is told the first time how the query was understood."""
        if self._selection is not None:
            return self._selection
        query, tz = self.options["query"], self.options["tz"]
        try:
            selection = self.lake.select(query, as_of=self.options.get("as_of"), tz=tz)
        except QueryError as error:
            if error.position is not None and len(query) < 200:
                raise QueryError(f"{error}\n  {query}\n  {' ' * error.position}^") from None
            raise
        understood = str(selection) or "all posts"
        if sys.stderr.isatty():
            say(f"{understood[:500]}: {len(selection):,} post{'' if len(selection) == 1 else 's'}")
        self._caption = lambda: (
            f"{self.title}: {understood}\n{len(selection):,} posts {selection.step_in_words}. Times in {tz or 'UTC'}."
        )
        self._selection = selection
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

    def show_without(self, table: "pa.Table", *columns: str) -> None:
        """Leaves the columns out of a table for people to read. Other formats keep them."""
        self.show(table.drop_columns(columns) if self.format == "table" else table)


Presenter = Callable[[Call], None]
# For each command that does more than show its method's table: what runs it.
PRESENTERS: dict[str, Presenter] = {}


def presents(*names: str) -> Callable[[Presenter], Presenter]:
    def register(presenter: Presenter) -> Presenter:
        PRESENTERS.update(dict.fromkeys(names, presenter))
        return presenter

    return register
