"""JSON objects that are really rows of a table, from yourTwapperKeeper, twitwi or tweetlake."""

from functools import lru_cache

import msgspec

from tweetlake.errors import SourceError
from tweetlake.formats.batch import Batch
from tweetlake.formats.json_values import Members, NotAPostError, dict_at, list_at, parse, starts_with
from tweetlake.formats.read_options import ReadOptions
from tweetlake.formats.tables.columns import match_columns
from tweetlake.formats.tables.layouts import OTHER, layout_of, plain_name
from tweetlake.formats.tables.rows import RowReader
from tweetlake.formats.tables.ytk_archives import about_archive

_ONLY_IN_ROWS = {"from_user", "screen_name", "username", "user_screen_name", "tweet_id", "date", "likes", "timestamp"}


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
    return "user" not in names and not _ONLY_IN_ROWS.isdisjoint(names)


def decode(record: bytes, members: Members, batch: Batch) -> None:
    row, options = parse(record), batch.options or ReadOptions()
    if "archive_info" in members:
        # An export whose members were reordered, so that `ytk_export` could not stream it.
        batch.findings.about = about_archive(dict_at(row, "archive_info"))
        for item in map(dict_at, list_at(row, "tweets")):
            if "text" in item:
                _reader(tuple(item), options).add(list(item.values()), msgspec.json.encode(item), None, batch)
            else:
                batch.reject("not a post: it has no text", msgspec.json.encode(item))
        return
    if "_source" in members:
        # gazouilloire keeps twitwi's rows in Elasticsearch.
        row = dict_at(row, "_source") | {"id": row["_id"]}
    _reader(tuple(row), options).add(list(row.values()), record, None, batch)


@lru_cache(maxsize=1024)
def _reader(names: tuple[str, ...], options: ReadOptions) -> RowReader:
    try:
        columns = match_columns(names, tuple(choice for choice in options.columns if choice[1] in names))
    except SourceError as error:
        raise NotAPostError(f"the object {str(error).partition('. Choose')[0]}") from None
    if "text" not in columns.places:
        raise NotAPostError("not a post: it has no text")
    return RowReader(columns, options.date_order)
