"""Reading an index file.

A file numbers the posts of its segments in order of time, then of id. These numbers are its rows, so a span of time
is a span of rows, and the newest posts are at the end of every key's entries.
"""

import copy
from bisect import bisect_left
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from tweetlake.index.container import Container, OutdatedError
from tweetlake.index.definitions import IN_STATE, KEPT_STATES, IndexSet
from tweetlake.index.keys import Keys
from tweetlake.runtime.arrays import NO_INTS, NO_TIME, Ints, Mask, distinct, is_among, offsets_of, ranges, tally

# A key that one row in this many has gets no entries, if each row has one key: scanning the rows is as quick.
DENSE = 16

Codes = range | Ints


class _SparseStarts:
    """Where each row's codes start, worked out from the ascending rows of all entries."""

    def __init__(self, entry_rows: Ints) -> None:
        self._entry_rows = entry_rows

    def at(self, row: int) -> int:
        return int(self._entry_rows.searchsorted(row))

    def take(self, rows: Ints) -> Ints:
        return self._entry_rows.searchsorted(rows)


class Index:
    """One index of a file. An entry is `row << position_bits | position`."""

    def __init__(self, container: Container, name: str, rows: int) -> None:
        layout = container.directory[name]
        self.rows = rows
        self.is_list: bool = layout["is_list"]
        self.by_post: bool = layout["by_post"]
        self.position_bits: int = layout["position_bits"]
        self.keys = Keys.read(container, name)
        self.counts = container.packed(f"{name}.counts")
        self._starts = container.packed(f"{name}.starts")
        self._entries = container.packed(f"{name}.entries")
        # Each row's code plus one, or 0. For lists, the codes of all rows, which `_row_starts` divides.
        self._codes = container.packed(f"{name}.codes")
        self._row_starts = (
            _SparseStarts(container.plain(f"{name}.entry_rows"))
            if f"{name}.entry_rows" in container.directory
            else container.packed(f"{name}.row_starts")
        )

    @property
    def total_entries(self) -> int:
        return len(self._entries)

    @property
    def has_dense_keys(self) -> bool:
        return self.by_post and not self.is_list and bool((np.diff(self._starts.slice()) == 0).any())

    def estimate(self, codes: Codes) -> int:
        """How many rows have one of the keys, or more if some have several."""
        if isinstance(codes, range):
            if len(codes) <= 1:
                return self.counts.at(codes.start) if codes else 0
            return int(self.counts.slice(codes.start, codes.stop).sum())
        return int(self.counts.take(codes).sum())

    def entries(self, codes: Codes) -> Ints:
        """The stored entries of the keys, one key after another."""
        if isinstance(codes, range):
            return self._entries.slice(self._starts.at(codes.start), self._starts.at(codes.stop)) if codes else NO_INTS
        starts = self._starts.take(codes)
        return self._entries.take(ranges(starts, self._starts.take(codes + 1) - starts))

    def entries_from(self, codes: Codes, row: int) -> Ints:
        """As `entries`, but those of earlier rows may be left out."""
        if not row or len(codes) != 1:
            return self.entries(codes)
        first, stop = self._starts.at(int(codes[0])), self._starts.at(int(codes[0]) + 1)
        start = bisect_left(range(stop), row << self.position_bits, first, key=self._entries.at)
        return self._entries.slice(start, stop)

    def pairs(self, codes: Codes, labels: Ints | None = None) -> tuple[Ints, Ints]:
        """Two arrays with an item for each entry of the keys: its key's place in `codes`, or label, and the entry."""
        wanted = np.arange(codes.start, codes.stop) if isinstance(codes, range) else codes
        stored = self._starts.take(wanted + 1) - self._starts.take(wanted)
        labels = np.arange(len(wanted)) if labels is None else labels
        places, entries = [np.repeat(labels, stored)], [self.entries(codes)]
        if len(dense := np.flatnonzero(stored == 0)):
            codes_plus_one = self._codes.slice()
            for place in dense.tolist():
                entries.append(np.flatnonzero(codes_plus_one == wanted[place] + 1))
                places.append(np.full(len(entries[-1]), labels[place]))
            return np.concatenate(places), np.concatenate(entries)
        return places[0], entries[0]

    def rows_with(self, codes: Codes, start: int, stop: int, expected: int) -> Ints:
        """The rows from `start` up to `stop` that have one of the keys. `expected` is their `estimate`."""
        if self.by_post and not self.is_list and expected * DENSE >= self.rows:
            rows = np.flatnonzero(self._is_one_of(self._codes.slice(start, stop), codes, shift=1))
            rows += start
            return rows
        rows = self.entries_from(codes, start)
        if self.position_bits:
            rows >>= self.position_bits
        if len(codes) > 1:
            rows = tally(rows, self.rows)[0]
        elif start or len(rows) > expected:
            rows = distinct(rows)
        return rows if stop - start == self.rows else rows[rows.searchsorted(start) : rows.searchsorted(stop)]

    def have(self, rows: Ints, codes: Codes) -> Mask:
        """Which of the rows have one of the keys. Needs `by_post`."""
        if not self.is_list:
            return self._is_one_of(self._codes.take(rows), codes, shift=1)
        places, found = self.codes_of(rows)
        mask = np.zeros(len(rows), bool)
        mask[places[self._is_one_of(found, codes, shift=0)]] = True
        return mask

    def code_of(self, rows: Ints) -> Ints:
        """Each row's code, or -1, where a row has at most one."""
        return self._codes.take(rows) - 1

    def codes_of(self, rows: Ints) -> tuple[Ints, Ints]:
        """A pair for each key of each row: the row's place in `rows`, and the code. Needs `by_post`."""
        if not self.is_list:
            codes = self.code_of(rows)
            places = np.flatnonzero(codes >= 0)
            return places, codes[places]
        starts = self._row_starts.take(rows)
        lengths = self._row_starts.take(rows + 1) - starts
        places = np.repeat(np.arange(len(rows)), lengths)
        starts -= offsets_of(lengths)[:-1]
        return places, self._codes.take(starts[places] + np.arange(len(places)))

    def lengths(self, rows: Ints) -> Ints:
        """How many entries each row has in a list index."""
        return self._row_starts.take(rows + 1) - self._row_starts.take(rows)

    def entries_between(self, start: int, stop: int) -> int:
        return self._row_starts.at(stop) - self._row_starts.at(start)

    def _is_one_of(self, values: Ints, codes: Codes, shift: int) -> Mask:
        if isinstance(codes, range):
            if len(codes) == 1:
                same: Mask = values == codes.start + shift
                return same
            return (values >= codes.start + shift) & (values < codes.stop + shift)
        if len(values) * 8 < len(self.keys):
            return is_among(values, codes + shift)
        table = np.zeros(len(self.keys) + 1, bool)
        table[codes + shift] = True
        return table[values]


