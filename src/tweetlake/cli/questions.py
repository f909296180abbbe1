"""The commands that only read."""

import sys
from typing import Any

import click

from tweetlake.cli.completion import COLLECTION, FIELD, Suggesting
from tweetlake.cli.graphs import IMPORTANCE
from tweetlake.cli.options import SHOWN_ROWS, Call, command, say
from tweetlake.model.choices import SORTS

_READABLE = ["id", "created_at", "author", "text"]
_columns = click.option("--columns", metavar="A,B,…", help="Only these columns.")
_raw = click.option("--raw", is_flag=True, help="Add the source record, as `raw` and `context`.")
_mask = click.option("--mask", is_flag=True, help="Star out banned words.")
_collection = click.argument("collection", type=COLLECTION, required=False)


@command()
def collections(call: Call) -> None:
    """List the collections, with their sizes and spans."""
    table = call.lake.collections(as_of=call.as_of, limit=call.limit)
    unknown = [name for name in table.column_names[4:] if table[name].null_count == len(table)]
    call.show(table.drop_columns(unknown) if call.format == "table" else table)


@command(_collection)
def loads(call: Call, collection: str | None) -> None:
    """List each source of each load, with every record counted."""
    table = call.lake.loads(collection, as_of=call.as_of, limit=call.limit)
    call.show(table.drop_columns(["sha256"]) if call.is_preview and sys.stdout.isatty() else table)


@command(_collection)
def rejects(call: Call, collection: str | None) -> None:
    """List the records that could not be read, and why."""
    call.show(call.lake.rejects(collection, as_of=call.as_of, limit=call.limit))


@command(_collection, click.option("--kind", help="Only this kind, such as delete, limit or edit."))
def notices(call: Call, collection: str | None, kind: str | None) -> None:
    """List deletions and other messages, and the other versions of posts."""
    call.show(call.lake.notices(collection, kind=kind, as_of=call.as_of, limit=call.limit))


@command(
    click.option(
        "--sort",
        type=Suggesting(" ".join(SORTS)),
        default="newest",
        metavar="ORDER",
        help="newest (the default), oldest, relevance, impact or importance.",
    ),
    _columns,
    _raw,
    _mask,
    click.option("--matches", is_flag=True, help="Add where the query's words start and end in the text."),
    click.option("--pages", is_flag=True, help="Look for the words in linked pages, and show those."),
    *IMPORTANCE,
    query=True,
)
def search(call: Call, columns: str | None, **options: Any) -> None:
    """Show the posts that match QUERY.

    \b
    Example:  tweetlake search '"storm surge" -is:retweet' --sort relevance
    """
    selection = call.select()
    if options["pages"]:
        names = columns or (["url", "title", "published_at", "posts", "post_ids"] if call.format == "table" else None)
        return call.show(selection.search(columns=names, limit=call.limit, **options))
    names = columns or (_READABLE if call.format == "table" else None)
    limit = SHOWN_ROWS if call.is_preview else call.limit
    return call.show(selection.batches(columns=names, limit=limit, **options), total=len(selection))


@command(
    click.option(
        "--by",
        type=Suggesting("hour day week month year auto"),
        metavar="PERIOD",
        help="hour, day, week, month, year, or auto for one that fits a chart.",
    ),
    click.option("--per", type=FIELD, metavar="FIELD", help="Within each period, count each value of FIELD."),
    click.option("--gaps", is_flag=True, help="Add the column `gap` to a timeline, in any format."),
    query=True,
)
def count(call: Call, by: str | None, per: str | None, gaps: bool) -> None:
    """Count the posts that match QUERY, in all or by period.

    \b
    Example:  tweetlake count '#sandy' --by day -o timeline.png
    """
    period = "over time" if by == "auto" else f"by {by}"
    title = f"Posts {period}, for each {per}" if per else f"Posts {period}"
    # What people look at always shows gaps, so that an outage does not read as a quiet day.
    table = call.select(title).count(
        by, per, gaps=gaps or call.format in ("table", "png", "svg", "pdf"), limit=call.limit
    )
    has_none = "gap" in table.column_names and table["gap"].null_count == len(table)
    call.show(table.drop_columns(["gap"]) if has_none and not gaps else table)


@command(query=True)
def gaps(call: Call) -> None:
    """List outages, limit notices and unlikely silences in the collections of the posts that match QUERY."""
    call.show(call.select().gaps(limit=call.limit))


