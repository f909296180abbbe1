"""The sorted keys of one index in one file. A key's code is its place: first the numbers, then the texts."""

from bisect import bisect_left
from functools import cached_property

import numpy as np
import pyarrow as pa

from tweetlake.index.container import Container, ContainerWriter
from tweetlake.runtime.arrays import INT64_MAX, NO_INTS, Ints, Numbers, to_arrow

Key = int | float | str


def as_id(text: str) -> int | str:
    """An id as a key: a number, if it is written as one and fits in 64 bits."""
    is_number = text.isascii() and text.isdigit() and len(text) < 20 and (text == "0" or text[0] != "0")
    return int(text) if is_number and int(text) <= INT64_MAX else text


class Keys:
    def __init__(self, numbers: Numbers, text_offsets: Numbers, text_bytes: Numbers) -> None:
        self.numbers = numbers
        self._offsets, self._bytes = text_offsets, text_bytes

    @classmethod
    def of(cls, numbers: Numbers = NO_INTS, texts: pa.Array | None = None) -> "Keys":
        if texts is None or not len(texts):
            return cls(numbers, np.zeros(1, np.int32), np.zeros(0, np.uint8))
        _, offsets, data = texts.buffers()
        kind = np.int64 if texts.type == pa.large_string() else np.int32
        bounds = np.frombuffer(offsets, kind)[texts.offset : texts.offset + len(texts) + 1]
        return cls(numbers, bounds, np.frombuffer(data or b"", np.uint8)[: bounds[-1]])

    @classmethod
    def read(cls, container: Container, name: str) -> "Keys":
        return cls(*(container.plain(f"{name}.{array}") for array in ("numbers", "text_offsets", "text_bytes")))

    def write(self, writer: ContainerWriter, name: str) -> None:
        writer.plain(f"{name}.numbers", self.numbers)
        writer.plain(f"{name}.text_offsets", self._offsets.astype(np.int32 if len(self._bytes) < 2**31 else np.int64))
        writer.plain(f"{name}.text_bytes", self._bytes)

    def __len__(self) -> int:
        return len(self.numbers) + len(self._offsets) - 1

    @cached_property
    def texts(self) -> pa.Array:
        kind = pa.string() if self._offsets.itemsize == 4 else pa.large_string()
        buffers = [None, pa.py_buffer(self._offsets), pa.py_buffer(self._bytes)]
        return pa.Array.from_buffers(kind, len(self._offsets) - 1, buffers)

    def exactly(self, key: Key) -> range:
        return self.between(key, key)

    def between(self, low: Key | None, high: Key | None) -> range:
        """The codes of the keys from `low` to `high`, both included. Both are numbers, or both are texts."""
        if isinstance(low, str) or isinstance(high, str):
            start = self._place(str(low or "").encode())
            if low == high:
                found = start < len(self) and self._text(start - len(self.numbers)) == str(low).encode()
                return range(start, start + found)
            return range(start, len(self) if high is None else self._place(str(high).encode() + b"\0"))
        start = 0 if low is None else int(self.numbers.searchsorted(low))
        return range(start, len(self.numbers) if high is None else int(self.numbers.searchsorted(high, "right")))

    def starting_with(self, prefix: str) -> range:
        return range(self._place(prefix.encode()), self._place(prefix.encode() + b"\xff"))

    def find(self, wanted: "Keys") -> Ints:
        """The code of each wanted key, or -1."""
        codes = np.full(len(wanted), -1)
        if len(self.numbers) and len(wanted.numbers):
            start, stop = (
                wanted.numbers.searchsorted(self.numbers[0]),
                wanted.numbers.searchsorted(self.numbers[-1], "right"),
            )
            places = self.numbers.searchsorted(wanted.numbers[start:stop])
            codes[start:stop] = np.where(self.numbers[places] == wanted.numbers[start:stop], places, -1)
        if len(self) > len(self.numbers) and len(wanted) > len(wanted.numbers):
            import pyarrow.compute as pc

            wanted_texts = wanted.texts.cast(self.texts.type)
            places = np.minimum(
                pc.search_sorted(self.texts, wanted_texts).to_numpy().view(np.int64), len(self.texts) - 1
            )
            same = pc.equal(self.texts.take(to_arrow(places)), wanted_texts).to_numpy(zero_copy_only=False)
            codes[len(wanted.numbers) :] = np.where(same, places + len(self.numbers), -1)
        return codes

    def subset(self, codes: Ints) -> "Keys":
        """The keys with these codes, which are in ascending order."""
        if len(codes) == len(self):
            return self
        split = int(codes.searchsorted(len(self.numbers)))
        texts = self.texts.take(to_arrow(codes[split:] - len(self.numbers))) if split < len(codes) else None
        return Keys.of(self.numbers[codes[:split]], texts)

    def texts_at(self, codes: Ints) -> pa.Array:
        """The keys with these codes, in any order, as text."""
        if not len(self.numbers):
            return self.texts.take(to_arrow(codes))
        if len(self) == len(self.numbers):
            return to_arrow(self.numbers[codes]).cast(pa.string())
        used, places = np.unique(codes, return_inverse=True)
        return self.subset(used).as_text().take(to_arrow(places))

    def as_text(self) -> pa.Array:
        if not len(self.numbers):
            return self.texts.cast(pa.string())
        return pa.concat_arrays([to_arrow(self.numbers).cast(pa.string()), self.texts.cast(pa.string())])

    def _text(self, place: int) -> bytes:
        offsets, data = self._views
        return bytes(data[offsets[place] : offsets[place + 1]])

    def _place(self, text: bytes) -> int:
        return len(self.numbers) + bisect_left(range(len(self._offsets) - 1), text, key=self._text)

    @cached_property
    def _views(self) -> tuple[memoryview, memoryview]:
        # Indexing a memoryview is several times faster than indexing an array.
        return self._offsets.data.cast("B").cast("i" if self._offsets.itemsize == 4 else "q"), self._bytes.data
