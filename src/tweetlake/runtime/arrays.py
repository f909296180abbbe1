"""Small array operations that NumPy lacks, or does slowly on sorted integers."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Numbers = NDArray[Any]

NO_INTS: Ints = np.empty(0, np.int64)
INT64_MAX = 2**63 - 1
# Two numbers are often sorted as one, `high << 32 | low`.
LOW_HALF = 0xFFFFFFFF
# Stands for an unknown time, and sorts before every known one.
NO_TIME = -(2**63)


def run_starts(values: Numbers) -> Mask:
    """True where a value differs from the one before it."""
    starts = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def distinct(ascending: Ints) -> Ints:
    # Taking by position is faster than masking when many values go and many stay.
    return ascending.take(np.flatnonzero(run_starts(ascending)))


def unique(values: Ints) -> Ints:
    """As `np.unique`, whose hash table is many times slower than sorting."""
    return distinct(np.sort(values))


def tally(values: Ints, bound: int) -> tuple[Ints, Ints]:
    """The distinct values, ascending, and how often each occurs. All are below `bound`."""
    if len(values) * 8 > bound:
        counts = np.bincount(values)
        present = np.flatnonzero(counts > 0)
        return present, counts[present]
    ascending = np.sort(values)
    starts = np.flatnonzero(run_starts(ascending))
    return ascending[starts], np.diff(starts, append=len(values))


def offsets_of(lengths: Numbers) -> Ints:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """The integers of many ranges, one range after another."""
    offsets = offsets_of(lengths)
    result: Ints = np.repeat(starts - offsets[:-1], lengths)
    result += np.arange(len(result))
    return result


def is_among(values: Ints, ascending: Ints) -> Mask:
    """Which of the values occur in a sorted array."""
    if not len(ascending):
        return np.zeros(len(values), bool)
    found: Mask = ascending.take(np.searchsorted(ascending, values), mode="clip") == values
    return found


def equal_pairs(left: Ints, right: Ints) -> tuple[Ints, Ints]:
    """A join: the places in `left` and in `right` of every pair of equal values."""
    order = np.argsort(right, kind="stable")
    ascending = right[order]
    starts = ascending.searchsorted(left)
    counts = ascending.searchsorted(left, "right") - starts
    return np.repeat(np.arange(len(left)), counts), order[ranges(starts, counts)]


def join(arrays: list[Ints]) -> Ints:
    return arrays[0] if len(arrays) == 1 else np.concatenate([NO_INTS, *arrays])


def largest(merits: Numbers, limit: int) -> Ints:
    """The places of the `limit` largest, and of all that tie with the last of them."""
    if len(merits) <= limit or not limit:
        return np.arange(min(len(merits), limit))
    return np.flatnonzero(merits >= np.partition(merits, -limit)[-limit])


def gathered(tables: Iterable[pa.Table], rows: int, size: float = math.inf) -> Iterator[pa.Table]:
    """Joins small tables until they have that many rows, or bytes."""
    waiting: list[pa.Table] = []
    length = used = 0
    for table in tables:
        waiting.append(table)
        length, used = length + len(table), used + (table.nbytes if size < math.inf else 0)
        if length >= rows or used >= size:
            yield pa.concat_tables(waiting)
            waiting, length, used = [], 0, 0
    if length:
        yield pa.concat_tables(waiting)


def to_arrow(values: Numbers) -> pa.Array:
    """Numbers as an Arrow array. Unlike `pa.array`, this does not import pandas where it is installed."""
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def to_ints(values: pa.Array | pa.ChunkedArray, null: int = -1) -> Ints:
    values = values.cast(pa.int64())
    result: Ints = (values.fill_null(null) if values.null_count else values).to_numpy()
    return result


def to_mask(values: pa.Array | pa.ChunkedArray) -> Mask:
    result: Mask = values.fill_null(False).to_numpy(zero_copy_only=False)
    return result


def with_column(table: pa.Table, name: str, column: pa.Array | pa.ChunkedArray) -> pa.Table:
    return table.set_column(table.schema.get_field_index(name), table.schema.field(name), column)


def with_rows(table: pa.Table, rows: Mask, patch: pa.Table) -> pa.Table:
    """The table with the patch's values in these rows, for the columns that the patch has."""
    if not len(patch):
        return table
    # Arrow's `replace_with_mask` takes no lists.
    order = to_arrow(np.where(rows, len(table) + np.cumsum(rows) - 1, np.arange(len(table))))
    for name in patch.column_names:
        values = pa.chunked_array([*table[name].chunks, *patch[name].cast(table[name].type).chunks])
        table = with_column(table, name, values.take(order))
    return table


def with_mapped(texts: pa.Array, rows: Mask, change: Callable[[str], str | None]) -> pa.Array:
    """The texts, with those in these rows changed by a Python function."""
    if not rows.any():
        return texts
    changed = pa.array(map(change, texts.filter(rows).to_pylist()), texts.type)
    order = np.where(rows, len(texts) + np.cumsum(rows) - 1, np.arange(len(texts)))
    return pa.concat_arrays([texts, changed]).take(to_arrow(order))


def with_fields(table: pa.Table, fields: Sequence[pa.Field], rows: int) -> pa.Table:
    """The table's columns of these fields. One that it lacks is all null."""
    present = set(table.column_names)
    arrays = [table[field.name] if field.name in present else pa.nulls(rows, field.type) for field in fields]
    return pa.Table.from_arrays(arrays, schema=pa.schema(fields))


def whole(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def text_buffers(texts: pa.Array | pa.ChunkedArray) -> tuple[Ints, Numbers]:
    """Where each text starts and the last one ends, and their bytes. A null is empty."""
    texts = whole(texts.cast(pa.large_string()))
    _, offsets, data = texts.buffers()
    if not len(texts):
        return np.zeros(1, np.int64), np.zeros(0, np.uint8)
    bounds = np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    return bounds, np.frombuffer(data or b"", np.uint8)[: bounds[-1]]


def from_parts(parts: Sequence[Callable[[Ints], pa.Array]], part_of: Ints, within: Ints) -> pa.Array:
    """Gathers texts from several lookups: item `n` is what `parts[part_of[n]]` gives for `within[n]`.

    It is null where `part_of` is -1.
    """
    texts, places, done = [pa.nulls(1, pa.large_string())], np.zeros(len(part_of), np.int64), 1
    for number, part in enumerate(parts):
        if len(wanted := np.flatnonzero(part_of == number)):
            texts.append(part(within[wanted]).cast(pa.large_string()))
            places[wanted] = np.arange(done, done := done + len(wanted))
    return pa.concat_arrays(texts).take(to_arrow(places))
