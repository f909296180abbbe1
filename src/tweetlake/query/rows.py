"""A set of rows in one index file."""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from tweetlake.runtime.arrays import NO_INTS, Ints, Mask, is_among, unique


class Rows(NamedTuple):
    """The rows in `listed`, or if `inverted`, all from `start` up to `stop` except those.

    The inverted form lets the empty query, a time range or a negation cost nothing for the rows that it keeps.
    """

    start: int
    stop: int
    listed: Ints = NO_INTS
    inverted: bool = True

    @property
    def size(self) -> int:
        return self.stop - self.start - len(self.listed) if self.inverted else len(self.listed)

    def only(self, rows: Ints) -> "Rows":
        """The subset that holds just the given rows, which ascend and all lie in this set."""
        return Rows(self.start, self.stop, rows, False)

    def array(self) -> Ints:
        if not self.inverted:
            return self.listed
        if not len(self.listed):
            return np.arange(self.start, self.stop)
        rows = np.flatnonzero(self._mask())
        rows += self.start
        return rows

    def between(self, start: int, stop: int) -> "Rows":
        start = max(start, self.start)
        stop = max(start, min(stop, self.stop))
        listed = self.listed[self.listed.searchsorted(start) : self.listed.searchsorted(stop)]
        return Rows(start, stop, listed, self.inverted)

    def contains(self, rows: Ints) -> Mask:
        """Which of the rows, in any order, lie in this set."""
        inside = (rows >= self.start) & (rows < self.stop)
        if not len(self.listed):
            return inside & self.inverted
        # A binary search costs about as much as clearing and filling this many bytes of a mask.
        if len(rows) * 256 > self.stop - self.start + len(self.listed) * 16:
            return inside & self._mask().take(rows - self.start, mode="clip")
        return inside & (is_among(rows, self.listed) ^ self.inverted)

    def intersect(self, rows: Ints) -> "Rows":
        """Those of the given ascending rows that lie in this set."""
        rows = rows[rows.searchsorted(self.start) : rows.searchsorted(self.stop)]
        if self.inverted and not len(self.listed):
            return self.only(rows)
        if self.inverted or len(rows) <= len(self.listed):
            return self.only(rows[self.contains(rows)])
        return self.only(self.listed[self.only(rows).contains(self.listed)])

    def without(self, other: "Rows") -> "Rows":
        """This set less `other`, which is a subset of it."""
        if not other.size:
            return self
        if not self.inverted:
            return self.only(self.listed[~other.contains(self.listed)])
        if not other.inverted:
            return Rows(self.start, self.stop, merged([self.listed, other.listed]))
        before, after = self.between(self.start, other.start), self.between(other.stop, self.stop)
        return self.only(np.concatenate([before.array(), self.intersect(other.listed).listed, after.array()]))

    def first(self, count: int) -> Ints:
        if not self.inverted:
            return self.listed[:count]
        return self.between(self.start, self._nth(count)).array()

    def last(self, count: int) -> Ints:
        if not self.inverted:
            return self.listed[max(0, self.size - count) :]
        return self.between(self._nth(max(0, self.size - count)), self.stop).array()

    def ranks(self, rows: Ints) -> Ints:
        """How many of this set's rows come before each of the given ones."""
        listed = self.listed.searchsorted(rows)
        return np.minimum(np.maximum(rows, self.start), self.stop) - self.start - listed if self.inverted else listed

    def _nth(self, count: int) -> int:
        """The row of an inverted set that has `count` rows before it."""
        left_out = bisect_right(range(len(self.listed)), self.start + count, key=lambda n: self.listed.item(n) - n)
        return self.start + count + left_out

    def _mask(self) -> Mask:
        mask = np.full(self.stop - self.start, self.inverted)
        mask[self.listed - self.start if self.start else self.listed] = not self.inverted
        return mask


def merged(arrays: list[Ints]) -> Ints:
    """The union of ascending arrays."""
    arrays = [array for array in arrays if len(array)]
    if len(arrays) <= 1:
        return arrays[0] if arrays else NO_INTS
    return unique(np.concatenate(arrays).astype(np.int32)).astype(np.int64)
