"""Running the commands that look after a lake, and asking before those that erase."""

import re
from typing import TYPE_CHECKING

import click

from tweetlake.cli.call import Call, confirm, presents, say
from tweetlake.errors import UsageError

if TYPE_CHECKING:
    import pyarrow as pa

_SHOWN_POSTS = 10
_HOLDERS = {
    "sources": "These sources still hold them",
    "possible_sources": "These had duplicates, so they may too",
    "archives": "`sync --move-to` moved their rows to",
    "backups": "These backups still hold them",
}


@presents("wordlist")
def wordlist(call: Call) -> None:
    words = call.ask()
    if call.is_preview and (call.options["file"] or call.options["reset"]):
        say(f"The {call.options['kind']} list has {len(words):,} words.")
    else:
        call.show(words)


@presents("check")
def check(call: Call) -> None:
    faults = call.ask()
    if len(faults) or not call.is_preview:
        call.show(faults)
    if left := faults["repaired"].to_pylist().count(False):
        remedy = "--repair rebuilds indexes, and --from BACKUP fetches other files."
        say(f"{left:,} faults remain. {'That backup has no sound copy of them.' if call.options['from_'] else remedy}")
        click.get_current_context().exit(1)
    say("The lake is whole.")


@presents("restore")
def restore(call: Call) -> None:
    call.show(call.ask())
    if not call.options["list"]:
        say(f"Created a lake at {call.lake.location}.")


@presents("withdraw")
def withdraw(call: Call) -> None:
    from tweetlake.compliance.choosing import named_ids
    from tweetlake.query.syntax import parse

    query, account = call.options["query"], call.options["account"]

    def ask_first(summary: "pa.Table", posts: "pa.Table") -> None:
        (found,) = summary.to_pylist()
        say(f"{query or 'Account ' + account}:")
        retweets_last = posts.sort_by([("retweet_of_author", "ascending", "at_start")])
        for post in retweets_last.slice(0, _SHOWN_POSTS).to_pylist():
            say(f"  {post['id']}  {post['collection']}  {' '.join(post['text'].split())[:80]}")
        if found["posts"] or found["carriers"] or account:
            others = "1 other" if found["carriers"] == 1 else f"{found['carriers']:,} others"
            confirm(f"Erase {found['posts']:,} posts for good, and their copies inside {others}?")
        elif named_ids(parse(query)):
            confirm("No post was found. Keep these ids out of the lake for good?")

    if re.fullmatch(r"(?i)(from|author|author_id):\S+", query):
        ids = " or ".join(call.lake.select(query).top("author_id", limit=3)["value"].to_pylist()) or "ID"
        say(f"A query takes only the posts that it matches. For all of an account, also inside others: --account {ids}")
    done = call.ask(confirm=None if call.options["yes"] else ask_first)
    for kind, words in _HOLDERS.items():
        if names := done[kind][0].as_py():
            say(f"{words}: {', '.join(names[:100])}{' and more' if len(names) > 100 else ''}.")
    if done["backups"][0].as_py():
        say("No restore from a backup that was at hand brings them back. `backup --keep 1` also erases them there.")
    if not (done["posts"][0].as_py() or done["carriers"][0].as_py()):
        say("No post was found. An id or account that you named is logged all the same, and will be kept out.")
    call.show_without(done, *_HOLDERS)


@presents("drop")
def drop(call: Call) -> None:
    if not call.options["yes"]:
        posts = call.ask(dry_run=True)["posts"][0].as_py()
        confirm(f"Erase {call.options['collection']} for good, with its {posts:,} posts?")
    call.show(call.ask())


@presents("release")
def release(call: Call) -> None:
    if call.output is None:
        raise UsageError("Name a new folder with -o.")
    folder, call.output = call.output, None
    call.check_format()
    call.show(call.ask(output=folder))
