"""The commands for indexes of the user's own."""

from collections.abc import Sequence

import click

from tweetlake.cli.options import ENGINE, Call, command


@click.group()
def index() -> None:
    """Add, list, drop and scan indexes of your own."""


@command(click.argument("file", type=click.Path()), *ENGINE, asks=False)
def add(call: Call, file: str, engine: str | None, master: str | None) -> None:
    """Build the index that the TOML in FILE defines. Later loads keep it up.

    \b
    Example of FILE:
      name = "zone"
      key = "raw.user.time_zone"
      fields = ["author", "followers"]
    """
    call.show(call.lake.index_add(file, engine=engine, master=master))


@command()
def list_(call: Call) -> None:
    """List your own indexes."""
    call.show(call.lake.index_list(limit=call.limit))


@command(click.argument("name"), asks=False)
def drop(call: Call, name: str) -> None:
    """Remove the index NAME, and list the others. No post changes."""
    call.show(call.lake.index_drop(name))


@command(
    click.argument("name"),
    click.option("--key", metavar="VALUES", help="Only these keys: a list a,b, a range a..b or a /regex/."),
    click.option("--where", multiple=True, metavar="FIELD=VALUES", help="The same for a field, the order or id."),
    query=True,
)
def scan(call: Call, name: str, key: str | None, where: Sequence[str]) -> None:
    """Read the entries of the index NAME, for the posts that match QUERY, without opening a segment.

    \b
    Example:  tweetlake index scan zone --key '/^Eastern/' --where followers=1000..
    """
    call.show(call.select().index_batches(name, key=key, where=where, limit=call.limit))


for _name, _command in {"add": add, "list": list_, "drop": drop, "scan": scan}.items():
    index.add_command(_command, _name)