class Numbered:
    """A file that gives each post of some segments a row."""

    def __init__(self, path: Path) -> None:
        self.path, self.container = path, Container(path)
        # The names of the segments covered, and how many posts each holds.
        self.segments: dict[str, int] = self.container.directory["segments"]
        self.rows = sum(self.segments.values())
        if not self.container.directory.get("numbering"):
            raise OutdatedError(f"{path} does not name its row order")
        # A random name for the row order. Index files with equal names use the same row numbers.
        self.numbering: str = self.container.directory["numbering"]
        self._indexes: dict[str, Index] = {}

    def __getitem__(self, name: str) -> Index:
        if name not in self._indexes:
            self._indexes[name] = Index(self.container, name, self.rows)
        return self._indexes[name]

    @cached_property
    def segment_starts(self) -> Ints:
        return offsets_of(np.array(list(self.segments.values())))

    def places(self, rows: Ints) -> Ints:
        """Where rows lie in the segments, counted through one segment after another."""
        return self.container.packed("places").take(rows)

    def rows_by_segment(self) -> dict[str, Ints]:
        """The row of each post of each segment."""
        rows = np.empty(self.rows, np.int64)
        rows[self.places(np.arange(self.rows))] = np.arange(self.rows)
        return dict(zip(self.segments, np.split(rows, self.segment_starts[1:-1]), strict=True))

    def by_segment(self, places: Ints) -> dict[str, Ints]:
        """Divides ascending places into the positions within each segment."""
        cuts = places.searchsorted(self.segment_starts).tolist()
        return {
            name: places[cuts[number] : cuts[number + 1]] - self.segment_starts[number]
            for number, name in enumerate(self.segments)
            if cuts[number] < cuts[number + 1]
        }


