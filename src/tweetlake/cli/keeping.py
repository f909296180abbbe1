"""The commands that keep a lake whole, and those that erase."""

import re
from typing import TYPE_CHECKING, Any

import click

from tweetlake.cli.completion import COLLECTION
from tweetlake.cli.options import Call, command, confirm, say
from tweetlake.errors import UsageError

if TYPE_CHECKING:
    import pyarrow as pa

_yes = click.option("--yes", is_flag=True, help="Do not ask first.")
_reason = click.option("--reason", help="For the log of withdrawals. It is kept, so put no content in it.")
_SHOWN = 10
_HOLDERS = {
    "sources": "These sources still hold them",
    "possible_sources": "These had duplicates, so they may too",
    "backups": "These backups still hold them",
}


@command(
    click.option("--repair", is_flag=True, help="Rebuild damaged indexes."),
    click.option(
        "--from", "from_", type=click.Path(), metavar="BACKUP", help="Also fetch damaged files from this backup."
    ),
    asks=False,
)
def check(call: Call, **options: Any) -> None:
    """Verify every file, the ledger and the indexes. Each fault is a row, and any that stays gives exit status 1."""
    faults = call.lake.check(**options)
    if len(faults) or not call.is_preview:
        call.show(faults)
    if left := faults["repaired"].to_pylist().count(False):
        remedy = "--repair rebuilds indexes, and --from BACKUP fetches other files."
        say(f"{left:,} faults remain. {'That backup has no sound copy of them.' if options['from_'] else remedy}")
        click.get_current_context().exit(1)
    say("The lake is whole.")


@command(
    click.argument("dest", type=click.Path()),
    click.option("--keep", type=click.IntRange(min=1), metavar="N", help="Then prune all but the latest N points."),
    click.option("--verify", is_flag=True, help="Also check the files that DEST has, and copy damaged ones again."),
    asks=False,
)
def backup(call: Call, dest: str, **options: Any) -> None:
    """Add a point to the backup in DEST. Only what is new is copied, and loads may go on meanwhile."""
    call.show(call.lake.backup(dest, **options))


@command(
    click.argument("backup", type=click.Path()),
    click.option("--point", type=int, metavar="N", help="Default: the latest."),
    click.option("--list", is_flag=True, help="Only list the points."),
    asks=False,
)
def restore(call: Call, backup: str, **options: Any) -> None:
    """Make a new lake from BACKUP, at --lake. It never overwrites one."""
    call.show(call.lake.restore(backup, **options))
    if not options["list"]:
        say(f"Created a lake at {call.lake.location}.")


@command(
    click.option("--account", metavar="ID", help="In place of QUERY: all of this account, now and later."),
    _reason,
    _yes,
    asks=False,
    query=True,
)
def withdraw(call: Call, yes: bool, **options: Any) -> None:
    """Erase the posts that match QUERY for good, with their retweets and their copies inside other posts.

    \b
    Example:  tweetlake withdraw --account 12345 --reason 'request 17'
    """

    def ask(summary: "pa.Table", posts: "pa.Table") -> None:
        (found,) = summary.to_pylist()
        say(f"{call.query or 'Account ' + options['account']}:")
        own_first = posts.sort_by([("retweet_of_author", "ascending", "at_start")])
        for post in own_first.slice(0, _SHOWN).to_pylist():
            say(f"  {post['id']}  {post['collection']}  {' '.join(post['text'].split())[:80]}")
        if found["posts"] or found["carriers"] or options["account"]:
            others = f"{found['carriers']:,} other{'s' * (found['carriers'] != 1)}"
            confirm(f"Erase {found['posts']:,} posts for good, and their copies inside {others}?")

    if re.fullmatch(r"(?i)(from|author|author_id):\S+", call.query):
        accounts = " or ".join(call.lake.select(call.query).top("author_id", limit=3)["value"].to_pylist()) or "ID"
        say(
            f"A query takes only the posts that it matches. "
            f"For all of an account, also inside others: --account {accounts}"
        )
    done = call.lake.withdraw(call.query, tz=call.tz, confirm=None if yes else ask, **options)
    for kind, words in _HOLDERS.items():
        if names := done[kind][0].as_py():
            say(f"{words}: {', '.join(names[:100])}{' and more' * (len(names) > 100)}.")
    if done["backups"][0].as_py():
        say("After the next backup, no restore brings them back. With --keep 1, it also erases them there.")
    call.show(done.select(["posts", "carriers"]) if call.format == "table" else done)


@command(click.argument("collection", type=COLLECTION), _reason, _yes, asks=False)
def drop(call: Call, collection: str, reason: str | None, yes: bool) -> None:
    """Erase COLLECTION for good. Other collections keep their copies of its posts."""
    if not yes:
        confirm(
            f"Erase {collection} for good, with its {call.lake.drop(collection, dry_run=True)['posts'][0].as_py():,} "
            f"posts?"
        )
    call.show(call.lake.drop(collection, reason=reason))


@command()
def withdrawals(call: Call) -> None:
    """List what has been withdrawn, when and why."""
    call.show(call.lake.withdrawals(limit=call.limit))


@command(query=True, cuts=False, own_formats=True)
def release(call: Call) -> None:
    """Write the ids of the posts that match QUERY, with a datasheet, to the new folder that -o names."""
    if call.output is None:
        raise UsageError("Name a new folder with -o.")
    folder, call.output = call.output, None
    call.check_format()
    call.show(call.select().release(folder))


COMMANDS = [check, backup, restore, withdraw, drop, withdrawals, release]
