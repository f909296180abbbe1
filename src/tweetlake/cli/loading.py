"""Running the commands that bring posts in, and reporting on their sources."""

import itertools
import re
import signal
import threading
import time
from typing import Any

import click

from tweetlake.cli.call import Call, confirm, presents, say
from tweetlake.cli.progress import progress_bar
from tweetlake.errors import SourceError, UsageError
from tweetlake.runtime.startup import tune_for_loading

_SHOWN_MAPPINGS = 4
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


@presents("load")
def load(call: Call) -> None:
    if not call.options["sources"] and not call.options["each"]:
        raise UsageError("Name a collection and then its sources, as in: tweetlake load sandy tweets.jsonl")
    choices = call.options["column"] or ()
    if not all("=" in choice for choice in choices):
        raise UsageError("--column takes a post's value and the table's name for it, as in --column text=Tweet.")
    tune_for_loading()
    if not _bring_in(call, column=dict(choice.split("=", 1) for choice in choices)):
        click.get_current_context().exit(1)


@presents("sync")
def sync(call: Call) -> None:
    if (every := call.options["every"]) is None:
        click.get_current_context().exit(0 if _bring_in(call) else 1)
    if not (interval := re.fullmatch(r"([1-9][0-9]{0,5})([smhd])", every)):
        raise UsageError("--every takes a number and a unit, as in 30s, 10m, 1h or 1d.")
    for round_number in itertools.count():
        next_start = time.monotonic() + int(interval[1]) * _SECONDS[interval[2]]
        try:
            _bring_in(call)
        except SourceError as error:
            # A wrong address or password should stop it at once. A server that is away for a while should not.
            if not round_number:
                raise
            say(f"Warning: {error}\nTrying again in {every}.")
        time.sleep(max(0, next_start - time.monotonic()))


@presents("follow")
def follow(call: Call) -> None:
    stop = threading.Event()

    def finish(number: int, frame: object) -> None:
        # The first signal commits what has come. A second ends the program at once.
        signal.signal(number, signal.SIG_DFL)
        stop.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, finish)
    if not _bring_in(call, stop=stop):
        click.get_current_context().exit(1)


@presents("undo")
def undo(call: Call) -> None:
    number, posts = call.ask(dry_run=True).to_pylist()[0].values()
    if not call.options["yes"]:
        confirm(f"Take load {number} out of {call.options['collection']}, with its {posts:,} posts?")
    call.show(call.ask(load=number))


def _bring_in(call: Call, **changed: Any) -> bool:
    """Runs a load and reports on it. Returns whether every source was sound."""
    was_there = call.lake.exists()
    with progress_bar() as progress:
        result = call.ask(progress=progress, **changed)
    if call.lake.exists() and not was_there:
        say(f"Created a lake at {call.lake.location}.")
    first_with = dict(zip(result["columns"].to_pylist()[::-1], result["source"].to_pylist()[::-1], strict=True))
    for columns, source in list(filter(all, reversed(first_with.items())))[:_SHOWN_MAPPINGS]:
        say(f"Columns of {source}: {columns}")
    if len(first_with.keys() - {None}) > _SHOWN_MAPPINGS:
        say("--format csv gives the columns of the other tables.")
    totals = {name: sum(result[name].to_pylist()) for name in [*result.column_names[3:10], "kept"]}
    if skipped := totals.pop("skipped"):
        say(f"Skipped {skipped:,} records that an earlier load has read.")
    if len(result) != 1:
        say(f"{len(result):,} sources: {', '.join(f'{count:,} {name}' for name, count in totals.items())}.")
    said = ["skipped", "problem", "columns"]
    said += ["collection"] if "moved" not in result.column_names and len(result["collection"].unique()) == 1 else []
    call.show_without(result, *said)
    return bool(result["problem"].null_count == len(result))
