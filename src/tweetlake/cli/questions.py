"""Showing the answers that need a title, or fewer columns, to be readable."""

import sys

from tweetlake.cli.call import SHOWN_ROWS, Call, presents, say

_READABLE = ["id", "created_at", "author", "text"]
_READABLE_OF_PAGES = ["url", "title", "published_at", "posts", "post_ids"]


@presents("collections")
def collections(call: Call) -> None:
    table = call.ask()
    call.show_without(table, *(name for name in table.column_names[4:] if not any(table[name].to_pylist())))


@presents("loads")
def loads(call: Call) -> None:
    table = call.ask()
    call.show(table.drop_columns(["sha256"]) if call.is_preview and sys.stdout.isatty() else table)


@presents("search")
def search(call: Call) -> None:
    if call.options["pages"]:
        call.show(call.ask(columns=_columns(call, _READABLE_OF_PAGES)))
    else:
        limit = SHOWN_ROWS if call.is_preview else call.options["limit"]
        call.show(call.ask(streaming=True, columns=_columns(call, _READABLE), limit=limit), total=len(call.select()))


@presents("count")
def count(call: Call) -> None:
    by, per, gaps = (call.options[name] for name in ("by", "per", "gaps"))
    period = "over time" if by == "auto" else f"by {by}"
    call.title = f"Posts {period}, for each {per}" if per else f"Posts {period}"
    # What people look at always shows gaps, so that an outage does not read as a quiet day.
    table = call.ask(gaps=gaps or call.format in ("table", "png", "svg", "pdf"))
    has_none = "gap" in table.column_names and table["gap"].null_count == len(table)
    call.show(table.drop_columns(["gap"]) if has_none and not gaps else table)


@presents("top")
def top(call: Call) -> None:
    call.title = f"Top {call.options['field']} values"
    call.show(call.ask())


@presents("related")
def related(call: Call) -> None:
    call.title = f"Hashtags used with #{call.options['hashtag'].lstrip('#')}"
    call.show(call.ask())


@presents("topics")
def topics(call: Call) -> None:
    call.title = "Topic words"
    call.show(call.ask())


@presents("similar")
def similar(call: Call) -> None:
    call.show_without(call.ask(), "description")


@presents("thread")
def thread(call: Call) -> None:
    call.show(call.ask(columns=_columns(call, [*_READABLE, "reply_to_id"])))


@presents("export")
def export(call: Call) -> None:
    (done,) = call.ask(output=call.output, format=call.requested_format, exact=call.exact).to_pylist()
    if call.output:
        say(f"Wrote {done['posts']:,} {'pages' if call.options['pages'] else 'posts'} to {call.output}.")
    if done["format"] == "hbase":
        say(f"For ImportTsv: -Dimporttsv.columns={done['columns']}")


def _columns(call: Call, readable: list[str]) -> str | list[str] | None:
    chosen: str | None = call.options["columns"]
    return chosen or (readable if call.format == "table" else None)
