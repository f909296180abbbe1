"""The commands that write to a lake."""

import itertools
import re
import signal
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from tweetlake.cli.completion import COLLECTION
from tweetlake.cli.options import ENGINE, Call, command, confirm, say
from tweetlake.cli.progress import progress_bar
from tweetlake.errors import SourceError, UsageError

if TYPE_CHECKING:
    import pyarrow as pa


_SHOWN_MAPPINGS = 4
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
workers_option = click.option(
    "--workers", type=click.IntRange(min=1), metavar="N", help="Processes to use. Default: one a core."
)


@command(
    click.argument("collection", type=COLLECTION, required=False),
    click.argument("sources", nargs=-1, metavar="SOURCE...", type=click.Path(readable=False)),
    click.option(
        "--each", metavar="FOLDER", type=click.Path(), help="A collection for each file or subfolder of FOLDER."
    ),
    click.option(
        "--column", multiple=True, metavar="VALUE=NAME", help="The table's column for a value, as in text=Tweet."
    ),
    click.option("--date-order", metavar="ORDER", help="dmy or mdy, for dates such as 01/02/2012."),
    click.option("--encoding", metavar="NAME", help="For text that is not UTF-8 and has no byte order mark."),
    *ENGINE,
    workers_option,
    asks=False,
)
def load(call: Call, collection: str | None, sources: Sequence[str], column: Sequence[str], **options: Any) -> None:
    """Bring the posts in files, folders, - (standard input) or mysql://…?table= into COLLECTION.

    Formats are known by their content. It commits as it goes: run it again after an interruption, and it skips what
    is done.

    \b
    Example:  tweetlake load sandy tweets/*.jsonl.gz z_312.csv
    """
    if not sources and not options["each"]:
        raise UsageError("Name a collection and then its sources, as in: tweetlake load sandy tweets.jsonl")
    if not all("=" in choice for choice in column):
        raise UsageError("--column takes a post's value and the table's name for it, as in --column text=Tweet.")
    choices = dict(choice.split("=", 1) for choice in column)
    if not _bring_in(call, partial(call.lake.load, collection, sources, column=choices, **options)):
        click.get_current_context().exit(1)


@command(
    click.argument("url"),
    click.option("--every", metavar="INTERVAL", help="Keep going, with this time between starts: 30s, 10m, 1h or 1d."),
    click.option(
        "--move-to", metavar="URL", help="Copy the rows to this database too, then delete them from the first."
    ),
    workers_option,
    asks=False,
)
def sync(call: Call, url: str, every: str | None, **options: Any) -> None:
    """Bring in what is new in a database of yourTwapperKeeper or DMI-TCAT.

    \b
    Example:  tweetlake sync mysql://reader@localhost/twapper --every 1h
    """
    once = partial(_bring_in, call, partial(call.lake.sync, url, **options))
    if every is None:
        click.get_current_context().exit(0 if once() else 1)
    if not (interval := re.fullmatch(r"([1-9][0-9]{0,5})([smhd])", every)):
        raise UsageError("--every takes a number and a unit, as in 30s, 10m, 1h or 1d.")
    for round_number in itertools.count():
        next_start = time.monotonic() + int(interval[1]) * _SECONDS[interval[2]]
        try:
            once()
        except SourceError as error:
            # A wrong address or password should stop it at once. A server that is away for a while should not.
            if not round_number:
                raise
            say(f"Warning: {error}\nTrying again in {every}.")
        time.sleep(max(0, next_start - time.monotonic()))


@command(
    click.argument("collection", type=COLLECTION),
    click.argument("service", metavar="bluesky|mastodon|-"),
    click.option("--match", metavar="QUERY", help="Keep only the posts that match."),
    click.option("--server", metavar="URL", help="The Mastodon server, or another Jetstream."),
    click.option("--tag", help="For Mastodon: follow this hashtag's timeline instead of the public one."),
    asks=False,
)
def follow(call: Call, collection: str, service: str, **options: Any) -> None:
    """Keep new posts from Bluesky, Mastodon or - (JSON lines) in COLLECTION, until Ctrl-C.

    \b
    Example:  tweetlake follow floods bluesky --match 'flood* lang:en'
    """
    stop = threading.Event()

    def finish(number: int, frame: object) -> None:
        # The first signal commits what has come. A second ends the program at once.
        signal.signal(number, signal.SIG_DFL)
        stop.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, finish)
    if not _bring_in(call, partial(call.lake.follow, collection, service, stop=stop, **options)):
        click.get_current_context().exit(1)


