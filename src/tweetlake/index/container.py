"""The file format of indexes: named arrays, written once and read through a memory map.

An integer array is stored as `base + slope * position + rest`, with the rest in as few whole bytes as it needs.
That keeps random access, and costs nothing for a constant array or for 0, 1, 2, ...
"""

import json
import mmap
import threading
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from isal.isal_zlib import crc32

from tweetlake.runtime.arrays import Ints, Numbers

_MAGIC = b"TLINDEX1"
_ALIGNMENT = 8


class OutdatedError(ValueError):
    """An index file has an older layout. Like a missing one, it is rebuilt when it is needed."""


class Packed:
    """A read-only array of integers."""

    def __init__(self, buffer: mmap.mmap, offset: int, length: int, width: int, base: int, slope: int) -> None:
        self._base, self._slope, self._length = base, slope, length
        # An odd width is read as the next power of two, overlapping the next value, which the mask then removes.
        item_bytes = 1 << max(width - 1, 0).bit_length()
        self._mask = (1 << 8 * width) - 1 if width != item_bytes else None
        kind = "<i8" if item_bytes == 8 else f"<u{item_bytes}"
        self._rests: Numbers = np.ndarray((length,), kind, buffer, offset, (width,))

    def __len__(self) -> int:
        return self._length

    def at(self, position: int) -> int:
        rest: int = self._rests.item(position)
        return (rest if self._mask is None else rest & self._mask) + self._base + self._slope * position

    def slice(self, start: int = 0, stop: int | None = None) -> Ints:
        values = self._widen(self._rests[start:stop].astype(np.int64))
        if self._slope:
            values += np.arange(start, start + len(values))
        return values

    def take(self, positions: Ints) -> Ints:
        values = self._widen(self._rests[positions].astype(np.int64, copy=False))
        if self._slope:
            values += positions
        return values

    def _widen(self, values: Ints) -> Ints:
        if self._mask is not None:
            values &= self._mask
        if self._base:
            values += self._base
        return values


class ContainerWriter:
    """Writes an index file. Several threads may add arrays at once."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._lock, self._crc = threading.Lock(), 0
        self._directory: dict[str, Any] = {}

    def note(self, name: str, value: object) -> None:
        self._directory[name] = value

    def plain(self, name: str, values: Numbers) -> None:
        self.note(name, [self._append([values]), len(values), values.dtype.str])

    def packed(self, name: str, *chunks: Numbers) -> None:
        """Stores the chunks, one after another, as one array. No value is negative."""
        chunks = tuple(chunk for chunk in chunks if len(chunk))
        low, high = (
            (min(int(chunk.min()) for chunk in chunks), max(int(chunk.max()) for chunk in chunks)) if chunks else (0, 0)
        )
        slope = 0
        if len(chunks) == 1 and abs(high - low - len(chunks[0])) < len(chunks[0]) // 2:
            rests = chunks[0] - np.arange(len(chunks[0]))
            if _width(int(np.ptp(rests))) < _width(high - low):
                chunks, slope, low, high = (rests,), 1, int(rests.min()), int(rests.max())
        width = _width(high - low)
        if low >= 0 and _width(high) == width:
            low = 0
        offset = self._append(_narrow(chunk - low if low else chunk, width) for chunk in chunks if width)
        self.note(name, [offset, sum(map(len, chunks)), width, low, slope])

    def finish(self) -> None:
        directory = _encoded(self._directory | {"crc": crc32(_encoded(self._directory), self._crc)})
        self._file.write(directory + len(directory).to_bytes(8, "little") + _MAGIC)

    def _append(self, chunks: Any) -> int:
        with self._lock:
            offset = self._file.tell()
            for chunk in chunks:
                self._write(np.ascontiguousarray(chunk).data)
            self._write(bytes(-self._file.tell() % _ALIGNMENT))
            return offset

    def _write(self, data: Any) -> None:
        self._crc = crc32(data, self._crc)
        self._file.write(data)


def _encoded(directory: dict[str, Any]) -> bytes:
    return json.dumps(directory, separators=(",", ":")).encode()


def _width(span: int) -> int:
    return (span.bit_length() + 7) // 8


def _narrow(values: Numbers, width: int) -> Numbers:
    if width in (1, 2, 4, 8):
        return values.astype(f"<u{width}", copy=False)
    # Whole-array stores of overlapping values would race, so an odd width is written a byte at a time.
    wide = values.astype("<u4" if width < 4 else "<u8").view(np.uint8).reshape(len(values), -1)
    narrow = np.empty((len(values), width), np.uint8)
    for byte in range(width):
        narrow[:, byte] = wide[:, byte]
    return narrow


class Container:
    """An index file, mapped for reading.

    Raises OSError or ValueError if the file is missing, cut, outdated or not an index file.
    """

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if self._map[-8:] != _MAGIC:
            raise ValueError(f"{path} is not a whole index file")
        self._directory_start = -16 - int.from_bytes(self._map[-16:-8], "little")
        self.directory: dict[str, Any] = json.loads(self._map[self._directory_start : -16])
        if "crc" not in self.directory:
            raise OutdatedError(f"{path} has no checksum")
        self._crc: int = self.directory.pop("crc")

    def is_intact(self) -> bool:
        """Whether the file matches its checksum. This reads all of it."""
        is_same = self._crc == crc32(_encoded(self.directory), crc32(memoryview(self._map)[: self._directory_start]))
        self.release_pages()
        return is_same

    def plain(self, name: str) -> Numbers:
        offset, length, kind = self.directory[name]
        return np.frombuffer(self._map, kind, length, offset)

    def packed(self, name: str) -> Packed:
        return Packed(self._map, *self.directory[name])

    def release_pages(self) -> None:
        """Takes the pages read so far out of the process's memory. They stay in the system's cache."""
        if hasattr(mmap, "MADV_DONTNEED"):
            self._map.madvise(mmap.MADV_DONTNEED)