class IndexFile(Numbered):
    """The built-in indexes of a group."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.times: Ints = self.container.plain("times")
        # The names of the attached sets, the oldest first, each with the names of its indexes.
        self.attached: dict[str, list[str]] = {}
        # A file outlives the segments that a small change replaces. Their rows are dead, and are never selected.
        self.live_segments = self.segments

    def covering(self, segments: Collection[str]) -> "IndexFile":
        """The same file, with only these of its segments live."""
        if len(segments) == len(self.live_segments):
            return self
        file = copy.copy(self)
        file.live_segments = {name: self.segments[name] for name in segments}
        vars(file).pop("dead_rows", None)
        return file

    @cached_property
    def dead_rows(self) -> Ints:
        if len(self.live_segments) == len(self.segments):
            return NO_INTS
        is_dead = np.repeat([name not in self.live_segments for name in self.segments], np.diff(self.segment_starts))
        return np.flatnonzero(is_dead[self.container.packed("places").slice()])

    def attach(self, index_set: IndexSet, sidecar: Numbered) -> None:
        """Offers the indexes of a sidecar as if they were this file's."""
        names = [index.name for index in index_set.definitions]
        self._indexes |= {name: sidecar[name.partition(IN_STATE)[0]] for name in names}
        self.attached[index_set.name] = names
        name = index_set.name.partition(IN_STATE)[0]
        # Each map holds a file open, and a server may see any number of states.
        for old in [other for other in list(self.attached) if other.startswith(name + IN_STATE)][:-KEPT_STATES]:
            for index in self.attached.pop(old, ()):
                self._indexes.pop(index, None)

    @property
    def sequence_range(self) -> tuple[int, int]:
        low, high = self.container.directory["sequences"]
        return low, high

    @cached_property
    def first_timed(self) -> int:
        """The first row that has a time. Rows without one sort first."""
        return int(self.times.searchsorted(NO_TIME, "right"))

    def numbers(self, name: str, rows: Ints) -> Ints:
        """Each row's key in an index of whole numbers, or 0."""
        index = self[name]
        codes = index.code_of(rows)
        if not len(index.keys.numbers):
            return np.zeros(len(rows), np.int64)
        return np.where(codes >= 0, index.keys.numbers[codes], 0)

    def values(self, name: str, rows: Ints) -> Ints:
        """One of the `ROW_VALUES` of each row."""
        return self.stored_values(name, self.places(rows))

    def stored_values(self, name: str, places: Ints) -> Ints:
        return self.container.packed(f"value {name}").take(places)

    def texts(self, name: str, rows: Ints) -> pa.Array:
        """Each row's key as text, or null, in an index where a row has at most one."""
        index = self[name]
        codes = index.code_of(rows)
        if (is_known := codes >= 0).all():
            return index.keys.texts_at(codes).cast(pa.string())
        known = index.keys.texts_at(codes[is_known]).cast(pa.string())
        return known.take(pa.array(np.cumsum(is_known) - 1, mask=~is_known))

    def rows_with(self, name: str, keys: Keys) -> tuple[Ints, Ints]:
        """A pair for each live row that has one of the keys in an index: the key's place in `keys`, and the row."""
        index = self[name]
        codes = index.keys.find(keys)
        found = np.flatnonzero(codes >= 0)
        if not len(found):
            return NO_INTS, NO_INTS
        places, rows = index.pairs(codes[found])
        if len(self.live_segments) < len(self.segments):
            is_live = np.array([name in self.live_segments for name in self.segments])
            kept = is_live[self.segment_starts.searchsorted(self.places(rows), "right") - 1]
            places, rows = places[kept], rows[kept]
        return found[places], rows
