"""Reading a post's source record again, for the few fields that posts have no column for."""

from functools import lru_cache
from typing import Any

from tweetlake.formats.json_values import Id, Shape, UnreadableError, decode_as, dict_at, parse
from tweetlake.formats.tables import cells
from tweetlake.formats.tables.columns import JSON_STYLE
from tweetlake.formats.tables.delimited import Dialect
from tweetlake.formats.tables.mysql_text import tuple_cells

KEPT_FIELDS = ("archivesource", "profile_image_url", "geo_type")


class _Pictured(Shape):
    profile_image_url: str | None = None


class _Record(_Pictured):
    archivesource: str | None = None
    geo_type: str | None = None
    user: _Pictured | None = None
    author: _Pictured | None = None


class _User(_Pictured):
    id: Id = None
    description: str | None = None


class _Includes(Shape):
    users: list[_User] | None = None


class _Original(Shape):
    user: _User | None = None


class _Retweet(Shape):
    retweeted_status: _Original | None = None


def kept_fields(raw: bytes, context: bytes | None) -> tuple[str | None, ...]:
    try:
        if context and is_table_context(context):
            row = table_row(raw, context)
            return tuple(cells.label(row.get(name)) for name in KEPT_FIELDS)
        record = decode_as(_Record, raw)
        # A post's author is the first of the users included with it.
        included = decode_as(_Includes, context).users if context else None
        author = record.user or record.author or (included[0] if included else record)
    except UnreadableError:
        return (None,) * len(KEPT_FIELDS)
    return tuple(map(cells.label, (record.archivesource, author.profile_image_url, record.geo_type)))


def retweeted_description(raw: bytes, context: bytes | None, author_id: str) -> str | None:
    """The profile description of the author whom a post retweets."""
    try:
        if context:
            users = () if is_table_context(context) else decode_as(_Includes, context).users or ()
            return next((user.description for user in users if user.id == author_id), None)
        original = decode_as(_Retweet, raw).retweeted_status
    except UnreadableError:
        return None
    return original.user.description if original and original.user else None


def is_table_context(context: bytes) -> bool:
    return context.startswith(b'{"columns":')


def table_row(raw: bytes, context: bytes) -> dict[str, Any]:
    return dict(zip(table_of(context)["columns"], row_cells(raw, context), strict=False))


def row_cells(raw: bytes, context: bytes) -> list[Any]:
    table = table_of(context)
    if table["style"] == JSON_STYLE:
        row = dict_at(parse(raw))
        return [row.get(name) for name in table["columns"]]
    if table["style"] == "sql":
        return tuple_cells(raw)
    return Dialect(table["delimiter"], table["style"]).cells(raw, len(table["columns"]))


@lru_cache(maxsize=64)
def table_of(context: bytes) -> dict[str, Any]:
    return dict_at(parse(context))
