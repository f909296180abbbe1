"""From posts as objects to posts as columns."""

from collections.abc import Mapping, Sequence

import msgspec
import pyarrow as pa

from tweetlake.model.post import DECODED, TIME, Post

# The columns of `Post`, with times still as text.
AS_DECODED = pa.schema(column.with_type(pa.string()) if column.type == TIME else column for column in DECODED)
_DEFAULTS = msgspec.structs.asdict(Post())


def posts_with(
    columns: Mapping[str, pa.Array],
) -> pa.Table:
    """Posts with these columns, and the defaults of `Post` in the others."""
    count = len(columns["id"])
    arrays = [columns[field.name] if field.name in columns else _defaults(field, count) for field in AS_DECODED]
    return pa.Table.from_arrays(arrays, schema=AS_DECODED)


def columns_of(posts: Sequence[Post]) -> pa.Table:
    """The posts have ids. Most sources fill few of the columns, and only those are converted."""
    columns = zip(AS_DECODED, zip(*map(msgspec.structs.astuple, posts), strict=True), strict=False)
    filled = {
        field.name: pa.array(values, field.type)
        for field, values in columns
        if values[0] != (default := _DEFAULTS[field.name]) or values.count(default) < len(values)
    }
    return posts_with(filled)


def _defaults(field: pa.Field, count: int) -> pa.Array:
    default = _DEFAULTS[field.name]
    return pa.nulls(count, field.type) if default is None else pa.repeat(pa.scalar(default, field.type), count)
