"""The keys and fields that a user index takes from a batch of posts."""

import math
from collections.abc import Callable
from functools import cache, reduce
from importlib.metadata import entry_points
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.errors import IndexerError, suggest
from tweetlake.formats.record_paths import as_text, values_at
from tweetlake.index.definitions import KeyKind
from tweetlake.index.encoding import fold_all
from tweetlake.index.user_index import KEY, UserIndex
from tweetlake.model.post import TIME
from tweetlake.runtime.arrays import INT64_MAX, offsets_of, ranges, to_arrow, to_ints, to_mask, whole

ENTRY_POINTS = "tweetlake.indexers"
SEPARATOR = "|"


def derive(index: UserIndex, posts: pa.Table) -> pa.Table:
    found = at_paths([*index.key, *index.entry_values], posts)

    def values(name: str, kind: KeyKind, every: bool) -> pa.Array:
        """The values of a column or path. A path may find several: a key takes `every` one, a field the first."""
        if name not in found:
            return _converted(whole(posts[name]), kind)
        if not every:
            return _from_json([row[0] if row else None for row in found[name]], kind)
        flat = _from_json([value for row in found[name] for value in row], kind)
        return _lists(np.fromiter(map(len, found[name]), np.int64), flat)

    if index.function:
        keys = _as_lists(call_indexer(index.function, posts.select(index.key)))
        try:
            keys = _converted(keys, index.types[KEY])
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise IndexerError(f"The function '{index.function}' gave keys of another type ({error}).") from error
    elif len(index.key) == 1:
        keys = values(index.key[0], index.types[KEY], True)
    else:
        keys = reduce(_combined, [_escaped(values(name, "text", True), index.types[name]) for name in index.key])
    return pa.table({KEY: keys} | {name: values(name, index.types[name], False) for name in index.entry_values})


def at_paths(names: list[str], posts: pa.Table) -> dict[str, list[list[Any]]]:
    """Each post's values, for each of the names that is a path."""
    paths = [name for name in dict.fromkeys(names) if "." in name]
    if not paths:
        return {}
    contexts = posts["context"].to_pylist()
    records = posts["raw"].to_pylist() if "raw" in posts.column_names else contexts
    return {path: values_at(path, records, contexts) for path in paths}


@cache
def indexer(name: str) -> Callable[[pa.Table], Any]:
    installed = entry_points(group=ENTRY_POINTS)
    if name not in installed.names:
        raise IndexerError(
            f"No installed package has the function '{name}' among its `{ENTRY_POINTS}` entry points. "
            f"{suggest(name, installed.names)}"
        )
    try:
        function: Callable[[pa.Table], Any] = installed[name].load()
    except Exception as error:
        raise IndexerError(f"The function '{name}' cannot be imported ({error!r}).") from error
    return function


def call_indexer(name: str, posts: pa.Table) -> pa.Array:
    function = indexer(name)
    try:
        result = function(posts)
        keys = whole(result) if isinstance(result, pa.Array | pa.ChunkedArray) else pa.array(result)
    except Exception as error:
        raise IndexerError(f"The function '{name}' failed ({error!r}).") from error
    if len(keys) != len(posts):
        raise IndexerError(f"The function '{name}' gave {len(keys):,} results for {len(posts):,} posts.")
    return keys


def is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind))


def as_number(value: Any) -> int | float | None:
    """A value as a finite number, or None. Text is parsed, since tables and personal archives write numbers so."""
    if type(value) is str:
        try:
            value = int(value) if len(value) < 21 and value.lstrip("-").isdecimal() else float(value)
        except ValueError:
            return None
    if type(value) is int:
        return value if abs(value) <= INT64_MAX else None
    return value if type(value) is float and math.isfinite(value) else None


def _from_json(values: list[Any], kind: KeyKind) -> pa.Array:
    if kind == "number":
        numbers = list(map(as_number, values))
        if any(type(number) is float for number in numbers):
            return pa.array([None if number is None else float(number) for number in numbers], pa.float64())
        return pa.array(numbers, pa.int64())
    texts = [value if type(value) is str or value is None else as_text(value) for value in values]
    if kind == "time":
        from tweetlake.text.times import parse_times

        return parse_times(pa.array(texts, pa.string()))
    return pa.array(texts, pa.string())


def _converted(values: pa.Array, kind: KeyKind) -> pa.Array:
    if is_list(values.type):
        return _lists(to_ints(values.value_lengths(), 0), _converted(values.flatten(), kind))
    if kind == "time":
        return values.cast(TIME)
    if kind != "number":
        return values.cast(pa.string())
    if values.type == pa.string():
        return _from_json(values.to_pylist(), kind)
    if pa.types.is_floating(values.type):
        return pc.if_else(pc.is_finite(values), values, None).cast(pa.float64())
    return values.cast(pa.int64())


def _lists(lengths: Any, values: pa.Array) -> pa.Array:
    return pa.LargeListArray.from_arrays(to_arrow(offsets_of(lengths)), values)


def _as_lists(values: pa.Array) -> pa.Array:
    return values if is_list(values.type) else _lists(to_mask(values.is_valid()), values.drop_null())


def _escaped(values: pa.Array, kind: KeyKind) -> pa.Array:
    """One component of a compound key, with the separator escaped."""
    values = _as_lists(values)
    texts = fold_all(values.flatten()) if kind == "folded" else values.flatten()
    texts = pc.replace_substring(pc.replace_substring(texts, "\\", "\\\\"), SEPARATOR, f"\\{SEPARATOR}")
    return _lists(to_ints(values.value_lengths(), 0), texts)


def _combined(left: pa.Array, right: pa.Array) -> pa.Array:
    """For each post, every value on the left with every value on the right."""
    lefts, rights = to_ints(left.value_lengths()), to_ints(right.value_lengths())
    partners = np.repeat(rights, lefts)
    first = left.values.take(to_arrow(np.repeat(np.arange(len(partners)), partners)))
    second = right.values.take(to_arrow(ranges(np.repeat(to_ints(right.offsets)[:-1], lefts), partners)))
    return _lists(lefts * rights, pc.binary_join_element_wise(first, second, SEPARATOR))
