"""Reading a post's source record again, for the few fields that exports need and posts have no column for."""

from functools import lru_cache
from typing import Any

from tweetlake.sources.json_values import Shape, UnreadableError, decode_as, dict_at, parse
from tweetlake.sources.tables import cells
from tweetlake.sources.tables.delimited import Dialect
from tweetlake.sources.tables.mysql_text import tuple_cells

KEPT_FIELDS = ("archivesource", "profile_image_url", "geo_type")


class _Pictured(Shape):
    profile_image_url: str | None = None


class _Record(_Pictured):
    archivesource: str | None = None
    geo_type: str | None = None
    user: _Pictured | None = None
    author: _Pictured | None = None


class _Includes(Shape):
    users: list[_Pictured] | None = None


def kept_fields(raw: bytes, context: bytes | None) -> tuple[str | None, ...]:
    try:
        if context and is_table_context(context):
            row = _row(raw, context)
            return tuple(cells.label(row.get(name)) for name in KEPT_FIELDS)
        record = decode_as(_Record, raw)
        # A post's own author is the first user that it refers to.
        included = decode_as(_Includes, context).users if context else None
        author = record.user or record.author or (included[0] if included else record)
    except UnreadableError:
        return (None,) * len(KEPT_FIELDS)
    return tuple(map(cells.label, (record.archivesource, author.profile_image_url, record.geo_type)))


def is_table_context(context: bytes) -> bool:
    return context.startswith(b'{"columns":')


def _row(raw: bytes, context: bytes) -> dict[str, Any]:
    table = _table(context)
    values = tuple_cells(raw) if table["style"] == "sql" else Dialect(table["delimiter"], table["style"]).cells(raw)
    return dict(zip(table["columns"], values, strict=False))


@lru_cache(maxsize=64)
def _table(context: bytes) -> dict[str, Any]:
    return dict_at(parse(context))
