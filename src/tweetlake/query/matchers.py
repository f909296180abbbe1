"""The matchers that a query is planned into. Each finds its rows in one index file."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from tweetlake.index.keys import Keys
from tweetlake.index.reading import Codes, Index, IndexFile
from tweetlake.query.rows import Rows, merged
from tweetlake.runtime.arrays import NO_INTS, Ints, distinct, is_among

Picker = Callable[[Keys], Codes]


class Step(NamedTuple):
    """A matcher that has looked up its keys in one file."""

    # About how many rows it has to touch. The cheapest step of an AND goes first, and the others check its rows.
    cost: int
    # Keeps those of the given rows that match.
    narrow: Callable[[Rows], Rows]


class Matcher(Protocol):
    def step(self, file: IndexFile) -> Step: ...


_NOTHING = Step(-1, lambda rows: rows.only(NO_INTS))
_EVERYTHING = Step(0, lambda rows: rows)


class HasKey(NamedTuple):
    name: str
    pick: Picker

    def step(self, file: IndexFile) -> Step:
        index = file[self.name]
        codes = self.pick(index.keys)
        if not (expected := index.estimate(codes)):
            return _NOTHING
        if expected == file.rows and not index.is_list:
            return _EVERYTHING

        def narrow(rows: Rows) -> Rows:
            if index.by_post and not rows.inverted and rows.size * (8 if index.is_list else 1) < expected:
                return rows.only(rows.listed[index.have(rows.listed, codes)])
            return rows.intersect(index.rows_with(codes, rows.start, rows.stop, expected))

        return Step(expected, narrow)


class Phrase(NamedTuple):
    words: Sequence[Picker]

    def step(self, file: IndexFile) -> Step:
        index = file["word"]
        picked = [pick(index.keys) for pick in self.words]
        rarest_first = sorted((index.estimate(codes), offset) for offset, codes in enumerate(picked))
        if not rarest_first[0][0] or len(picked) >> index.position_bits:
            return _NOTHING

        def narrow(rows: Rows) -> Rows:
            # An entry is its row and position as one number, so the next word's entry is that number plus one.
            first_offset = rarest_first[0][1]
            starts = _ascending_entries(index, picked[first_offset], rows.start) - first_offset
            if rows.size < file.rows:
                starts = starts[rows.contains(starts >> index.position_bits)]
            for _, offset in rarest_first[1:]:
                if len(starts):
                    starts = _common(starts + offset, index, picked[offset], rows.start) - offset
            return rows.only(distinct(starts >> index.position_bits))

        return Step(rarest_first[0][0], narrow)


def _ascending_entries(index: Index, codes: Codes, first_row: int) -> Ints:
    entries = index.entries_from(codes, first_row)
    if len(codes) > 1:
        entries.sort()
    return entries


def _common(wanted: Ints, index: Index, codes: Codes, first_row: int) -> Ints:
    """Those of the ascending entries that one of the keys has."""
    if not len(entries := _ascending_entries(index, codes, first_row)):
        return NO_INTS
    if len(wanted) * 8 < len(entries):
        return wanted[is_among(wanted, entries)]
    both = np.concatenate([wanted, entries], dtype=np.int32 if max(wanted[-1], entries[-1]) < 2**31 else np.int64)
    both.sort()
    common: Ints = both[np.flatnonzero(both[1:] == both[:-1])].astype(np.int64)
    return common


class During(NamedTuple):
    """Matches the posts from `since` up to `until`, in microseconds."""

    since: int
    until: int

    def step(self, file: IndexFile) -> Step:
        start, stop = file.times.searchsorted((self.since, self.until)).tolist()
        return Step(0, lambda rows: rows.between(start, stop))


class Listed(NamedTuple):
    """Rows that are known beforehand, in ascending order."""

    rows_in: Callable[[IndexFile], Ints]

    def step(self, file: IndexFile) -> Step:
        listed = self.rows_in(file)
        return Step(len(listed), lambda rows: rows.intersect(listed)) if len(listed) else _NOTHING


class Without(NamedTuple):
    operand: Matcher

    def step(self, file: IndexFile) -> Step:
        step = self.operand.step(file)
        if step is _NOTHING:
            return _EVERYTHING
        return Step(file.rows + step.cost, lambda rows: rows.without(step.narrow(rows)))


class AllOf(NamedTuple):
    operands: Sequence[Matcher]

    def step(self, file: IndexFile) -> Step:
        steps = []
        for operand in self.operands:
            if (step := operand.step(file)) is _NOTHING:
                return _NOTHING
            if step is not _EVERYTHING:
                steps.append(step)
        if len(steps) <= 1:
            return steps[0] if steps else _EVERYTHING
        steps.sort(key=lambda step: step.cost)

        def narrow(rows: Rows) -> Rows:
            for step in steps:
                if rows.size:
                    rows = step.narrow(rows)
            return rows

        return Step(next((step.cost for step in steps if step.cost), 0), narrow)


class AnyOf(NamedTuple):
    operands: Sequence[Matcher]

    def step(self, file: IndexFile) -> Step:
        steps = [step for operand in self.operands if (step := operand.step(file)) is not _NOTHING]
        if len(steps) <= 1:
            return steps[0] if steps else _NOTHING
        cost = sum(step.cost or file.rows for step in steps)
        return Step(cost, lambda rows: rows.only(merged([step.narrow(rows).array() for step in steps])))
