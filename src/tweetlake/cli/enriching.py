"""The commands that add columns to posts."""

from typing import Any

import click

from tweetlake.cli.changes import workers_option
from tweetlake.cli.options import ENGINE, Call, command, say
from tweetlake.cli.progress import counting_bar

_seed = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N", help="For what is random. Default: 0."
)


@command(
    click.option("--steps", metavar="A,B,…", help="Of clean, entities, language, places and spam. Default: all."),
    click.option(
        "--model", metavar="NAME_OR_FOLDER", help="A Hugging Face model for entities, in place of the built-in one."
    ),
    click.option(
        "--model-languages", metavar="A,B,…", help="The languages that it knows, or all. Default: as its card says."
    ),
    click.option(
        "--remove-banned",
        is_flag=True,
        help="Remove a hashtag or link that holds a banned word, instead of masking it.",
    ),
    click.option("--again", is_flag=True, help="Also do the posts that are done."),
    workers_option,
    *ENGINE,
    query=True,
    cuts=False,
)
def enrich(call: Call, **options: Any) -> None:
    """Add clean text, names, language, places and a spam flag to the posts that match QUERY.

    It does only posts that are not yet done, and commits as it goes. `text` never changes.

    \b
    Example:  tweetlake enrich collection:sandy && tweetlake top person
    """
    selection = call.select()
    with counting_bar("Enriching") as progress:
        done = selection.enrich(progress=progress, **options)
    for step in done.to_pylist():
        if step["skipped"]:
            say(
                f"{step['skipped']:,} posts are in a language that the model for {step['step']} does not know, and "
                f"got null."
            )
    call.show(done)


@command(
    click.option("--count", type=int, default=10, show_default=True, metavar="N", help="How many themes."),
    click.option("--save", is_flag=True, help="Store each post's theme probabilities and its cluster."),
    _seed,
    query=True,
)
def themes(call: Call, **options: Any) -> None:
    """Find the themes of the posts that match QUERY, with each one's words, size and example posts."""
    table = call.select().themes(limit=call.limit, **options)
    if call.format == "table":
        import pyarrow.compute as pc

        table = table.set_column(1, "words", pc.binary_join(table["words"], " "))
        table = table.select([0, 1, 2]).append_column(
            "example", pc.binary_join(pc.list_slice(table["examples"], 0, 1), "")
        )
    call.show(table)


@command(click.argument("file", type=click.Path()), asks=False)
def label(call: Call, file: str) -> None:
    """Give posts the labels and events in FILE, a table with the columns id, and label or event."""
    done = call.lake.label(file)
    if missing := done["not_found"][0].as_py():
        say(f"Warning: {missing:,} ids are of no post in this lake. Their labels wait for a load that brings them.")
    call.show(done)


@command(click.option("--dry-run", is_flag=True, help="Only report; store no prediction."), _seed, query=True)
def classify(call: Call, **options: Any) -> None:
    """Learn from the labelled posts that match QUERY, and give the others a predicted label with a probability."""
    call.show(call.select().classify(limit=call.limit, **options))


COMMANDS = [enrich, themes, label, classify]
