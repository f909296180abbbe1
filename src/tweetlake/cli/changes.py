"""The commands that write to a lake."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from tweetlake.cli.options import Call, command, say
from tweetlake.errors import UsageError

if TYPE_CHECKING:
    from tweetlake.changes.load import LoadStatus


@command(
    click.argument("collection"),
    click.argument("sources", nargs=-1, required=True, metavar="SOURCE...", type=click.Path(readable=False)),
    click.option("--workers", type=click.IntRange(min=1), metavar="N", help="Processes to use. Default: one a core."),
    asks=False,
)
def load(call: Call, collection: str, sources: Sequence[str], workers: int | None) -> None:
    """Bring the posts in files, folders or - (standard input) into COLLECTION.

    It commits as it goes. Run it again after an interruption, and it skips what is done.

    \b
    Example:  tweetlake load sandy tweets/*.jsonl.gz
    """
    call.check_format()
    was_there = call.lake.exists()
    with progress_bar() as progress:
        result = call.lake.load(collection, sources, workers=workers, progress=progress)
    if call.lake.exists() and not was_there:
        say(f"Created a lake at {call.lake.path}.")
    if skipped := sum(result["skipped"].to_pylist()):
        say(f"Skipped {skipped:,} records that an earlier load has read.")
    call.show(result.drop_columns(["skipped", "problem"]) if call.format == "table" else result)
    if result["problem"].null_count < len(result):
        click.get_current_context().exit(1)


@command(click.argument("collection"), click.option("--yes", is_flag=True, help="Do not ask first."), asks=False)
def undo(call: Call, collection: str, yes: bool) -> None:
    """Take back the latest load of COLLECTION."""
    call.check_format()
    number, posts = call.lake.undo(collection, dry_run=True).to_pylist()[0].values()
    if not yes:
        try:
            click.confirm(f"Take load {number} out of {collection}, with its {posts:,} posts?", abort=True, err=True)
        except click.Abort:
            if sys.stdin.isatty():
                raise
            raise UsageError("Nothing was undone. To undo without being asked, add --yes.") from None
    call.show(call.lake.undo(collection, load=number))


@command(asks=False)
def compact(call: Call) -> None:
    """Merge small files and fold marks in. No answer changes."""
    call.check_format()
    call.show(call.lake.compact())


@contextmanager
def progress_bar() -> "Iterator[Callable[[LoadStatus], None] | None]":
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False, refresh_per_second=4) as bar:
        task = bar.add_task("Loading", total=None)

        def update(status: "LoadStatus") -> None:
            description = "Waiting for another writer" if status.waiting else f"Loading: {status.records:,} records"
            bar.update(task, description=description, completed=status.bytes_read, total=status.bytes_in_all)

        yield update


COMMANDS = [load, undo, compact]