@command(
    click.argument("field", type=FIELD),
    click.option("--span", is_flag=True, help="Add the times of each value's first and last post."),
    click.option("--prefix", default="", metavar="TEXT", help="Only the values that start with it."),
    _mask,
    query=True,
)
def top(call: Call, field: str, **options: Any) -> None:
    """Count the posts for each value of FIELD, most first.

    FIELD is hashtag, cashtag, mention, author, url, domain, lang, client, word, kind, retweet_of_id or another index.

    \b
    Example:  tweetlake top domain '#sandy' --limit 10
    """
    call.show(call.select(f"Top {field} values").top(field, limit=call.limit, **options))


@command(
    click.argument("hashtag"),
    click.option("--threshold", type=float, default=0.005, show_default=True, help="The lowest Jaccard index to list."),
    _mask,
    query=True,
)
def related(call: Call, hashtag: str, **options: Any) -> None:
    """List the hashtags that are used together with HASHTAG.

    \b
    Example:  tweetlake related sandy since:2012-10-29
    """
    selection = call.select(f"Hashtags used with #{hashtag.lstrip('#')}")
    call.show(selection.related(hashtag, limit=call.limit, **options))


@command(_mask, query=True)
def topics(call: Call, mask: bool) -> None:
    """List the topic words of the posts that match QUERY, weighted by the posts' impact.

    \b
    Example:  tweetlake topics '#sandy lang:en' --limit 20
    """
    call.show(call.select("Topic words").topics(mask=mask, limit=call.limit))


@command(
    click.argument("user_id"),
    click.option("--type", default="both", metavar="TYPE", help="Contacts by reply, retweet or both (the default)."),
    click.option("--phrase", default="", help="Favour contacts whose posts hold this text, as written."),
    click.option("--hashtag", default="", help="Favour contacts whose posts have this tag."),
    _mask,
)
def similar(call: Call, user_id: str, **options: Any) -> None:
    """Rank the users who replied to or retweeted USER_ID, or the other way round.

    Only posts with a hashtag count, in Arabic, English, French, Indonesian, Japanese, Portuguese, Spanish or Turkish.
    """
    table = call.lake.similar(user_id, as_of=call.as_of, limit=call.limit, **options)
    call.show(table.drop_columns(["description"]) if call.format == "table" else table)


@command(click.argument("post_id"), _columns, _raw, _mask)
def thread(call: Call, post_id: str, columns: str | None, **options: Any) -> None:
    """Show the posts that replies tie to POST_ID, the oldest first."""
    names = columns or ([*_READABLE, "reply_to_id"] if call.format == "table" else None)
    call.show(call.lake.thread(post_id, columns=names, as_of=call.as_of, limit=call.limit, **options))


@command(
    click.option("--cell", type=float, default=1, metavar="DEGREES", help="A cell's width. Default: 1."), query=True
)
def grid(call: Call, cell: float) -> None:
    """Count the posts that have a point, in the cells of a grid."""
    call.show(call.select().grid(cell, limit=call.limit))


@command()
def fields(call: Call) -> None:
    """List the indexes that queries and `top` can name in this lake."""
    call.show(call.lake.fields(limit=call.limit))


@command(click.argument("statement"))
def sql(call: Call, statement: str) -> None:
    """Run a DuckDB statement that only reads, over the view `posts`.

    \b
    Example:  tweetlake sql 'SELECT lang, avg(likes) FROM posts GROUP BY lang'
    """
    call.show(call.lake.sql_batches(statement, as_of=call.as_of, limit=call.limit))


@command(
    _columns,
    _raw,
    _mask,
    click.option("--pages", is_flag=True, help="Write the posts' linked pages instead."),
    click.option("--importance", is_flag=True, help="Add that of each post and its author."),
    *IMPORTANCE,
    query=True,
    own_formats=True,
)
def export(call: Call, **options: Any) -> None:
    """Write the posts that match QUERY to a file, in the order of loading.

    Besides the usual formats, --format takes raw (the source records), ids, avro, hbase and solr.

    \b
    Example:  tweetlake export 'collection:sandy load:18..' -o new.csv
    """
    done = call.select().export(
        call.output, format=call.requested_format, exact=call.exact, limit=call.limit, **options
    )
    if call.output:
        say(f"Wrote {done['posts'][0].as_py():,} {'pages' if options['pages'] else 'posts'} to {call.output}.")
    if done["format"][0].as_py() == "hbase":
        say(f"For ImportTsv: -Dimporttsv.columns={done['columns'][0].as_py()}")


COMMANDS = [
    collections,
    loads,
    rejects,
    notices,
    search,
    count,
    gaps,
    top,
    related,
    topics,
    similar,
    thread,
    grid,
    fields,
    sql,
    export,
]
