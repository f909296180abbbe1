"""JSON objects that are really rows of a table, from yourTwapperKeeper, twitwi or tweetlake."""

from functools import lru_cache
from typing import Any

import msgspec

from tweetlake.errors import SourceError
from tweetlake.formats.batch import Batch
from tweetlake.formats.json_values import Members, NotAPostError, dict_at, list_at, parse, starts_with
from tweetlake.formats.read_options import ReadOptions
from tweetlake.formats.tables.columns import match_columns, row_context
from tweetlake.formats.tables.layouts import OTHER, layout_of, plain_name
from tweetlake.formats.tables.rows import RowReader
from tweetlake.formats.tables.ytk_archives import about_archive
from tweetlake.model.post import FULL_SCHEMA

_ONLY_IN_ROWS = {
    *("from_user", "screen_name", "username", "user_screen_name", "tweet_id", "date", "likes", "timestamp"),
    *("visibility", "protected", "local_id"),
}
# The columns of an export that a tweet may have too.
_ALSO_IN_TWEETS = {
    *("id", "text", "created_at", "lang", "source", "truncated", "author_id", "author", "conversation_id", "place"),
    "withheld",
}


def claims(members: Members) -> bool:
    if "archive_info" in members:
        return "tweets" in members
    if "text" in members and any(starts_with(members.get(name), b'"') for name in ("user", "author")):
        return True
    return ("_source" in members and "_id" in members) or ("text" in members and _is_row(tuple(members)))


@lru_cache(maxsize=1024)
def _is_row(names: tuple[str, ...]) -> bool:
    """Whether an object is a table's row: it has a known tool's layout, or is flat with a field that no API has."""
    if layout_of(set(map(plain_name, names))) is not OTHER:
        return True
    if set(names) <= set(FULL_SCHEMA.names) and not set(names) <= _ALSO_IN_TWEETS:
        return True
    return "user" not in names and not _ONLY_IN_ROWS.isdisjoint(names)


def decode(record: bytes, members: Members, batch: Batch) -> None:
    row, options = parse(record), batch.options or ReadOptions()
    if "archive_info" in members:
        # An export whose members were reordered, so that `ytk_export` could not stream it.
        batch.findings.about = about_archive(dict_at(row, "archive_info"))
        for item in map(dict_at, list_at(row, "tweets")):
            if "text" in item:
                _add(item, msgspec.json.encode(item), options, batch)
            else:
                batch.reject("not a post: it has no text", msgspec.json.encode(item))
        return
    _add(flat_row(row), record, options, batch)


def flat_row(row: dict[str, Any]) -> dict[str, Any]:
    # gazouilloire keeps twitwi's rows in Elasticsearch.
    return dict_at(row, "_source") | {"id": row["_id"]} if "_source" in row and "_id" in row else row


def _add(row: dict[str, Any], record: bytes, options: ReadOptions, batch: Batch) -> None:
    reader, context = _reader(tuple(row), options)
    reader.add(list(row.values()), record, context, batch)


@lru_cache(maxsize=1024)
def _reader(names: tuple[str, ...], options: ReadOptions) -> tuple[RowReader, bytes | None]:
    choices = tuple(choice for choice in options.columns if not choice[1] or choice[1] in names)
    try:
        columns = match_columns(names, choices)
    except SourceError as error:
        raise NotAPostError(f"the object {str(error).partition('. Choose')[0]}") from None
    if "text" not in columns.places:
        raise NotAPostError("not a post: it has no text")
    return RowReader(columns, options.date_order), row_context(names, None, choices)
