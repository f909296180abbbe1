"""Deciding, in the order of the sources, whether each copy of a post is new, fuller or a duplicate."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.index.encoding import encode
from tweetlake.index.reading import IndexFile
from tweetlake.model.post import MADE_UP
from tweetlake.runtime.arrays import Ints, Mask
from tweetlake.store.tables import MARKS, OUTCOMES, REPLACED

ADDED, FULLER, DUPLICATE = map(OUTCOMES.index, ("added", "replaced", "duplicates"))
_NO_COPY = -1


class Decisions(NamedTuple):
    # For each copy, its place in OUTCOMES.
    outcomes: Ints
    # Whether another collection holds the id.
    repeated: Mask
    # The duplicates that are fuller in some way than the copy that stays, such as a whole row against a cut API object.
    says_more: Mask


class Deduplicator:
    """Deduplicates the posts of one commit, against the lake and against each other."""

    def __init__(self, files: Sequence[IndexFile]) -> None:
        self._files, self._collection, self._load = files, "", 0
        self._fullness: dict[str, int] = {}
        # The ids that this commit brings to earlier collections.
        self._elsewhere: set[str] = set()
        self._marks: list[tuple[str, str, int, str, int]] = []

    def start_collection(self, collection: str, load: int) -> None:
        """Moves on to a collection's posts, unless they are the current ones.

        A commit must not return to an earlier collection, since the fullness of its posts is forgotten here.
        """
        if collection != self._collection:
            self._elsewhere.update(self._fullness)
            self._collection, self._load, self._fullness = collection, load, {}

    def decide(self, ids: pa.Array, fullness: Ints) -> Decisions:
        held, repeated = self._look_up(ids)
        outcomes = np.where(fullness > held, ADDED, DUPLICATE)
        says_more = (fullness < held) & (fullness & ~held > 0)
        candidates = np.flatnonzero(fullness > held)
        names: list[str] = (ids if len(candidates) == len(ids) else ids.take(candidates)).to_pylist()
        if self._elsewhere:
            repeated[candidates] |= np.fromiter(map(self._elsewhere.__contains__, names), bool, len(names))
        fresh = dict(zip(names, fullness[candidates].tolist(), strict=True))
        if len(fresh) == len(names) and held.max() == _NO_COPY and self._fullness.keys().isdisjoint(fresh):
            self._fullness |= fresh
            return Decisions(outcomes, repeated, says_more)
        known, pending = self._fullness, zip(candidates.tolist(), names, fullness[candidates].tolist(), strict=True)
        for (place, name, value), in_lake in zip(pending, held[candidates].tolist(), strict=True):
            before = known.get(name, in_lake)
            if value <= before:
                outcomes[place], says_more[place] = DUPLICATE, value & ~before
                continue
            known[name] = value
            if before != _NO_COPY:
                outcomes[place] = FULLER
                self._marks.append((REPLACED, name, self._load, self._collection, before))
        return Decisions(outcomes, repeated, says_more)

    def marks(self) -> pa.Table:
        return MARKS.table_of(self._marks)

    def _look_up(self, ids: pa.Array) -> tuple[Ints, Mask]:
        """For each id, the fullness of the collection's best copy, and whether another collection has one."""
        if not self._files:
            return np.full(len(ids), _NO_COPY), np.zeros(len(ids), bool)
        keys, codes = encode(ids, "id")
        held, elsewhere = np.full(len(keys), _NO_COPY), np.zeros(len(keys), bool)
        for file in self._files:
            found, rows = file.rows_with("id", keys)
            if len(found):
                index = file["collection"]
                is_here = index.have(rows, index.keys.exactly(self._collection))
                np.maximum.at(held, found[is_here], file.numbers("fullness", rows[is_here]))
                elsewhere[found[~is_here]] = True
        return held[codes], elsewhere[codes]


class Twins:
    """Completes the made-up ids of one source with the number of identical records that came before."""

    def __init__(self) -> None:
        # Sorted runs of 60-bit hashes, each at least twice as long as the next: 8 bytes a record.
        self._runs: list[Ints] = []

    def __bool__(self) -> bool:
        return bool(self._runs)

    def number(self, ids: pa.Array, made_up: list[int]) -> pa.Array:
        mask = np.zeros(len(ids), bool)
        mask[made_up] = True
        stems = ids.filter(mask)
        hashes = np.array([int(stem[len(MADE_UP) :][:15], 16) for stem in stems.to_pylist()], np.int64)
        order = np.argsort(hashes, kind="stable")
        run = hashes[order]
        earlier = np.arange(len(run)) - run.searchsorted(run)
        for other in self._runs:
            earlier += other.searchsorted(run, "right") - other.searchsorted(run)
        while self._runs and len(self._runs[-1]) < 2 * len(run):
            run = np.sort(np.concatenate([self._runs.pop(), run]))
        self._runs.append(run)
        numbers = pa.array(earlier[np.argsort(order)]).cast(pa.string())
        return pc.replace_with_mask(ids, mask, pc.binary_join_element_wise(stems, numbers, "-"))
