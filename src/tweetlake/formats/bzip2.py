"""Unpacking one bzip2 file on all cores.

Its blocks do not depend on each other. Each starts with a 48-bit mark, at any bit, and another mark ends a stream.
"""

import bz2
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple

from tweetlake.errors import SourceError
from tweetlake.runtime.workers import available_cores

_BLOCK, _END = 0x314159265359, 0x177245385090
_MARK_BITS, _CRC_BITS = 48, 32
# For each mark at each bit of a byte: the five whole bytes after that one.
_MIDDLES = [(mark, shift, (mark << 8 - shift).to_bytes(7)[1:6]) for mark in (_BLOCK, _END) for shift in range(8)]
# A packed block is under a quarter of this.
_LONGEST_SPAN = 4 << 20
# Streams may follow one another, with zeros as padding.
_BETWEEN_STREAMS = re.compile(rb"(?:\0*+BZh[1-9])?\0*+")


class _Span(NamedTuple):
    """The bits from one mark to the next. The first span of a file has no mark."""

    mark: int | None
    data: bytes
    first_bit: int
    # How many of the last bytes are the first of the next span. They show the unpacker that the block has ended.
    overlap: int = 0

    @property
    def crc(self) -> int:
        return _bits(self.data, self.first_bit + _MARK_BITS, _CRC_BITS)

    def joined(self, following: "_Span") -> "_Span":
        return self._replace(data=self.data[: len(self.data) - self.overlap] + following.data)


class _DamageError(Exception):
    pass


def unpack(chunks: Iterator[bytes], chunk_bytes: int) -> Iterator[bytes]:
    """On damaged data, it yields the blocks before the damage and then raises."""
    threads = ThreadPoolExecutor(available_cores())
    try:
        for block in _checked(_unpacking(_spans(chunks), threads)):
            for start in range(0, len(block), chunk_bytes):
                yield block[start : start + chunk_bytes]
    except _DamageError as error:
        raise SourceError(f"is damaged: its compressed data cannot be unpacked ({error})") from error
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def _checked(spans: Iterator[tuple[_Span, Future[bytes]]]) -> Iterator[bytes]:
    """The unpacked blocks. A stream's checksum shows that none is missing."""
    crc, is_whole = 0, False
    for span, unpacking in spans:
        if span.mark == _BLOCK:
            block = unpacking.result()
            # Packed data may look like a mark by chance.
            if not block and (following := next(spans, None)) and not (block := _unpacked(span.joined(following[0]))):
                raise _DamageError("a block breaks off")
            crc, is_whole = ((crc << 1 | crc >> 31) & 0xFFFFFFFF) ^ span.crc, False
            yield block
            continue
        size = -(-(span.first_bit + _MARK_BITS + _CRC_BITS) // 8) if span.mark else 0
        rest = span.data[size : len(span.data) - span.overlap]
        if len(span.data) >= size and span.mark and span.crc != crc:
            raise _DamageError("a stream has the wrong checksum")
        if not (_BETWEEN_STREAMS.fullmatch(rest) or (len(rest) < 10 and b"BZh".startswith(rest[:3]))):
            raise _DamageError("other data lies between its streams")
        crc, is_whole = 0, len(span.data) >= size and not rest.strip(b"\0")
    if not is_whole:
        raise SourceError("is cut short: its compressed data is truncated")


def _unpacking(spans: Iterator[_Span], threads: ThreadPoolExecutor) -> Iterator[tuple[_Span, Future[bytes]]]:
    started = ((span, threads.submit(_unpacked, span)) for span in spans)
    ahead = deque(islice(started, 2 * available_cores()))
    while ahead:
        yield ahead.popleft()
        ahead.extend(islice(started, 1))


def _unpacked(span: _Span) -> bytes:
    """A block's content, or nothing if it is incomplete."""
    if span.mark != _BLOCK:
        return b""
    aligned = (int.from_bytes(span.data) << span.first_bit).to_bytes(len(span.data) + 1)[1:]
    # The shift has filled the last byte up with zeros, which are not the file's.
    aligned = aligned[:-1] if span.first_bit else aligned
    unpacker = bz2.BZ2Decompressor()
    try:
        parts = [unpacker.decompress(b"BZh9" + aligned)]
        while parts[-1] and not unpacker.eof:
            parts.append(unpacker.decompress(b""))
    except OSError as error:
        raise _DamageError(error) from error
    return b"".join(parts)


def _spans(chunks: Iterator[bytes]) -> Iterator[_Span]:
    data, mark, start = b"", None, 0
    for chunk in chunks:
        if mark == _END and len(data) > 16 and not chunk.strip(b"\0"):
            continue
        searched, data = max(0, len(data) - 6), data + chunk
        for bit, next_mark in _marks(data, searched):
            if bit > start:
                yield _Span(mark, data[start // 8 : bit // 8 + 3], start % 8, overlap=3)
                mark, start = next_mark, bit
        data, start = data[start // 8 :], start % 8
        if len(data) > _LONGEST_SPAN:
            break
    yield _Span(mark, data, start)


def _marks(data: bytes, start: int) -> list[tuple[int, int]]:
    """The marks that lie wholly in the data from the byte `start` on, each after its first bit."""
    found = []
    for mark, shift, middle in _MIDDLES:
        place = start
        while (place := data.find(middle, place + 1)) > 0:
            bit = 8 * (place - 1) + shift
            if bit + _MARK_BITS <= 8 * len(data) and _bits(data, bit, _MARK_BITS) == mark:
                found.append((bit, mark))
    return sorted(found)


def _bits(data: bytes, first: int, count: int) -> int:
    window = data[first // 8 : first // 8 + 8].ljust(8, b"\0")
    return int.from_bytes(window) >> 64 - first % 8 - count & (1 << count) - 1
