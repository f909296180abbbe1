"""The keys that selected rows have in an index."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tweetlake.index.definitions import BUILT_IN, KeyKind
from tweetlake.index.encoding import encode, unite
from tweetlake.index.keys import Keys
from tweetlake.index.reading import IndexFile
from tweetlake.model.post import TIME
from tweetlake.query.rows import Rows
from tweetlake.runtime.arrays import LOW_HALF, Ints, join, offsets_of, run_starts, tally, to_arrow, unique
from tweetlake.store.folder import Folder

_BATCH = 1 << 18
# Reading one post's row group takes about as long as scanning this many entries.
_ENTRIES_PER_READ = 50_000


class Tally(NamedTuple):
    """Ascending codes of one file's keys, each with a number of posts."""

    keys: Keys
    codes: Ints
    counts: Ints


def keyed_rows(folder: Folder, file: IndexFile, field: str, rows: Rows) -> Iterator[tuple[Ints, Ints]]:
    """Yields batches of rows and codes, with one pair for each distinct key of each row."""
    index = file[field]
    if index.by_post:
        for start in range(rows.start, rows.stop, step := _BATCH if rows.size > _BATCH else file.rows):
            listed = rows.between(start, start + step).array()
            places, codes = index.codes_of(listed)
            yield listed[places], codes
    elif rows.size * _ENTRIES_PER_READ < index.total_entries and not len(file.dead_rows):
        yield _from_posts(folder, file, field, rows.array())
    else:
        cuts = np.flatnonzero(run_starts(offsets_of(index.counts.slice())[:-1] // (4 * _BATCH))).tolist()
        for start, stop in zip(cuts, [*cuts[1:], len(index.keys)], strict=False):
            places, entries = index.pairs(range(start, stop))
            entries >>= index.position_bits
            wanted = np.flatnonzero(rows.contains(entries) & (run_starts(entries) | run_starts(places)))
            yield entries[wanted], places[wanted] + start


def _from_posts(folder: Folder, file: IndexFile, field: str, rows: Ints) -> tuple[Ints, Ints]:
    from tweetlake.index.key_functions import keys_of
    from tweetlake.query.fetch import fetch

    definition, index = BUILT_IN[field], file[field]
    values = keys_of(definition, fetch(folder, [file], np.zeros_like(rows), rows, definition.columns))
    if index.is_list:
        values, rows = values.flatten(), np.repeat(rows, index.lengths(rows))
    keys, codes = encode(values, definition.kind)
    pairs = unique((rows << 32 | index.keys.find(keys)[codes])[codes >= 0]) if len(keys) else rows[:0]
    return pairs >> 32, pairs & LOW_HALF


def count_keys(folder: Folder, file: IndexFile, field: str, rows: Rows) -> Tally:
    index = file[field]
    everything = Rows(0, file.rows)
    if rows.inverted and rows.size * 2 > file.rows:
        # The index knows each key's total, so it is quicker to count what is left out.
        counts = index.counts.slice()
        if rows.size == file.rows:
            return Tally(index.keys, np.arange(len(counts)), counts)
        left_out = count_keys(folder, file, field, everything.without(rows))
        counts[left_out.codes] -= left_out.counts
    elif index.by_post and rows.size <= _BATCH:
        return Tally(index.keys, *tally(index.codes_of(rows.array())[1], len(index.keys)))
    else:
        counts = np.zeros(len(index.keys), np.int64)
        for _, codes in keyed_rows(folder, file, field, rows):
            np.add.at(counts, codes, 1)
    codes = np.flatnonzero(counts > 0)
    return Tally(index.keys, codes, counts[codes])


def add_up(tallies: list[Tally]) -> tuple[Keys, Ints, list[Ints]]:
    """Merges tallies. Returns all their keys, the totals, and the place of each tally's keys among them."""
    if not tallies:
        return Keys.of(), join([]), []
    keys, places = unite([counted.keys.subset(counted.codes) for counted in tallies])
    totals = np.zeros(len(keys), np.int64)
    for counted, where in zip(tallies, places, strict=True):
        totals[where] += counted.counts
    return keys, totals, places


def values_of(kind: KeyKind, keys: Keys, codes: Ints) -> pa.Array:
    """Keys as a result shows them: ids as text, other numbers as numbers."""
    if kind in ("number", "time"):
        numbers = to_arrow(keys.numbers[codes])
        return numbers.cast(TIME) if kind == "time" else numbers
    return keys.as_text().take(to_arrow(codes))
