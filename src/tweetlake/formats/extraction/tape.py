"""The listed fields of many JSON records, in two flat arrays. The extractor and the forgiving decoder fill it alike.

A value is one number, and 0 is null. An object's is where its slots start, and a list's where its length and items
do. A text's is its number among the texts. A count's or a flag's is its bitwise complement.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from tweetlake.formats.extraction.fields import (
    COUNT,
    FLAG,
    ID,
    INNER,
    KIND,
    OBJECT,
    REAL,
    ROOT,
    TEXT,
    StrictShape,
    fields_of,
)
from tweetlake.runtime.arrays import NO_INTS, Ints, Numbers, offsets_of, text_buffers
from tweetlake.runtime.kernel_cache import is_cached

# Stands for an id that is a fraction or negative: it is there, but names nothing.
_UNUSABLE_ID = "0.0"
# Decodes any record into a struct of this type.
Forgiving = Callable[[Any, bytes], Any]


class Tape:
    def __init__(self, shape: type[msgspec.Struct], is_compiled: bool) -> None:
        """Without `is_compiled` it is ten times slower, but does not wait for numba."""
        self.fields, self._is_compiled = fields_of(shape), is_compiled
        # The first slots stay 0, so every field of null is null.
        self.slots: Ints = np.zeros(max(map(len, self.fields.members)), np.int64)
        self.bounds, self._heap = np.zeros(2, np.int32), np.zeros(0, np.uint8)
        # How many slots and texts there are.
        self._used = np.array([len(self.slots), 1])

    def read(self, data: bytes, starts: Ints, stops: Ints, field: int = ROOT) -> tuple[Ints, pa.Array]:
        """The value and the bytes of the record at each span. One that is not valid JSON of the shape gives 0."""
        if self._is_compiled:
            roots, records = self._extract(data, starts, stops, field)
        else:
            spans = zip(starts.tolist(), stops.tolist(), strict=True)
            roots, records = np.zeros(len(starts), np.int64), pa.array([data[a:b] for a, b in spans], pa.binary())
        decode, structs = _decoder(self.fields.shape_of(field)).decode, {}
        for place in np.flatnonzero(roots == 0).tolist():
            with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                structs[place] = decode(data[starts[place] : stops[place]])
        roots[list(structs)] = self._write(list(structs.values()), field)
        return roots, records

    def read_whole(self, records: Sequence[Any], decode: Forgiving, field: int = ROOT) -> tuple[Ints, pa.Array]:
        """As `read`, for separate buffers. Those that do not fit the shape are given to `decode`."""
        if not records:
            return NO_INTS, pa.array([], pa.binary())
        offsets = offsets_of(np.fromiter(map(len, records), np.int64, len(records)))
        roots, copies = self.read(b"".join(records), offsets[:-1].copy(), offsets[1:].copy(), field)
        unfit, shape = np.flatnonzero(roots == 0), self.fields.shape_of(field)
        roots[unfit] = self._write([decode(shape, bytes(records[place])) for place in unfit.tolist()], field)
        return roots, copies

    def add(self, structs: Sequence[msgspec.Struct]) -> Ints:
        """The values of records that have been decoded already."""
        roots = np.zeros(len(structs), np.int64)
        if self._is_compiled and structs:
            data = msgspec.json.Encoder().encode_lines(structs)
            roots, _ = self._extract(data, *line_spans(data, is_compiled=True))
        doubted = np.flatnonzero(roots == 0)
        roots[doubted] = self._write([structs[place] for place in doubted.tolist()])
        return roots

    def texts(self) -> pa.Array:
        """All texts by their numbers. Number 0 is empty."""
        buffers = [None, pa.py_buffer(self.bounds), pa.py_buffer(self._heap)]
        return pa.Array.from_buffers(pa.string(), int(self._used[1]), buffers)

    def _extract(self, data: bytes, starts: Ints, stops: Ints, field: int = ROOT) -> tuple[Ints, pa.Array]:
        from tweetlake.formats.extraction.extractor import extract
        from tweetlake.runtime.chunks import PADDING

        offsets = offsets_of(stops - starts).astype(np.int32)
        size = int(offsets[-1]) + 2 * PADDING
        # Real records need a fraction of these slots and texts. One that finds none left is doubted.
        self._reserve(size // 6 + 4 * len(self.fields.rows), size // 12, size)
        records, fields = pa.allocate_buffer(size), self.fields
        source = np.frombuffer(data, np.uint8), starts, stops, np.frombuffer(records, np.uint8), field
        roots = extract(
            *source, fields.table, fields.buckets, fields.keys, self.slots, self.bounds, self._heap, self._used
        )
        return roots, pa.Array.from_buffers(pa.binary(), len(starts), [None, pa.py_buffer(offsets), records])

    def _write(self, structs: Sequence[msgspec.Struct], root: int = ROOT) -> list[int]:
        if not structs:
            return []
        first_slot, first_text = map(int, self._used)
        rows, members = self.fields.rows, [list(members.values()) for members in self.fields.members]
        slots: list[int] = []
        texts: list[str] = []

        def value_of(value: Any, field: int) -> int:
            kind = rows[field][KIND]
            if kind in (TEXT, ID, REAL):
                is_unusable = kind == ID and type(value) is not str and (type(value) is float or value < 0)
                texts.append(_UNUSABLE_ID if is_unusable else str(value))
                return first_text + len(texts) - 1
            if kind in (COUNT, FLAG):
                return ~int(value)
            if kind == OBJECT:
                pairs = zip(msgspec.structs.astuple(value), members[rows[field][INNER]], strict=False)
                values = [0 if inner is None else value_of(inner, number) for inner, number in pairs]
            else:
                # A field that takes a list or a text has a text as its one item.
                items = [value] if value and type(value) is str else value
                values = [len(items), *(0 if item is None else value_of(item, rows[field][INNER]) for item in items)]
            slots.extend(values)
            return first_slot + len(slots) - len(values)

        roots = [value_of(struct, root) for struct in structs]
        bounds, content = text_buffers(pa.array(texts, pa.large_string()))
        self._reserve(len(slots), len(texts), len(content))
        at = self.bounds[first_text]
        self.slots[first_slot : first_slot + len(slots)] = slots
        self.bounds[first_text : first_text + len(bounds)] = bounds + at
        self._heap[at : at + len(content)] = content
        self._used += len(slots), len(texts)
        return roots

    def _reserve(self, slots: int, texts: int, size: int) -> None:
        used_slots, used_texts = self._used.tolist()
        self._heap = _with_room(self._heap, int(self.bounds[used_texts]), size)
        self.slots = _with_room(self.slots, used_slots, slots)
        self.bounds = _with_room(self.bounds, used_texts + 1, texts)


def is_extractor_ready() -> bool:
    return is_cached(Path(__file__).with_name("extractor.py"))


def line_spans(data: bytes, is_compiled: bool) -> tuple[Ints, Ints]:
    """Where each line starts and stops, without its line ending."""
    codes = np.frombuffer(data, np.uint8)
    if is_compiled:
        from tweetlake.formats.extraction.extractor import newlines

        ends = newlines(codes)
    else:
        ends = np.flatnonzero(codes == ord("\n"))
    if data and not data.endswith(b"\n"):
        ends = np.append(ends, len(data))
    starts = np.append(0, ends + 1)[:-1]
    return starts, ends - ((ends > starts) & (codes[ends - 1] == ord("\r")))


def _with_room(values: Numbers, used: int, more: int) -> Numbers:
    if used + more <= len(values):
        return values
    # Arrow's allocator keeps freed memory, which the next block then need not fault in.
    larger = np.frombuffer(pa.allocate_buffer(3 * (used + more) * values.itemsize), values.dtype)
    larger[:used] = values[:used]
    return larger


@cache
def _decoder(shape: type[msgspec.Struct]) -> "msgspec.json.Decoder[Any]":
    return msgspec.json.Decoder(shape, strict=issubclass(shape, StrictShape))