def _bring_in(call: Call, run: "Callable[..., pa.Table]") -> bool:
    """Runs a load and reports on it. Returns whether every source was sound."""
    was_there = call.lake.exists()
    with progress_bar() as progress:
        result = run(progress=progress)
    if call.lake.exists() and not was_there:
        say(f"Created a lake at {call.lake.location}.")
    first_with = dict(zip(result["columns"].to_pylist()[::-1], result["source"].to_pylist()[::-1], strict=True))
    for columns, source in list(filter(all, reversed(first_with.items())))[:_SHOWN_MAPPINGS]:
        say(f"Columns of {source}: {columns}")
    if len(first_with.keys() - {None}) > _SHOWN_MAPPINGS:
        say("--format csv gives the columns of the other tables.")
    totals = {name: sum(result[name].to_pylist()) for name in result.column_names[3:10]}
    if skipped := totals.pop("skipped"):
        say(f"Skipped {skipped:,} records that an earlier load has read.")
    if len(result) != 1:
        say(f"{len(result):,} sources: {', '.join(f'{count:,} {name}' for name, count in totals.items())}.")
    said = ["skipped", "problem", "columns"]
    said += ["collection"] if "moved" not in result.column_names and len(result["collection"].unique()) == 1 else []
    call.show(result.drop_columns(said) if call.format == "table" else result)
    return bool(result["problem"].null_count == len(result))


@command(
    click.argument("collection", type=COLLECTION),
    click.option("--keyword", help="What was collected, such as #sandy."),
    click.option("--number", type=int, help="Its number in your catalogue. The hbase and solr exports use it."),
    click.option("--category", help="A group of collections, for category: in queries."),
    click.option("--description"),
    asks=False,
)
def describe(call: Call, collection: str, **details: Any) -> None:
    """Show or set what is known about COLLECTION. An empty text clears a detail."""
    call.show(call.lake.describe(collection, **details))


@command(click.argument("old", type=COLLECTION), click.argument("new"), asks=False)
def rename(call: Call, old: str, new: str) -> None:
    """Give the collection OLD the name NEW."""
    call.show(call.lake.rename(old, new))


@command(
    click.argument("collection", type=COLLECTION),
    click.option("--yes", is_flag=True, help="Do not ask first."),
    asks=False,
)
def undo(call: Call, collection: str, yes: bool) -> None:
    """Take back the latest load of COLLECTION."""
    number, posts = call.lake.undo(collection, dry_run=True).to_pylist()[0].values()
    if not yes:
        confirm(f"Take load {number} out of {collection}, with its {posts:,} posts?")
    call.show(call.lake.undo(collection, load=number))


@command(
    click.argument("kind", metavar="stop|banned|popular"),
    click.argument("file", required=False, type=click.Path()),
    click.option("--rot13", is_flag=True, help="The file is in ROT13."),
    click.option("--reset", is_flag=True, help="Go back to the list that comes with tweetlake."),
    asks=False,
)
def wordlist(call: Call, kind: str, file: str | None, rot13: bool, reset: bool) -> None:
    """Replace the lake's stop words, banned words or popular hashtags with those in FILE, or show them."""
    words = call.lake.wordlist(kind, file, rot13=rot13, reset=reset)
    if call.is_preview and (file or reset):
        say(f"The {kind} list has {len(words):,} words.")
    else:
        call.show(words)


@command(asks=False)
def compact(call: Call) -> None:
    """Merge small files and fold marks in. No answer changes."""
    call.show(call.lake.compact())


COMMANDS = [load, sync, follow, describe, rename, undo, wordlist, compact]
