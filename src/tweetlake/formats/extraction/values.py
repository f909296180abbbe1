"""One field of many records, for writing a format's rules on columns. Choosing between fields moves only numbers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.formats.extraction.fields import COUNT, FLAG, INNER, KIND, LIST, OBJECT, ROOT, SLOT
from tweetlake.formats.extraction.tape import Forgiving, Tape
from tweetlake.runtime.arrays import Ints, Mask, Numbers, offsets_of, ranges, to_arrow, to_mask


class Values:
    def __init__(self, tape: Tape, values: Ints, field: int = ROOT) -> None:
        self._tape, self._values, self._field = tape, values, field
        self._row = tape.fields.rows[field]

    def __len__(self) -> int:
        return len(self._values)

    def __getitem__(self, name: str) -> "Values":
        """A field of these objects. It is null where they are."""
        field = self._tape.fields.members[self._row[INNER]][name]
        return Values(self._tape, self._tape.slots[self._tape.fields.rows[field][SLOT] :].take(self._values), field)

    def __or__(self, other: "Values") -> "Values":
        """As Python's `or`, except that an empty value is kept where the other is null."""
        return self.where(self.filled | ~other.present, other)

    @property
    def present(self) -> Mask:
        found: Mask = self._values != 0
        return found

    @property
    def filled(self) -> Mask:
        """True unless the value is null, false, empty or a count of zero."""
        kind, tape, values = self._row[KIND], self._tape, self._values
        if kind == OBJECT:
            return self.present
        if kind in (COUNT, FLAG):
            return values < ~0
        lengths: Numbers = tape.slots.take(values) if kind == LIST else tape.bounds[1:][values] - tape.bounds[values]
        return lengths > 0

    def where(self, rows: Mask, other: "Values | None" = None) -> "Values":
        """These values in the rows, and elsewhere null or the others, whose shape must be this one or a subclass."""
        return Values(self._tape, np.where(rows, self._values, 0 if other is None else other._values), self._field)

    def take(self, rows: Ints | Mask) -> "Values":
        return Values(self._tape, self._values[rows], self._field)

    def at(self, rows: Ints) -> "Values":
        """As `take`, with null for row -1."""
        return Values(self._tape, np.append(self._values, 0)[rows], self._field)

    def read_alike(self, records: Sequence[Any], decode: Forgiving) -> tuple["Values", pa.Array]:
        """Reads more objects of this shape, which rules can then mix with these. Also gives their bytes."""
        roots, copies = self._tape.read_whole(records, decode, self._field)
        return Values(self._tape, roots, self._field), copies

    def item(self, place: int) -> "Values":
        """One item of each list, or null where the list is too short."""
        slots = self._tape.slots
        return Values(
            self._tape, slots[np.where(self.lengths() > place, self._values + 1 + place, 0)], self._row[INNER]
        )

    def lengths(self) -> Ints:
        return self._tape.slots.take(self._values)

    def items(self) -> "Items":
        lengths = self.lengths()
        values = self._tape.slots.take(ranges(self._values + 1, lengths))
        return Items(Values(self._tape, values, self._row[INNER]), offsets_of(lengths))

    def texts(self) -> pa.Array:
        if not self._values.any():
            return pa.nulls(len(self), pa.string())
        return pc.take(self._tape.texts(), self._nullable(self._values), boundscheck=False)

    def nonempty(self) -> pa.Array:
        """The texts, with null for an empty one."""
        return self.where(self.filled).texts()

    def counts(self) -> pa.Array:
        return self._nullable(~self._values)

    def flags(self) -> pa.Array:
        return self.counts().cast(pa.bool_())

    def reals(self) -> Numbers:
        """Null becomes NaN."""
        found: Numbers = self.texts().cast(pa.float64()).to_numpy(zero_copy_only=False)
        return found

    def _nullable(self, numbers: Ints) -> pa.Array:
        validity = pa.py_buffer(np.packbits(self.present, bitorder="little"))
        return pa.Array.from_buffers(pa.int64(), len(numbers), [validity, pa.py_buffer(numbers)])


class Items(NamedTuple):
    """The items of many lists, one list after another."""

    values: Values
    offsets: Ints

    @property
    def rows(self) -> Ints:
        """The row of each item."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def first(self, chosen: Mask) -> Values:
        """Each row's first chosen item, or null."""
        before = offsets_of(chosen)[self.offsets]
        return self.values.take(chosen).at(np.where(np.diff(before) > 0, before[:-1], -1))

    def last(self, chosen: Mask) -> Values:
        before = offsets_of(chosen)[self.offsets]
        return self.values.take(chosen).at(np.where(np.diff(before) > 0, before[1:] - 1, -1))

    def lists(self, column: pa.Array, kept: Mask) -> pa.Array:
        """A list for each row, from a value for each item."""
        offsets = offsets_of(kept)[self.offsets].astype(np.int32)
        kind = pa.list_(pa.field("element", column.type))
        return pa.ListArray.from_arrays(to_arrow(offsets), column if kept.all() else column.filter(kept), kind)

    def texts(self, values: Values) -> pa.Array:
        """A list for each row, of those of the items' texts that are not empty."""
        return self.lists(values.texts(), values.filled)


def lists_of(count: int, *parts: tuple[Ints, pa.Array]) -> pa.Array:
    """A list for each of `count` rows. Each part has rows and a text for each, and nulls are left out."""
    rows, texts = np.concatenate([rows for rows, _ in parts]), pa.concat_arrays([texts for _, texts in parts])
    kept = np.flatnonzero(to_mask(texts.is_valid()))
    offsets = offsets_of(np.bincount(rows[kept], minlength=count)).astype(np.int32)
    items = texts.take(to_arrow(kept[np.argsort(rows[kept], kind="stable")]))
    return pa.ListArray.from_arrays(to_arrow(offsets), items, pa.list_(pa.field("element", texts.type)))
